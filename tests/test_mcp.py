import asyncio
import json
import socket
import subprocess

import pytest
from conftest import BINARY, ENDLESS
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

CALLS = {
    "ask": ({"question": "How many regions?"}, '"rows":[[1]]'),
    "analyze": ({"question": "Why did revenue change last month?"}, "By region"),
    "query_metrics": ({"metrics": ["revenue"], "by": ["region"], "period": "last month"}, '"basis":"defined"'),
    "run_sql": ({"sql": "SELECT count(*) FROM region"}, '"rows":[[5]]'),
    "check_sql": ({"sql": "SELECT sum(total_cents) FROM orders o JOIN order_items i ON i.order_id = o.id"}, "fan-out"),
    "search_schema": ({"query": "华东"}, "regions.name = '华东'"),
    "describe_table": ({"table": "Orders"}, "total_cents"),
    "list_metrics": ({}, "net revenue"),
}


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_official_client_lists_and_calls_every_tool(desk, transport, mode):
    async def use(server):
        async with Client(server, mode=mode) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == list(CALLS) and all(
                tool.annotations.read_only_hint for tool in tools
            )
            for name, (arguments, expected) in CALLS.items():
                result = await client.call_tool(name, arguments)
                assert not result.is_error and expected in result.content[0].text, result
                assert result.structured_content == json.loads(result.content[0].text)
            assert (await client.call_tool("run_sql", {"sql": "DROP TABLE orders"})).is_error

    if transport == "http":
        desk.serve("--demo")
        asyncio.run(use(f"{desk.url}/mcp"))
    else:
        asyncio.run(
            use(stdio_client(StdioServerParameters(command=BINARY, args=["mcp", "--demo"], env=desk.environment)))
        )


def test_over_http_a_token_decides_the_rows(desk):
    desk.with_tenants()
    token = desk.token("agent", "--attr", "tenant=1", "--source", "shop")
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "run_sql", "arguments": {"sql": "SELECT sum(amount) FROM sales"}},
    }
    accept = {"accept": "application/json, text/event-stream"}
    assert desk.serve().post(f"{desk.url}/mcp", json=call, headers=accept).status_code == 401
    assert desk.client(token).post(f"{desk.url}/mcp", json=call, headers=accept).json()["result"]["structuredContent"][
        "rows"
    ] == [[15]]


def test_with_no_model_there_is_no_ask_and_closing_the_input_ends_it(desk):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
    done = subprocess.run(
        [BINARY, "mcp", "--demo", "--no-model"],
        input=lines,
        env=desk.environment,
        check=False,
        capture_output=True,
        text=True,
        timeout=60,
    )
    names = [tool["name"] for tool in json.loads(done.stdout.splitlines()[1])["result"]["tools"]]
    assert done.returncode == 0 and "run_sql" in names and "ask" not in names


def calls(desk, flags, *wanted, on_progress=None):
    async def use():
        server = StdioServerParameters(
            command=BINARY, args=["mcp", "--no-model", *flags], env=desk.environment, cwd=desk.folder
        )
        async with Client(stdio_client(server), mode="legacy") as client:
            results = [
                await client.call_tool(name, arguments, progress_callback=on_progress) for name, arguments in wanted
            ]
            return [result.content[0].text for result in results]

    return asyncio.run(use())


def test_a_search_leads_with_its_table_and_a_description_has_its_grain_traps_and_joins(desk):
    desk.execute("""
        CREATE TABLE accounts (id INTEGER PRIMARY KEY, name TEXT, claim_count INT);
        CREATE TABLE claim_notes (id INTEGER PRIMARY KEY, claim_id INT, adjuster TEXT);
        CREATE TABLE claims (claim_id INT, account_id INT, adjuster TEXT, deleted_at TEXT);
        INSERT INTO accounts VALUES (1, 'A', 2);
        INSERT INTO claims VALUES (1, 1, 'x', NULL), (2, 1, 'y', '2026-01-01'), (3, 1, 'y', NULL);""")
    searches = [("search_schema", {"query": query}) for query in ("claim", "claims by adjuster", "claim notes")]
    *found, described = map(
        json.loads, calls(desk, ["--db", "shop.db"], *searches, ("describe_table", {"table": "claims"}))
    )
    assert [result["tables"][0]["name"] for result in found] == ["claims", "claims", "claim_notes"]
    assert "the word claim" in found[0]["tables"][0]["why"]
    assert described["grain"] == ["claim_id"] and "deleted_at IS NULL" in described["traps"][0]
    assert described["joins"][0]["on"] == "claims.account_id = accounts.id"


def test_a_result_is_bounded_leads_with_what_matters_and_says_when_the_sql_changed(desk):
    everything = {"sql": "SELECT * FROM orders"}
    cut, whole, mended, wide = calls(
        desk,
        ["--demo"],
        ("run_sql", everything),
        ("run_sql", {**everything, "max_characters": 1_000_000}),
        ("run_sql", {"sql": "SELECT count(*) FROM region"}),
        ("run_sql", {"sql": "SELECT group_concat(ordered_at) FROM orders"}),
    )
    result, every_row = json.loads(cut), json.loads(whole)["rows"]
    assert 19_000 < len(cut) <= 20_000 and result["truncated"] and result["sql_changed"] is False
    assert result["rows"] == every_row[: len(result["rows"])] and f"Only {len(result['rows'])} of" in result["cut"]
    assert cut.index('"findings"') < cut.index('"alternatives"') < cut.index('"rows"')
    assert json.loads(mended)["sql_changed"] and "not the one that you sent" in json.loads(mended)["message"]
    assert len(wide) <= 20_000 and json.loads(wide)["rows"] == []


def test_a_source_that_is_out_of_reach_stops_no_other_and_a_long_call_sends_progress(desk):
    desk.execute("CREATE TABLE notes (body TEXT)")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        away = f"postgres://nobody@127.0.0.1:{unused.getsockname()[1]}/x"
        (desk.folder / "sqlmend.toml").write_text(f'[sources.away]\nurl = "{away}"\n[sources.here]\nurl = "shop.db"\n')
        desk.environment["SQLMEND_QUERY_TIMEOUT"] = "5s"
        heard = []

        async def hear(progress, total, message):
            heard.append(progress)

        wanted = [("away", "SELECT 1"), ("here", "SELECT 1"), ("here", ENDLESS)]
        results = calls(
            desk, [], *[("run_sql", {"source": source, "sql": sql}) for source, sql in wanted], on_progress=hear
        )
    assert [json.loads(result)["status"] for result in results] == ["failed", "answered", "failed"] and heard
