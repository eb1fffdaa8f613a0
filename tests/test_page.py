import re
from pathlib import Path

from conftest import ENDLESS, ROOT
from playwright.sync_api import expect

BY_SEGMENT = "SELECT segment, count(*) AS people FROM customers GROUP BY segment"
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def ask(page, text):
    page.locator(".composer textarea").fill(text)
    page.keyboard.press("Enter")


def open_demo(desk, page, *replies):
    desk.serve("--demo")
    desk.model.replies = list(replies)
    page.goto(desk.url)


def test_ask_approve_sort_export_and_reload(desk, page):
    open_demo(desk, page, BY_SEGMENT)
    page.get_by_label("Approve before running").check()
    ask(page, "People by segment")
    expect(page.locator(".badge")).to_have_text("Awaits approval")
    expect(page.locator("table")).to_have_count(0)
    press(page, "Approve and run")
    expect(page.locator(".bar")).to_have_count(3)
    expect(page.locator(".interpretation")).to_contain_text("It varies.")
    press(page, "people")
    press(page, "people")
    expect(page.locator("tbody td").first).to_have_text("Retail")
    page.get_by_label("Chart", exact=True).select_option("pie")
    expect(page.locator(".slice")).to_have_count(3)
    with page.expect_download() as download:
        press(page, "CSV")
    assert Path(download.value.path()).read_text("utf-8-sig").startswith("segment,people\nRetail,")
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(3)
    page.get_by_role("link", name="History").click()
    page.get_by_label("Search").fill("by segm")
    page.get_by_role("link", name="People by segment").click()
    expect(page.locator("tbody tr")).to_have_count(3)


def test_a_failure_can_be_repaired_again_but_a_refusal_cannot(desk, page):
    wrong = [f"SELECT count(*) FROM nowhere{number}" for number in range(5)]
    open_demo(desk, page, *wrong, "SELECT count(*) FROM regions", "DELETE FROM orders")
    ask(page, "How many?")
    expect(page.locator(".badge")).to_have_text("Failed")
    press(page, "Repair")
    expect(page.locator("mark").first).to_have_text("nowhere4")
    press(page, "Repair")
    expect(page.locator(".figures b")).to_have_text("5")
    page.locator(".trail summary").click()
    expect(page.locator(".trail")).to_contain_text("no such table: nowhere0")
    expect(page.locator(".trail ins").last).to_have_text("regions")
    ask(page, "Clear up")
    expect(page.locator(".badge").last).to_have_text("Refused")
    expect(page.get_by_role("button", name="Repair")).to_have_count(0)
    ask(page, ENDLESS)
    expect(page.locator(".progress")).to_contain_text("Running")
    press(page, "Cancel")
    expect(page.locator(".badge.note").last).to_have_text("Cancelled")
    expect(page.locator(".card").last.get_by_role("alert")).to_have_count(0)


def test_nothing_old_stands_beside_new_sql_even_when_it_comes_late(desk, page):
    open_demo(desk, page, BY_SEGMENT)
    desk.model.interpretation = "Old news."
    desk.model.may_interpret.clear()
    with page.expect_request("**/interpretation"):
        ask(page, "People by segment")
    expect(page.locator(".card .chips button").first).to_be_visible()
    press(page, "Edit SQL")
    expect(page.locator("figure, table, .card .chips")).to_have_count(0)
    page.get_by_label("SQL", exact=True).fill("SELECT category, count(*) FROM products GROUP BY 1")
    desk.model.interpretation = "New news."
    with page.expect_request("**/interpretation"):
        press(page, "Run")
    desk.model.may_interpret.set()
    expect(page.locator(".interpretation p")).to_have_text("New news.")
    expect(page.locator(".card")).not_to_contain_text(re.compile("Old news|Retail"), use_inner_text=True)


