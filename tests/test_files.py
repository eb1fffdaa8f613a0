"""Each kind of file that people really have gives the number that a person would read from it."""

import datetime
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TOTAL = "SELECT SUM(amount) FROM t"
DATED = "day,what,amount\n2026-01-01,a,10\n2026-01-02,b,20\n2026-01-03,c,40\n"


def read(desk, name, sql, *flags):
    done = desk.run("fix", "--no-model", "--format", "json", "--db", name, *flags, sql)
    assert done.stdout, done.stderr
    answer = json.loads(done.stdout)
    assert answer["rows"], answer["message"]
    return answer["rows"][0][0], [found["message"] for found in answer["findings"] if found["severity"] != "note"]


@pytest.mark.parametrize(
    ("name", "text", "sql", "wanted"),
    [
        ("t.csv", "# made by a tool\n# for April\n\nshop,amount\na,1\nb,2\n", TOTAL, 3),
        ("t.csv", "Takings, by shop, in April\nshop,amount\na,1\nb,2\n", TOTAL, 3),
        ("t.csv", "Holder,Ann\nAccount,123\n\nday,shop,amount\n2026-01-01,a,1\n2026-01-02,b,2\n", TOTAL, 3),
        ("t.csv", "shop,till,amount\na,x,1\nb,y,4\n\nkind,share\ncash,70\ncard,30\n", TOTAL, 5),
        ("t.csv", "shop,amount\na,10\nb,20\nc,60\nAverage,30\nTotal,90\n", TOTAL, 90),
        ("t.csv", "shop,amount\na,10\nb,25\nAll shops,35\n", TOTAL, 35),
        ("t.csv", "shop,amount\n,100,Grand total\na,50\nb,30\nc,15\nd,4\ne,1\n", TOTAL, 100),
        ("t.csv", "shop,amount\nShell,10\nTotal Care,25\nEni,7\n", TOTAL, 42),
        (
            "t.csv",
            "month,shop,amount\nMay,a,1\nMay,b,4\nMay,All shops,5\nJune,a,10\nJune,b,20\nJune,All shops,30\n",
            TOTAL,
            35,
        ),
        ("t.csv", "month,shop,amount\nMay,Total,5\nMay,a,1\nMay,b,4\nJune,Total,30\nJune,a,10\nJune,b,20\n", TOTAL, 35),
        ("t.csv", "month,shop,amount\nMay,All Saints,6\nMay,a,1\nMay,b,4\nJune,a,10\nJune,b,20\n", TOTAL, 41),
        ("t.csv", DATED + "\nSummary\nMoney in,,70\nMoney out,,0\n", TOTAL, 70),
        ("t.csv", DATED + "\nNumber of transactions,,3\n", TOTAL, 70),
        ("t.csv", DATED + "\n2026-02-01,d,5\n", TOTAL, 75),
        ("t.csv", DATED + "本页小计,,70\n本年累计,,500\n", TOTAL, 70),
        ("t.csv", DATED + ",Closing balance,2470\n", TOTAL, 70),
        ("t.csv", "rating,amount\nExcellent,12\nGood,30\nAverage,21\nPoor,10\n", TOTAL, 73),
        ("t.csv", "name,amount\nAnn,12\nBo,30\nMax,21\n", TOTAL, 63),
        ("t.csv", "month,amount\nJan,100\nFeb,200\nMar,50\nYTD,350\nMax,200\n", TOTAL, 350),
        ("t.csv", "shop,amount\na,10\nb,25\nc,5\nGlobal Foods,45\n", TOTAL, 85),
        ("t.csv", "shop,amount\na,10\nb,20\nWorld Market,30\n", TOTAL, 60),
        ("t.csv", "place,amount\nWorld,60\na,10\nb,20\nc,30\n", TOTAL, 60),
        ("t.csv", ",amount\nNorth,1.5\nSouth,2.5\nEast,5\n", TOTAL, 9),
        ("t.csv", "shop,amount\na,$9M\nb,$1.2K\n", TOTAL, 9_001_200),
        ("t.csv", "seat,n\n1B,1\n2B,1\n", "SELECT MAX(seat) FROM t", "2B"),
        ("t.csv", "version,n\n1.1,1\n1.10,1\n", "SELECT COUNT(DISTINCT version) FROM t", 2),
        ("t.csv", "score,n\n2:10,1\n3:11,1\n", "SELECT COUNT(*) FROM t WHERE score = '2:10'", 1),
        ("t.xls", 'code\tamount\n="000042"\t5\n="000043"\t6\n', f"{TOTAL} WHERE code = '000042'", 5),
        (
            "t.xls",
            "<table><tr><th>shop</th><th>amount</th></tr><tr><td>a</td><td>1,200.50</td></tr></table>",
            TOTAL,
            1200.5,
        ),
        ("t.jsonl", '{"amount": 1.5}\n{"amount": NaN}\n{"amount": 2}\n', TOTAL, 3.5),
        ("t.csv", "shop,amount\na,1.5万\nb,2亿\nc,30\n", TOTAL, 200_015_030),
        ("t.csv", "shop,amount\na,12 kg\nb,3 kg\n", TOTAL, 15),
        ("t.csv", "at,n\n6:15,1\n10:30,1\n9:05,1\n", "SELECT COUNT(*) FROM t WHERE at < '10:00'", 2),
        ("t.csv", "shop,visits_per_day\na,45000\nb,46000\n", "SELECT SUM(visits_per_day) FROM t", 91000),
        ("t.csv", "shop,amount\nQuay,1\nquay ,2\nQUAY,4\nHill,8\nQuay,1\n", f"{TOTAL} WHERE shop = 'Quay'", 8),
    ],
)
def test_what_a_person_would_read_one_way_is_read_so(desk, name, text, sql, wanted):
    (desk.folder / name).write_text(text)
    assert read(desk, name, sql) == (wanted, [])


