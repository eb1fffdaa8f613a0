"""What is saved, exported or pinned is what was shown, and one zone serves the prompt and the session."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

from conftest import psql
from playwright.sync_api import expect
from test_page import ask, open_demo, press

QUESTION = "What was our revenue last month?"
FEBRUARY = (
    "SELECT SUM(total_cents) / 100.0 FROM orders"
    " WHERE status = 'P' AND ordered_at >= '2026-02-01' AND ordered_at < '2026-03-01'"
)


def figure(client, sql):
    return f"{client.post('fix', json={'sql': sql}).json()['rows'][0][0]:,}"


def submit(page, sql, button):
    page.get_by_label("SQL", exact=True).fill(sql)
    press(page, button)


def test_an_edit_and_a_correction_give_their_own_numbers_on_the_page(desk, page):
    open_demo(desk, page)
    client, shown = desk.client(), page.locator(".figures b").last
    january = FEBRUARY.replace("2026-02-01", "2026-01-01").replace("2026-03-01", "2026-02-01")
    by_payment = FEBRUARY.replace("ordered_at", "paid_at")
    assert len({figure(client, sql) for sql in (FEBRUARY, january, by_payment)}) == 3
    ask(page, QUESTION)
    press(page, "Edit SQL")
    submit(page, january, "Run")
    expect(shown).to_have_text(figure(client, january))
    page.locator(".choices button").first.click()
    expect(shown).to_have_text(figure(client, FEBRUARY))

    press(page, "Wrong")
    submit(page, "SELECT nothing_like_it FROM orders", "Save as the right answer")
    expect(page.locator(".card")).to_contain_text("The correction was not kept")
    assert client.get("examples").json()["examples"] == []
    press(page, "Edit SQL")
    submit(page, FEBRUARY, "Run")
    press(page, "Wrong")
    submit(page, by_payment, "Save as the right answer")
    expect(page.locator(".toast")).to_have_text("Kept as a verified example.")
    ask(page, QUESTION)
    expect(page.locator(".figures b")).to_have_text([figure(client, by_payment)] * 2)
    assert [example["sql"] for example in client.get("examples").json()["examples"]] == [by_payment]
    assert desk.model.prompts == []


def test_another_tabs_edit_is_never_pinned_verified_or_exported(desk):
    client = desk.serve("--demo")
    first = client.post("fix", json={"sql": "SELECT 1 AS n", "question": "How many?"}).json()
    record, board = first["record"], client.post("dashboards", json={"title": "T"}).json()["id"]
    client.post(f"records/{record}/edit", json={"sql": "SELECT 2 AS n"})
    shown = {"attempt": first["final_attempt"]}
    assert client.post(f"dashboards/{board}/tiles", json={"record": record, **shown}).status_code == 409
    assert client.post(f"records/{record}/feedback", json={"right": True, **shown}).status_code == 409
    export = f"records/{record}/export?shown={first['digest']}"
    assert client.get(export).text == "\ufeffn\n1\n"
    assert desk.serve("--demo").get(export).status_code == 409


def test_a_tile_follows_a_replaced_file_and_names_the_filter_that_it_cannot_take(desk):
    script = """CREATE TABLE sales (buyer TEXT, sold DATE);
        INSERT INTO sales VALUES ('a', '2026-01-05'), ('a', '2026-02-05'), ('b', '2026-02-06')"""
    desk.execute(script)
    (desk.folder / "shop.db").rename(desk.folder / "served.db")
    client = desk.serve("--db", "served.db")
    newcomers = "SELECT count(*) FROM (SELECT min(sold) AS first FROM sales GROUP BY buyer) WHERE first >= '2026-02-01'"
    tiles = [{"sql": newcomers}, {"sql": "SELECT count(*) FROM sales"}]
    board = client.post("dashboards", json={"title": "T", "filters": ["sales.sold"], "tiles": tiles}).json()["id"]

    def view():
        shown = client.post(f"dashboards/{board}/view", json={"filters": {"sales.sold": {"from": "2026-02-01"}}})
        return [(tile["rows"], tile["unfiltered"]) for tile in shown.json()["tiles"]]

    assert view() == [([[1]], ["sales.sold"]), ([[2]], [])]
    desk.execute(script + ", ('c', '2026-02-07')")
    (desk.folder / "shop.db").rename(desk.folder / "served.db")
    assert view() == [([[2]], ["sales.sold"]), ([[3]], [])]


def test_the_prompt_and_the_session_share_one_zone(desk, postgres):
    name = postgres.rsplit("/", 1)[1]
    psql("CREATE TABLE orders (id INT)", name)
    del desk.environment["SQLMEND_TODAY"]
    desk.environment["TZ"] = "Asia/Shanghai"
    for servers, flags, zone in [
        ("UTC", [], "Asia/Shanghai"),
        ("Pacific/Honolulu", [], "Pacific/Honolulu"),
        ("Pacific/Honolulu", ["--timezone", "Pacific/Kiritimati"], "Pacific/Kiritimati"),
    ]:
        psql(f"ALTER DATABASE {name} SET timezone = '{servers}'")
        desk.model.replies = ["SELECT to_timestamp(1700000000)::timestamp"]
        answer = json.loads(desk.run("ask", "--db", postgres, "--format", "json", *flags, "When?").stdout)
        assert answer["rows"] == [[f"{datetime.fromtimestamp(1700000000, ZoneInfo(zone)):%F %T}"]]
        assert f"the time zone is {zone}" in desk.model.prompts[-1]