def test_markup_stays_text(desk, page):
    open_demo(desk, page, f"SELECT '{MARKUP}' AS \"{MARKUP}\", id FROM regions", f"UNANSWERABLE: {MARKUP}")
    desk.model.interpretation = MARKUP
    ask(page, MARKUP)
    for place in ("h2", "th", "td", ".interpretation"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    ask(page, "Why?")
    expect(page.locator(".notice").last).to_contain_text(MARKUP)
    expect(page.locator("main script, main img")).to_have_count(0)


def test_in_chinese_on_a_phone_a_choice_and_a_correction(desk, page):
    page.set_viewport_size({"width": 375, "height": 740})
    open_demo(desk, page, "SELECT SUM(total_cents) FROM orders")
    press(page, "中文")
    expect(page.locator("h1")).to_have_text("你想了解什么？")
    ask(page, "上月销售额")
    page.locator(".choices button").first.click()
    expect(page.locator(".reading")).to_contain_text("2026-02-01 至 2026-03-01")
    press(page, "错误")
    page.get_by_label("SQL", exact=True).fill("SELECT SUM(total_cents) / 100.0 FROM orders WHERE id > 0")
    press(page, "保存为正确答案")
    expect(page.locator(".toast")).to_have_text("已保存为已验证示例。")
    for view, text in (("历史", "已验证示例"), ("数据结构", "net revenue"), ("质量", "被标记为错误")):
        page.get_by_role("link", name=view).click()
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_every_word_of_the_page_is_translated():
    web = ROOT / "crates/sqlmend-server/web"
    chinese = (web / "words.js").read_text().split("const CHINESE")[1]
    used = {
        text for path in web.glob("*.js") for text in re.findall(r'\b(?:t|quiet)\("([A-Z{][^"]*)"', path.read_text())
    }
    assert (
        len(used) > 50 and [text for text in used if f'"{text}":' not in chinese and f" {text}:" not in chinese] == []
    )


def test_an_analysis_loses_its_findings_when_a_step_is_edited(desk, page):
    open_demo(desk, page)
    page.locator(".composer textarea").fill("Why did revenue change last month?")
    press(page, "Analyse")
    page.locator("main.analyses").get_by_role("button", name="Analyse").click()
    expect(page.locator("ul.claims")).to_contain_text("By segment")
    press(page, "Edit SQL")
    expect(page.locator(".claims")).to_have_count(0)
    page.get_by_label("SQL", exact=True).fill("SELECT 1")
    press(page, "Run")
    expect(page.locator("ul.claims")).to_contain_text("By region")
    expect(page.locator("ul.claims")).not_to_contain_text("By segment")


def test_sign_in_pin_arrange_filter_share_and_revoke(desk, page, browser):
    desk.with_tenants()
    token = desk.token("ann", "--attr", "tenant=1", "--source", "shop")
    desk.serve()
    page.goto(desk.url)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    for count, (title, sql) in enumerate(
        [("Total", "SELECT sum(amount) FROM sales"), ("Buyers", "SELECT buyer, amount FROM sales")], 1
    ):
        ask(page, sql)
        expect(page.locator(".badge")).to_have_count(count)
        press(page, "Pin")
        expect(page.get_by_label("Title")).to_be_focused()
        page.get_by_label("Title").fill(title)
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_have_count(0)
    page.get_by_role("link", name="Dashboards").click()
    page.locator(".entry").click()
    press(page, "Arrange")
    press(page, "Earlier")
    expect(page.locator(".tile input").first).to_have_value("Buyers")
    page.get_by_label("Width").first.select_option("3")
    expect(page.locator(".tile").first).to_have_css("grid-column-start", "span 3")
    page.get_by_label("Add a filter").select_option("sales.buyer")
    page.get_by_role("combobox", name="sales.buyer").select_option("Alpha")
    expect(page.locator(".figures b")).to_have_text("10")
    press(page, "Share")
    press(page, "Make a link")
    stranger = browser.new_context().new_page()
    stranger.goto(page.get_by_label("Link", exact=True).input_value())
    expect(stranger.locator(".tile h2")).to_have_text(["Buyers", "Total"])
    expect(stranger.locator(".figures b")).to_have_text("10")
    stranger.get_by_role("combobox", name="sales.buyer").select_option("")
    expect(stranger.locator(".figures b")).to_have_text("15")
    press(page, "Revoke")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    stranger.reload()
    expect(stranger.get_by_role("alert")).to_contain_text("revoked")


def test_a_file_is_uploaded_settled_and_queried_with_no_database(desk, page):
    desk.serve()
    page.goto(desk.url)
    content = "day;amount\n03/04/2026;1.200,50\n05/04/2026;0,25\nTotal;1.200,75\n"
    expect(page.get_by_label("File")).to_have_css("opacity", "1")
    page.get_by_label("File").set_input_files({"name": "销售.csv", "mimeType": "text/csv", "buffer": content.encode()})
    press(page, "Upload")
    expect(page.locator("main")).to_contain_text("day first or month first")
    expect(page.locator("main")).not_to_contain_text("--")
    press(page, "Day first: 31/12/2026")
    expect(page.locator("li", has_text="total")).to_be_visible()
    press(page, "Ask about it")
    ask(page, "SELECT sum(amount) FROM 销售 WHERE day >= '2026-04-01'")
    expect(page.locator(".figures b")).to_have_text("1,200.75")
    press(page, "Upload a file")
    press(page, "Remove")
    expect(page.get_by_role("dialog", name="Remove")).to_contain_text("销售.csv")
    press(page, "Remove")
    expect(page.get_by_role("heading", name="Upload a file", level=1)).to_be_visible()
