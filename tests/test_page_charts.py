"""A chart shows what the rows say, and says what it leaves out."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from test_page import ask, open_demo, press


def rows(names, *values):
    selects = [", ".join(f"{value!r} AS {name}" for name, value in zip(names.split(), row)) for row in values]
    return "SELECT " + " UNION ALL SELECT ".join(selects).replace("None", "NULL")


def call(page, module, function, *arguments):
    return page.evaluate(f"async (given) => (await import('./{module}.js')).{function}(...given)", list(arguments))


def result(names, *values):
    columns = [{"name": name, "type": "unknown"} for name in names.split()]
    return {"columns": columns, "rows": [list(row) for row in values], "truncated": False}


def test_each_region_is_a_series_in_order_of_time_with_its_gaps(desk, page):
    open_demo(desk, page)
    months = [("2026-04", 4), ("2026-02", 2), ("2026-01", 1)]
    ask(page, rows("month region total", *[(m, r, n * k) for m, n in months for r, k in [("North", 10), ("South", 7)]]))
    expect(page.locator(".legend li")).to_have_text(["North", "South"])
    expect(page.locator(".canvas .label")).to_have_text(["2026-01", "2026-02", "2026-04"])
    assert re.sub("[^A-Z]", "", page.locator("path.series-0").get_attribute("d")) == "MLM"
    expect(page.locator("figcaption")).to_have_text("Periods with no rows: 1.")
    page.locator(".canvas").focus()
    for key, read in [("ArrowRight", "2026-01 · North: 10"), ("End", "2026-04 · South: 28")]:
        page.keyboard.press(key)
        expect(page.locator("output")).to_have_text(read)
    page.locator(".dot").nth(2).hover()
    expect(page.locator("output")).to_have_text("2026-02 · North: 20")
    with page.expect_download() as download:
        press(page, "Image")
    assert Path(download.value.path()).read_bytes().startswith(b"\x89PNG")
    page.get_by_label("Chart", exact=True).select_option("bar")
    expect(page.locator(".bar")).to_have_count(6)
    ask(page, "SELECT id, total_cents FROM orders LIMIT 60")
    expect(page.locator(".card").last.locator(".bar")).to_have_count(60)


@pytest.mark.parametrize(
    ("given", "points", "series", "omissions"),
    [
        (result("year total", (2025, 5), (2023, 7)), "2023 2025", "total", ["Periods with no rows: 1."]),
        (result("year month n", (2026, 1, 5), (2025, 12, 7)), "2025-12 2026-01", "n", []),
        (result("month n", (10, 5), (9, 7)), "9 10", "n", []),
        (result("shop year n", ("a", 2025, 1), ("b", 2025, 2), ("a", 2026, 3)), "2025 2026", "a b", []),
        (result("shop sales_per_day n", ("a", 3, 4), ("b", 5, 6)), "a b", "sales_per_day n", []),
        (result("n year", (56, 2024), (672, 2025)), "2024 2025", "n", []),
        (
            result("month same_day_orders n", ("2026-01", 5, 6), ("2026-02", 6, 7)),
            "2026-01 2026-02",
            "same_day_orders n",
            [],
        ),
        (result("month n", ("11", 5), ("12", 7), ("01", 2)), "11 12 01", "n", []),
        (result("price n", (2049, 5), (1999, 7), (2099, 2)), "2049 1999 2099", "n", []),
        (result("month shop n", ("2026-01", "a", 5), ("2026-01", "b", 7)), "2026-01", "a b", []),
        (result("id name n", (7, "b", 1), (3, "a", 2)), "b a", "n", []),
        (result("name joined n", ("b", "2026-01-05", 1), ("a", "2025-03-02", 2)), None, "n", []),
        (result("shop total n", ("a", 90000, 4), ("b", 70000, 6)), "a b", "total", ["Not drawn: n."]),
        (
            result("day n", ("2026-01-02", 1), (None, 9), ("2026-01-01", 2)),
            "2026-01-01 2026-01-02",
            "n",
            ["Rows with no date, which are not drawn: 1."],
        ),
        (
            result("year shop n", *[(year, f"s{n}", n) for year in (2025, 2026) for n in range(10)]),
            "2025 2026",
            "s2 s3 s4 s5 s6 s7 s8 s9",
            ["The chart has the largest 8 of 10 series."],
        ),
    ],
)
def test_the_shape_of_a_result_decides_its_points_and_series(desk, page, given, points, series, omissions):
    open_demo(desk, page)
    plot = call(page, "plot", "plot", given)
    assert [one["name"] for one in plot["series"]] == series.split()
    assert plot["omissions"] == omissions
    if points:
        assert [point["label"] for point in plot["points"]] == points.split()
    else:
        assert not plot["isTime"]


def test_a_column_has_one_number_of_places_and_copies_and_exports_exactly(desk, page):
    open_demo(desk, page)
    page.context.grant_permissions(["clipboard-read"])
    ask(page, rows("name total share", ("=a", 12345.670000000002, 1 / 3), ("b", 123.4, 0.0001234567)))
    expect(page.locator("td.number")).to_have_text(["12,345.67", "0.3333333", "123.40", "0.0001235"])
    page.locator("tbody tr").first.select_text()
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == "'=a\t12345.670000000002\t0.3333333333333333"
    press(page, "total")
    record = page.get_by_role("link", name="Link").get_attribute("href").rsplit("/")[-1]
    desk.client().post(f"records/{record}/edit", json={"sql": "SELECT 2 AS other"})
    with page.expect_download() as download:
        press(page, "CSV")
    lines = Path(download.value.path()).read_text("utf-8-sig").splitlines()
    assert [line.split(",")[1] for line in lines] == ["total", "123.4", "12345.670000000002"]


def test_the_report_draws_the_bars_of_the_page(desk, page):
    client = desk.serve("--demo")
    analysis = client.post("analyze", json={"question": "Why did revenue change last month?"}).json()
    page.goto(f"{desk.url}/#/analyses/{analysis['id']}")
    expect(page.locator(".bar").first).to_be_visible()
    on_page = page.evaluate("""() => [...document.querySelectorAll('.chart')].map((chart) => {
        const grid = [...chart.querySelectorAll('line')].map((line) => line.x1.baseVal.value);
        const share = (length) => Math.round((100 * length) / (grid.at(-1) - grid[0]));
        const bars = [...chart.querySelectorAll('.bar')];
        return [grid.length, bars.map((bar) => share(bar.x.baseVal.value - grid[0])), bars.map((bar) => share(bar.width.baseVal.value))];
    })""")
    report = page.context.new_page()
    report.set_content(client.get(f"analyses/{analysis['id']}/export?format=html").text)
    in_report = report.evaluate("""() => [...document.querySelectorAll('.chart')].map((chart) => {
        const shares = (key) => [...chart.querySelectorAll('i')].map((bar) => Math.round(parseFloat(bar.style[key])));
        return [chart.querySelectorAll('.axis small').length, shares('marginLeft'), shares('width')];
    })""")
    assert len(on_page) > 1 and on_page == in_report


def test_a_question_that_begins_like_sql_is_a_question(desk, page):
    open_demo(desk, page)
    queries = [
        "-- the total\nSELECT 1",
        "/* of the day */ select name from regions",
        "(SELECT 1) UNION (SELECT 2)",
        "select distinct name n, id from regions r order by 1",
        "with recursive n(i) as (select 1) select i from n",
        "SELECT 'the end?'",
        "select top 5 name, id from customers",
        "select 姓名 from 客户",
        "SELECT name FROM customers LIMIT 10",
        "select 'A' shop, 2000 sales union all select 'B', 1990",
        "from marts.orders select status, sum(amount) group by all",
        "FROM orders o JOIN customers c USING (id)",
        "from marts.orders",
    ]
    questions = [
        "Select the top 5 customers",
        "select top 5 customers",
        "Select all customers who ordered from Berlin",
        "Select customers from the North (by revenue)",
        "Select orders from last month",
        "With discounts (as of March), what is revenue?",
        "(roughly) how many orders?",
        "from March",
        "From March to May, revenue by region",
        "From Berlin, where do orders go",
        "from 2024-01-01",
    ]
    assert [text for text in queries + questions if call(page, "sql", "isSql", text)] == queries
