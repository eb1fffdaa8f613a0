"""`check` on a team's repository."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, psql

TABLES = """
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, amount INT, code TEXT, placed DATE, note TEXT);
CREATE TABLE items (id INT PRIMARY KEY, parent INT REFERENCES orders (id), line INT, qty INT);
INSERT INTO orders VALUES (1, 7, 100, '42', '2026-02-03', NULL), (2, 7, 50, '007', '2026-03-03', 'a''b');
INSERT INTO orders (id, customer_id, amount) VALUES (3, 8, 0), (4, 8, 0);
INSERT INTO items VALUES (1, 1, 1, 2), (2, 1, 2, 3), (3, 2, 1, 1);
"""
VIEWS = """
CREATE VIEW stg_orders AS SELECT id AS order_id, customer_id, amount FROM orders;
CREATE VIEW stg_items AS SELECT id AS item_id, parent AS order_id, line, qty FROM items;
"""
JOIN = "FROM orders o JOIN items i ON i.parent = o.id"
INFLATED = f"SELECT SUM(o.amount) {JOIN}"
STAGED = "with o as (select * from stg_orders), i as (select * from stg_items), "


@pytest.fixture(params=["sqlite", "postgres"])
def shop(request, desk):
    if request.param == "sqlite":
        desk.execute(TABLES + VIEWS)
        desk.environment["SQLMEND_DB"] = "shop.db"
    else:
        desk.environment["SQLMEND_DB"] = request.getfixturevalue("postgres")
        psql(TABLES + VIEWS, desk.environment["SQLMEND_DB"].rsplit("/", 1)[1])
    return desk


def write(desk, name, text):
    path = desk.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def doubts(desk, *arguments):
    done = desk.run("check", "--format", "json", *arguments)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert answers, done.stderr
    return [[found["rule"] for found in answer["findings"] if found["severity"] != "note"] for answer in answers]


def test_folders_and_globs_are_reported_by_line_and_column_in_each_format(shop):
    write(shop, "sql/a b.sql", f"SELECT 1;\n-- 收入\nSELECT '一' AS a; SELECT '二', SUM(o.amount)\n{JOIN};\n")
    write(shop, "sql/deep/c.SQL", "SELECT 2")
    write(shop, "sql/target/built.sql", "nonsense")
    write(shop, "sql/empty.sql", "-- nothing yet\n")
    done = shop.run("check", "sql")
    assert done.returncode == 1 and "sql/a b.sql:3:30" in done.stdout and "SELECT '一' AS a;" in done.stdout
    assert "sql/deep/c.SQL:1" in done.stdout and "built" not in done.stdout
    assert doubts(shop, "sql/*.sql") == [[], [], ["fan-out"]]
    (line,) = shop.run("check", "--format", "github", "sql").stdout.splitlines()
    assert line.startswith("::warning file=sql/a b.sql,line=3,endLine=3,col=30,endColumn=43,title=sqlmend fan-out::")
    (run,) = json.loads(shop.run("check", "--format", "sarif", "sql").stdout)["runs"]
    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "fan-out"
    assert place["artifactLocation"]["uri"] == "sql/a%20b.sql"
    assert (place["region"]["startColumn"], place["region"]["snippet"]["text"]) == (30, "SUM(o.amount)")
    assert shop.run("check", "nowhere/*.sql").returncode == shop.run("fix", "--format", "sarif", "x").returncode == 2


def test_the_query_inside_a_definition_is_checked_and_nothing_is_written(shop):
    wrapped = [
        f"CREATE OR REPLACE VIEW v (total) AS {INFLATED}",
        f"create table t with (fillfactor = 70) as ({INFLATED}) with no data",
        f"INSERT INTO items (id) {INFLATED} ON CONFLICT (id) DO NOTHING RETURNING id",
        f"WITH s AS ({INFLATED}) INSERT INTO items (id) SELECT * FROM s",
    ]
    write(shop, "a.sql", ";\n".join(wrapped))
    assert doubts(shop, "a.sql") == [["fan-out"]] * 4
    assert re.findall(r"a\.sql:(\d:\d+)", shop.run("check", "a.sql").stdout) == [
        f"{line}:{sql.index('SUM') + 1}" for line, sql in enumerate(wrapped, 1)
    ]
    for sql in wrapped:
        assert json.loads(shop.run("fix", "--no-model", "--format", "json", sql).stdout)["status"] == "refused"
    for sql in [
        "INSERT INTO items VALUES ((SELECT 9), 1, 1, 1)",
        "CREATE TABLE t AS WITH d AS (DELETE FROM items RETURNING 1) SELECT 1",
    ]:
        assert doubts(shop, sql) == [["read-only"]]
    assert shop.run("fix", "--no-model", "--format", "csv", "SELECT count(*) FROM items").stdout.split()[-1] == "3"


def test_parameters_are_data_and_a_query_without_their_values_is_still_checked(shop):
    def bound(sql, *values):
        flags = [part for value in values for part in ("--param", value)]
        answer = json.loads(shop.run("check", "--format", "json", *flags, sql).stdout)
        assert answer["status"] == "answered", answer["message"]
        return answer["sql"].split("WHERE ")[1]

    start = "SELECT id FROM orders WHERE "
    assert (
        bound(start + "placed >= :start AND note <> ':start'", "start=2026-03-01")
        == "placed >= '2026-03-01' AND note <> ':start'"
    )
    assert (
        bound(start + "note = $1 AND id > 1-$2", "1=a'b' OR 1=1 --", "2=-5")
        == "note = 'a''b'' OR 1=1 --' AND id > 1-(-5)"
    )
    assert (
        bound(start + "code=? AND id >=? ORDER BY id LIMIT ?", "1=42", "2=1", "3=5")
        == "code='42' AND id >=1 ORDER BY id LIMIT 5"
    )
    assert bound(start + "code = %(c)s AND id %2 = @n", "c=007", "n=0") == "code = '007' AND id %2 = 0"
    assert doubts(shop, f"{INFLATED} WHERE o.placed >= :start AND o.code = :code") == [["fan-out"]]
    assert doubts(shop, f"{INFLATED} WHERE i.line = :line") == [[]]
    assert doubts(shop, "SELECT amont FROM orders WHERE id = $1") == [["unknown-column"]]
    assert doubts(shop, start + "id IN :ids AND code = :'code'") == [[]]
    assert doubts(shop, "--no-run", INFLATED.replace("JOIN", "LEFT JOIN") + " WHERE i.id IS NULL") == [[]]
    done = shop.run("check", start + "id IN (:a, :b) ORDER BY id LIMIT :n")
    assert done.returncode == 0 and "no value was given for a, b, n" in done.stdout


def test_fan_out_is_seen_through_views_and_ctes(shop):
    joined = "joined as (select o.customer_id, o.amount, i.qty, i.line from o left join i on i.order_id = o.order_id)"
    starred = "joined as (select o.*, i.qty from o join i on i.order_id = o.order_id), final as (select * from joined)"
    wrong = [
        f"{STAGED}{joined} select customer_id, sum(amount), sum(qty) from joined group by 1",
        f"{STAGED}{starred} select sum(amount) from final",
        f"{STAGED[:-2]} select sum(o.amount) from o join i on i.order_id = o.order_id",
    ]
    right = [
        f"{STAGED}{joined} select customer_id, sum(qty) from joined group by 1",
        f"{STAGED}{joined} select sum(qty) from joined",
        f"{STAGED}{joined} select sum(amount) from joined where line = 1",
        f"{STAGED}{joined}, firsts as (select * from joined where line = 1) select sum(amount) from firsts",
        f"{STAGED}{starred} select sum(amount * qty) from final",
        f"{STAGED}firsts as (select * from i where line = 1) select sum(amount) from o join firsts f on f.order_id = o.order_id",
        (
            f"{STAGED}each_one as (select order_id, sum(qty) as qty from i group by 1), totals as (select * from each_one)"
            " select sum(amount), sum(qty) from o join totals t on t.order_id = o.order_id"
        ),
    ]
    write(shop, "a.sql", ";\n".join(wrong + right))
    assert doubts(shop, "a.sql") == [["fan-out"]] * len(wrong) + [[]] * len(right)


def test_a_comment_silences_one_rule_for_one_statement_and_never_the_guard_or_a_model(shop):
    comment = "-- sqlmend: ignore fan-out"
    statements = (
        f"{comment} because it is weighted\n{INFLATED};\n{INFLATED}; {comment}\n{INFLATED} WHERE '{comment}' <> '';"
    )
    write(shop, "a.sql", statements)
    assert doubts(shop, "a.sql") == [[], [], ["fan-out"]]
    assert shop.run("check", "--", f"{comment}\n{INFLATED}").returncode == 0
    assert doubts(shop, "--", "-- sqlmend: ignore read-only\nDELETE FROM orders") == [["read-only"]]
    shop.model.replies = [f"```sql\nSELECT SUM(o.amount) {comment}\n{JOIN}\n```"]
    assert json.loads(shop.run("ask", "--format", "json", "Total amount?").stdout)["rows"] == [[150]]


def test_only_proved_fixes_are_shown_and_written(shop):
    before = f"\ufeff-- keep\r\nCREATE VIEW v AS SELECT id FROM orders WHERE note = NULL;\r\n{INFLATED};\r\n"
    path = write(shop, "a.sql", before)
    patch = shop.run("check", "--diff", "a.sql")
    assert (
        patch.stdout.startswith("--- a/a.sql")
        and "+CREATE VIEW v AS SELECT id FROM orders WHERE note IS NULL;" in patch.stdout
    )
    assert path.read_bytes() == before.encode()
    done = shop.run("check", "--fix", "a.sql")
    assert path.read_bytes() == before.replace("= NULL", "IS NULL").encode()
    assert done.returncode == 1 and "fan-out" in done.stdout and "equals-null" not in done.stdout


@pytest.mark.parametrize(
    "text",
    [
        "select id from orders\n\nwher code = '42'",
        "\\set ON_ERROR_STOP on\nselect id from orders",
        "{{ config(materialized='table') }}\nselect id from orders where note = null",
        "select id from orders where note in ('a''b', 'A''B')",
        "create temp table orders as select 'A''B' as note;\nselect note from orders where note = 'A''B'",
    ],
)
def test_fix_leaves_alone_what_only_looks_wrong(shop, text):
    path = write(shop, "a.sql", text)
    assert shop.run("check", "--fix", "a.sql").returncode in (0, 1)
    assert path.read_text() == text


def test_the_hook_and_the_workflow_run_a_command_that_works(shop):
    write(shop, "reports/a.sql", INFLATED)
    hook = re.search(r"entry: sqlmend (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1] + " reports/a.sql"
    workflow = re.search(r"run: sqlmend (.*)", (ROOT / "examples/check-sql.yml").read_text())[1]
    for command in (hook, workflow):
        done = shop.run(*command.split())
        assert done.returncode == 1 and "fan-out" in done.stdout


def test_a_real_dbt_project(desk, postgres):
    dbt = Path(os.environ.get("SQLMEND_TEST_DBT", Path(sys.executable).with_name("dbt")))
    if not dbt.exists():
        assert "SQLMEND_TEST_ALL_ENGINES" not in os.environ
        pytest.skip("dbt-postgres is not installed; name its dbt in SQLMEND_TEST_DBT")
    name, port = postgres.rsplit("/", 1)[1], os.environ["SQLMEND_TEST_POSTGRES_PORT"]
    psql(TABLES, name)
    target = (
        f"type: postgres, host: 127.0.0.1, port: {port}, user: postgres, password: '', dbname: {name}, schema: marts"
    )
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
        "profiles.yml": f"shop: {{target: dev, outputs: {{dev: {{{target}}}}}}}\n",
        "models/stg_orders.sql": "select id as order_ref, customer_id, amount, note from public.orders",
        "models/stg_items.sql": "select id as item_ref, parent as order_ref, qty from public.items",
        "models/a_totals.sql": "{{ config(materialized='table') }}\n\n{# by customer #}\n"
        "with o as (select * from {{ ref('stg_orders') }}),\ni as (select * from {{ ref('stg_items') }})\n"
        "select o.customer_id, sum(o.amount) as amount\nfrom o join i on i.order_ref = o.order_ref\n"
        "where o.note = null or o.amount > 0\ngroup by 1\n",
        "models/schema.yml": """
