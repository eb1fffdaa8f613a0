"""Nothing is lost to a reload, a cancel, a failure, a double click or a second tab."""

import re

from conftest import ENDLESS
from playwright.sync_api import expect
from test_page import BY_SEGMENT, ask, open_demo, press

PLAN = "1. How many regions are there?\n2. How many products are there?"


def test_a_question_and_an_analysis_go_on_through_a_reload(desk, page):
    open_demo(desk, page, BY_SEGMENT)
    desk.model.may_reply.clear()
    ask(page, "People by segment")
    expect(page.locator(".progress")).to_contain_text("Writing SQL")
    page.locator(".composer textarea").fill("half a thou")
    page.reload()
    expect(page.locator(".progress")).to_contain_text("Running")
    expect(page.locator(".composer textarea")).to_have_value("half a thou")
    desk.model.may_reply.set()
    expect(page.locator("tbody tr")).to_have_count(3)

    desk.model.may_reply.clear()
    desk.model.replies = [PLAN]
    page.get_by_role("link", name="Analyses").click()
    page.get_by_role("textbox", name="Analyse").fill("Compare regions with products")
    page.get_by_label("Approve before running").check()
    press(page, "Analyse")
    page.wait_for_url(re.compile(r"analyses/\w+"))
    page.reload()
    expect(page.locator("h1")).to_have_text("Compare regions with products")
    desk.model.may_reply.set()
    expect(page.get_by_label("Plan")).to_have_value(PLAN)
    too_long = "\n".join(f"{number}. What about {number}?" for number in range(1, 99))
    page.get_by_label("Plan").fill(too_long)
    press(page, "Run this plan")
    expect(page.get_by_role("alert")).to_contain_text("numbered lines")
    expect(page.get_by_label("Plan")).to_have_value(too_long)
    page.get_by_label("Plan").fill(PLAN)
    desk.model.replies = [ENDLESS]
    press(page, "Run this plan")
    press(page, "Cancel")
    expect(page.locator(".notice.note").first).to_contain_text("Cancelled")
    expect(page.get_by_role("button", name="Run the rest")).to_be_visible()


def test_a_question_outlasts_a_model_and_a_server_that_are_down(desk, page):
    open_demo(desk, page, 401, BY_SEGMENT)
    page.route("**/ask", lambda route: route.abort(), times=1)
    ask(page, "People by segment")
    expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
    press(page, "Try again")
    expect(page.get_by_role("alert")).to_contain_text("401")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    page.reload()
    press(page, "Try again")
    expect(page.locator("tbody tr")).to_have_count(3)
    expect(page.locator("article")).to_have_count(1)


def test_an_edit_that_is_cancelled_or_fails_keeps_the_answer_and_the_text(desk, page):
    open_demo(desk, page)
    ask(page, "SELECT count(*) FROM regions")
    press(page, "Edit SQL")
    page.get_by_label("SQL", exact=True).fill(ENDLESS)
    page.route("**/edit", lambda route: route.abort(), times=1)
    press(page, "Run")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("SQL", exact=True)).to_have_value(ENDLESS)
    press(page, "Run")
    expect(page.locator(".progress")).to_contain_text("Running")
    press(page, "Cancel")
    expect(page.locator(".figures b")).to_have_text("5")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.reload()
    expect(page.locator(".figures b")).to_have_text("5")
    press(page, "Edit SQL")
    expect(page.get_by_label("SQL", exact=True)).to_have_value(ENDLESS)


def open_dashboard(desk, page, *titles):
    client = desk.serve("--demo")
    sql = "SELECT status, count(*) AS n FROM orders GROUP BY 1"
    tiles = [{"title": title, "sql": sql, "display": "bar"} for title in titles]
    board = client.post("dashboards", json={"title": "T", "filters": ["orders.ordered_at"], "tiles": tiles}).json()
    page.goto(f"{desk.url}/#/dashboards/{board['id']}")
    expect(page.locator(".tile")).to_have_count(len(titles))
    return client, f"dashboards/{board['id']}"


def titles_of(client, path):
    return [tile["title"] for tile in client.get(path).json()["tiles"]]


def test_a_stale_copy_keeps_later_pins_and_a_double_click_acts_once(desk, page):
    client, path = open_dashboard(desk, page, "A", "B", "C")
    press(page, "Arrange")
    stale = client.get(path).json()
    other = page.context.new_page()
    other.goto(desk.url)
    ask(other, "SELECT 1 AS n")
    other.get_by_role("button", name="Pin").dblclick()
    other.get_by_label("Title").fill("D")
    other.get_by_role("dialog").get_by_role("button", name="Pin").dblclick()
    expect(other.locator(".toast")).to_have_text("Pinned.")
    assert client.put(path, json=stale).status_code == 200
    assert titles_of(client, path) == ["A", "B", "C", "D"]

    page.get_by_role("button", name="Later").first.dblclick(delay=150)
    expect(page.locator(".tile input").first).to_have_value("B")
    page.get_by_role("button", name="Remove", exact=True).first.dblclick(delay=150)
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert titles_of(client, path) == ["A", "C", "D"]
    press(page, "Undo")
    expect(page.locator(".tile")).to_have_count(4)
    assert titles_of(client, path) == ["B", "A", "C", "D"]


def test_titles_heights_and_filters_hold(desk, page):
    page.clock.install()
    client, path = open_dashboard(desk, page, "A")
    press(page, "Arrange")
    title = page.get_by_label("Title").first
    title.fill("")
    page.keyboard.press("Tab")
    expect(title).to_have_value("T")
    title.fill("Half typ")
    page.clock.fast_forward("02:00")
    page.keyboard.type("ed")
    before = page.locator(".canvas").bounding_box()["height"]
    page.get_by_label("Height").focus()
    page.get_by_label("Height").select_option("4")
    expect(page.locator(".canvas")).to_have_css("height", f"{before + 180:.0f}px")
    expect(page.get_by_label("Height")).to_be_focused()
    assert client.get(path).json()["title"] == "Half typed"

    everything = page.locator(".canvas .value").all_text_contents()
    page.get_by_label("orders.ordered_at From").fill("2026-02-01")
    expect(page.locator(".canvas .value").first).not_to_have_text(everything[0])
    filtered = page.locator(".canvas .value").first.text_content()
    page.reload()
    expect(page.locator(".canvas .value").first).to_have_text(filtered)
    page.get_by_label("orders.ordered_at To").fill("2026-01-01")
    expect(page.get_by_role("alert")).to_contain_text("The first day is after the last")
    expect(page.locator(".tile")).to_have_count(0)


def test_an_upload_is_listed_at_once_and_replaces_nothing_unasked(desk, page):
    open_demo(desk, page)
    press(page, "Upload a file")

    def upload(content):
        page.get_by_label("File", exact=True).set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": content}
        )
        press(page, "Upload")

    upload(b"n\n1\n")
    expect(page.locator("header.top option", has_text="a.csv")).to_have_count(1)
    upload(b"n\n2\n")
    expect(page.get_by_role("dialog", name="Replace")).to_be_visible()
    page.keyboard.press("Escape")
    client = desk.client()
    source = client.get("me").json()["uploads"][0]
    assert client.post("fix", json={"source": source, "sql": "SELECT n FROM a"}).json()["rows"] == [[1]]
