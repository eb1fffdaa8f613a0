"""The page says what an answer rests on and what became of it, and works for everyone."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect
from test_page import BY_SEGMENT, ask, open_demo, press

QUESTION = "What was our revenue last month?"


def test_a_defined_answer_is_explained_changed_by_its_chips_and_traced_to_its_rows(desk, page):
    open_demo(desk, page)
    client = desk.client()
    ask(page, QUESTION)
    expect(page.locator(".basis")).to_have_text("Defined")
    expect(page.locator(".explanation li").first).to_contain_text("rows")
    page.get_by_label("Split").select_option("region")
    page.get_by_label("Period").select_option("last year")
    press(page, "Ask again")
    wanted = client.post("query", json={"metrics": ["revenue"], "by": ["region"], "period": "last year"}).json()
    card = page.locator("article").last
    expect(card.locator("td.number")).to_have_text([f"{float(row[1]):,.2f}" for row in wanted["rows"]])
    card.locator(".bar").first.click()
    expect(page.get_by_role("dialog").locator("table")).to_have_count(2)
    page.keyboard.press("Escape")
    card.locator("tbody tr").first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").locator("td").first).to_have_text(wanted["rows"][1][0])
    page.keyboard.press("Escape")
    expect(card.locator("tbody tr").nth(1)).to_be_focused()
    # The first card has no regions, and its suggestion must not take the second's.
    page.locator("article").first.get_by_role("button", name="What about this year?").click()
    expect(page.locator("article").last.locator(".figures b")).to_have_count(1)
    assert desk.model.prompts == []


def test_an_answer_is_built_from_the_list_of_metrics(desk, page):
    open_demo(desk, page)
    page.get_by_role("link", name="Metrics").click()
    press(page, "Use revenue")
    page.get_by_label("Grain").select_option("month")
    page.get_by_label("Period").select_option("dates")
    page.get_by_label("From", exact=True).fill("2026-01-01")
    page.get_by_label("To", exact=True).fill("2026-02-28")
    press(page, "Show")
    wanted = {"metrics": ["revenue"], "grain": "month", "from": "2026-01-01", "to": "2026-03-01"}
    figures = [f"{float(row[1]):,.2f}" for row in desk.client().post("query", json=wanted).json()["rows"]]
    expect(page.locator("td.number")).to_have_text(figures)
    page.reload()
    expect(page.locator("td.number")).to_have_text(figures)
    assert len(figures) == 2 and desk.model.prompts == []


def test_an_edit_drops_the_definition_and_the_period_and_a_wrong_answer_stays_wrong(desk, page):
    open_demo(desk, page)
    ask(page, QUESTION)
    expect(page.locator(".reading")).to_contain_text("last month")
    press(page, "Edit SQL")
    page.get_by_label("SQL", exact=True).fill("SELECT count(*) FROM regions")
    press(page, "Run")
    expect(page.locator(".basis")).to_have_text("Drafted")
    expect(page.locator(".reading, .request")).to_have_count(0)
    press(page, "Pin")
    expect(page.get_by_label("Title")).to_have_value("")
    page.get_by_label("Title").fill("Regions")
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_have_text("Pinned.")
    assert "last month" not in desk.client().get("dashboards").text
    press(page, "Wrong")
    expect(page.get_by_label("SQL", exact=True)).to_be_focused()
    page.reload()
    expect(page.locator(".badge")).to_have_text("Marked wrong")
    page.get_by_role("link", name="History").click()
    page.get_by_label("Search").fill("MONTH revenue ")
    expect(page.locator(".entry .badge")).to_have_text("Marked wrong")


def test_a_models_question_takes_a_free_answer_and_the_figures_count_the_rest(desk, page):
    unclear = "Do you mean the number of people, or their spending?"
    open_demo(desk, page, unclear, BY_SEGMENT, unclear, "UNANSWERABLE: there is no weather here")
    ask(page, "How big is each segment?")
    expect(page.locator("article")).to_contain_text(unclear)
    page.get_by_label("Your answer").fill("the number of people")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(3)
    press(page, "New conversation")
    for question, badge in [("Wie groß ist Österreich?", "Needs a choice"), ("Will it rain?", "Not in the data")]:
        ask(page, question)
        expect(page.locator(".badge").last).to_have_text(badge)
    page.get_by_role("link", name="Quality").click()
    expect(page.locator(".figures b")).to_have_text(["3", "0%", "–", "0", "1", "1"])
    found = desk.client().get("history", params={"q": "öSTERREICH  wie"}).json()["records"]
    assert [record["question"] for record in found] == ["Wie groß ist Österreich?"]


def test_an_analysis_of_an_ambiguous_metric_offers_its_meanings(desk, page):
    open_demo(desk, page)
    page.goto(f"{desk.url}/#/analyses/?q=Why did sales change last month?")
    press(page, "Analyse")
    page.locator(".choices button").first.click()
    expect(page.locator("ul.claims")).to_contain_text("By segment")


def test_a_handover_says_who_can_see_it_and_its_owner_hears_of_the_correction(desk, page, browser):
    def sign_in(tab, token):
        tab.goto(desk.url)
        tab.get_by_label("Token").fill(token)
        tab.keyboard.press("Enter")

    desk.with_tenants()
    token = desk.token("ann", "--attr", "tenant=1", "--source", "shop")
    desk.serve()
    desk.model.replies = ["SELECT max(amount) FROM sales"]
    sign_in(page, token)
    ask(page, "How much did we sell?")
    press(page, "Send to a reviewer")
    expect(page.locator(".toast")).to_contain_text("No reviewer can see this")
    reviewer = browser.new_context(locale="en-GB").new_page()
    sign_in(reviewer, desk.token("rev", "--role", "reviewer", "--attr", "tenant=1", "--source", "shop"))
    reviewer.get_by_role("link", name="History").click()
    reviewer.get_by_role("link", name="How much did we sell?").click()
    press(reviewer, "Wrong")
    reviewer.get_by_label("SQL", exact=True).fill("SELECT sum(amount) FROM sales")
    press(reviewer, "Save as the right answer")
    expect(reviewer.locator(".badge")).to_have_text("Corrected")
    with reviewer.expect_download():
        press(reviewer, "CSV")
    page.reload()
    expect(page.locator(".news")).to_contain_text("rev has reviewed your answer")
    expect(page.locator(".figures b")).to_have_text("15")


@pytest.mark.parametrize(
    ("width", "language", "scheme"), [(375, "zh", "light"), (1280, "en", "light"), (375, "en", "dark")]
)
def test_every_screen_fits_and_has_no_serious_finding_of_axe(desk, page, width, language, scheme):
    node = shutil.which("node")
    found = node and subprocess.run(
        [node, "-p", "require.resolve('axe-core')"], capture_output=True, text=True, check=False
    )
    if not found or found.returncode:
        assert "SQLMEND_TEST_ALL_ENGINES" not in os.environ
        pytest.skip("axe-core is not installed; put its node_modules in NODE_PATH")
    axe = Path(found.stdout.strip()).read_text()
    client = desk.serve("--demo")
    analysis = client.post("analyze", json={"question": "Why did revenue change last month?"}).json()["id"]
    board = client.post("dashboards", json={"title": "Sales", "filters": ["orders.ordered_at", "orders.status"]}).json()
    for request, display in [
        ({}, "number"),
        ({"by": ["segment"]}, "pie"),
        ({"grain": "month", "by": ["region"]}, "line"),
    ]:
        record = client.post("query", json={"metrics": ["revenue"], **request}).json()["record"]
        client.post(f"dashboards/{board['id']}/tiles", json={"record": record, "display": display})
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.add_init_script(f"localStorage.setItem('language', '{language}')")
    page.goto(desk.url)
    ask(page, "revenue by month and region last year")
    expect(page.locator(".dot").first).to_be_visible()
    ask(
        page,
        "SELECT c.segment, SUM(o.total_cents) FROM orders o JOIN order_items i ON i.order_id = o.id JOIN customers c ON c.id = o.customer_id GROUP BY 1",
    )
    expect(page.locator(".bar").first).to_be_visible()
    ask(page, "SELECT * FROM orders LIMIT 3")
    expect(page.locator(".basis")).to_have_count(3)
    screens = {
        "ask": ".explanation p",
        "metrics": ".pair",
        f"analyses/{analysis}": ".bar",
        "analyses": ".entry",
        f"dashboards/{board['id']}": ".slice",
        "dashboards": ".entry",
        "history": ".entry",
        "schema": "details",
        "quality": ".figures",
    }
    for number, (screen, sign) in enumerate(screens.items()):
        page.goto(f"{desk.url}/#/{screen}")
        expect(page.locator(f"main.{screen.split('/')[0]} {sign}").first).to_be_visible()
        if folder := os.environ.get("SQLMEND_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{number}-{width}-{language}-{scheme}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") == width, screen
        assert page.evaluate("document.activeElement !== document.body"), screen
        page.evaluate(axe)
        violations = page.evaluate("axe.run()")["violations"]
        serious = [
            (one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] in ("serious", "critical")
        ]
        assert serious == [], screen


def test_the_rows_behind_a_number_are_those_that_it_counts(desk):
    client = desk.serve("--demo")
    for sql in [
        "SELECT count(*) FILTER (WHERE status = 'C') FROM orders WHERE id < 100",
        "SELECT sum(CASE WHEN status = 'C' THEN 1 ELSE 0 END) FROM orders WHERE id < 100",
        "SELECT count(paid_at) FROM orders WHERE id < 100",
        "SELECT r.name, count(c.id) FROM regions r LEFT JOIN customers c ON c.region_id = r.id GROUP BY 1",
    ]:
        answer = client.post("fix", json={"sql": sql}).json()
        (part,) = client.get(f"records/{answer['record']}/behind?row=0").json()["parts"]
        assert len({row[0] for row in part["answer"]["rows"]}) == answer["rows"][0][-1], sql


def test_a_period_that_is_partly_counted_says_so(desk):
    request = {"metrics": ["revenue"], "grain": "week", "period": "last month", "explain": True}
    answer = desk.serve("--demo").post("query", json=request).json()
    assert [finding["message"] for finding in answer["findings"]] == [
        "the week of 2026-01-26 is counted only from 2026-02-01",
        "the week of 2026-02-23 is counted only through 2026-02-28",
    ]
    assert "groups, by the week of ordered at" in [step["text"] for step in answer["explanation"]["steps"]]