@pytest.mark.parametrize(
    ("text", "wanted", "warning"),
    [
        (DATED + "\nPending\nday,what,amount\n2026-01-04,d,500\n", 570, "another list"),
        (DATED + "2026-01-03,Closing balance,2470\n", 2540, "called a total"),
        ("firm,amount\nShell,100\nBP,200\nTotal,300\nExxon,400\n", 1000, "called a total"),
        ("name,amount\nAnn,12\nBo,40\nMax,40\n", 92, "called a total"),
        ("shop,amount\na,10\nb,50\nAll Saints,100\n", 160, "called a total"),
        (DATED + "\nUndated,,125\n", 70, "left out as remarks"),
        ("shop,amount\nTotal Wine,30\na,10\nb,20\n", 30, "names do not say"),
        ("shop,amount\na,1\nb,5\nc,100\nMedian,5\n", 111, "called a total"),
        ("shop,amount\na,5\nb,pending\nc,300\nd,pending\ne,pending\n", 305, "pending"),
    ],
)
def test_what_a_person_could_not_be_sure_of_is_a_warning(desk, text, wanted, warning):
    (desk.folder / "t.csv").write_text(text)
    value, warnings = read(desk, "t.csv", TOTAL)
    assert value == wanted and warning in warnings[0]


def test_a_merged_number_in_the_first_column_names_its_rows(desk):
    book = openpyxl.Workbook()
    for row in [["branch", "item", "amount"], [101, "a", 1], [None, "b", 2], [102, "c", 4]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(desk.folder / "t.xlsx")
    assert read(desk, "t.xlsx", f"{TOTAL} WHERE branch = 101") == (3, [])


def test_a_stray_word_is_a_warning_only_on_answers_that_rest_on_it(desk):
    (desk.folder / "t.csv").write_text("shop,amount\na,9\nb,pending\nc,100\nd,20\ne,30\n")
    value, warnings = read(desk, "t.csv", "SELECT COUNT(*) FROM t WHERE amount > 10")
    assert value == 3 and "pending" in warnings[0]
    assert read(desk, "t.csv", "SELECT COUNT(shop) FROM t") == (5, [])


def test_a_workbook_warns_of_missing_values_and_a_bad_sheet_blocks_no_other(desk):
    book = openpyxl.Workbook()
    sheets = {
        "t": [["shop", "amount"], ["a", 3], ["b", "#REF!"]],
        "unsaved": [["n", "amount"], [2, "=A2*2"], [3, "=A3*2"]],
        "unclear": [["paid"], ["03/04/2026"]],
    }
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(desk.folder / "b.xlsx")
    value, warnings = read(desk, "b.xlsx", TOTAL)
    assert value == 3 and "formula's error" in warnings[0]
    assert "no saved result" in read(desk, "b.xlsx", "SELECT SUM(amount) FROM unsaved")[1][0]


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_keeps_its_declared_types(desk, compression):
    late = datetime.datetime(2026, 1, 31, 20, tzinfo=datetime.UTC)
    table = pa.table(
        {
            "release": ["1.10", "1.1"],
            "day": [45000, 45001],
            "id": [2**62, 2**62 + 1],
            "until": [datetime.date(9999, 12, 31), datetime.date(2026, 1, 1)],
            "at": pa.array([late, late - datetime.timedelta(days=1)], pa.timestamp("us", "Asia/Tokyo")),
        }
    )
    pq.write_table(table, desk.folder / "t.parquet", compression=compression)
    for test in ["release = '1.10'", "day = 45000", f"id = {2**62 + 1}", "until > '2030-01-01'", "at >= '2026-02-01'"]:
        assert read(desk, "t.parquet", f"SELECT COUNT(*) FROM t WHERE {test}", "--timezone", "Asia/Tokyo")[0] == 1, test


def test_a_folder_of_parquet_parts_is_one_table_with_its_partitions(desk):
    table = pa.table({"year": [2025, 2026, 2026], "shop": ["a b", "a b", "c"], "amount": [1, 2, 4]})
    pq.write_to_dataset(table, desk.folder / "t.parquet", partition_cols=["year", "shop"])
    assert read(desk, "t.parquet", TOTAL) == (7, [])
    assert read(desk, "t.parquet", f"{TOTAL} WHERE year > 2025 AND shop = 'a b'") == (2, [])
