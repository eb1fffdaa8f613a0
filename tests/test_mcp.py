import asyncio
import json
import subprocess

import pytest
from conftest import BINARY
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