models:
  - name: stg_orders
    columns: [{name: order_ref, data_tests: [unique]}]
  - name: stg_items
    columns:
      - name: order_ref
        data_tests: [{relationships: {arguments: {to: "ref('stg_orders')", field: order_ref}}}]
""",
    }
    for file, text in files.items():
        write(desk, file, text)
    built = subprocess.run(
        [dbt, "--no-version-check", "build"], cwd=desk.folder, capture_output=True, text=True, check=False
    )
    assert built.returncode == 0, built.stdout
    desk.environment["SQLMEND_DB"] = postgres
    places = r"models/\w+\.sql:\d+(?::\d+)?"
    wanted = [
        "models/stg_orders.sql:1",
        "models/stg_items.sql:1",
        "models/a_totals.sql:6:23",
        "models/a_totals.sql:8:7",
    ]
    for flags in ([], ["--no-run"]):
        found = re.findall(places, desk.run("check", *flags, "target/manifest.json").stdout)
        assert sorted(found[:2]) == sorted(wanted[:2]) and sorted(found[2:]) == wanted[2:], flags
    assert "fan-out" in desk.run("check", "--fix", "models/a_totals.sql").stdout
    assert (desk.folder / "models/a_totals.sql").read_text() == files["models/a_totals.sql"].replace(
        "= null", "IS NULL"
    )
    stale = desk.run("check", "models")
    assert stale.returncode == 2 and "run `dbt compile`" in stale.stderr
