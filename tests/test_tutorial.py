"""Follows the tutorial, step by step, with its own commands and files."""

import asyncio
import json
import shlex
from concurrent.futures import ThreadPoolExecutor

from conftest import BINARY, ROOT
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from playwright.sync_api import expect
from test_docs import blocks, commands
from test_page import ask, press

TUTORIAL = ROOT / "docs/tutorial.md"


def test_the_tutorial_leads_to_one_number_at_every_door(desk, browser):
    desk.execute("""
        CREATE TABLE orders (id INTEGER PRIMARY KEY, city TEXT, amount INT, status TEXT, ordered_at DATE, deleted_at DATE);
        INSERT INTO orders VALUES (1, 'Oslo', 120, 'paid', '2026-02-01', NULL), (2, 'Oslo', 500, 'paid', '2026-02-02', '2026-02-03'),
            (3, 'Rome', 35, 'paid', '2026-02-04', NULL), (4, 'Rome', 70, 'open', '2026-02-05', NULL);""")
    (desk.folder / "shop.db").rename(desk.folder / "shop.sqlite")
    del desk.environment["SQLMEND_MODEL"], desk.environment["SQLMEND_BASE_URL"]
    init, doctor, asking, checking, serving = [shlex.split(line)[1:] for line in commands(TUTORIAL)]
    assert desk.run(*init).returncode == desk.run(*doctor).returncode == 0
    assert "deleted_at" in (desk.folder / "semantic.yaml").read_text()
    (desk.folder / "semantic.yaml").write_text(blocks(TUTORIAL, "yaml")[0])
    answer = desk.run(*asking).stdout
    assert "120" in answer and "basis: defined" in answer
    warned = desk.run(*checking)
    assert warned.returncode == 1 and "655" in warned.stdout and "155" in warned.stdout

    desk.serve(*serving[1:])
    page = browser.new_context(locale="en-GB").new_page()
    page.goto(desk.url)
    ask(page, "revenue by city")
    press(page, "Pin")
    page.get_by_role("dialog").get_by_role("button", name="Pin").click()
    expect(page.locator(".toast")).to_have_text("Pinned.")
    page.get_by_role("link", name="Dashboards").click()
    page.locator(".entry").click()
    press(page, "Share")
    press(page, "Make a link")
    page.goto(page.get_by_label("Link", exact=True).input_value())
    expect(page.locator("main.shared .value")).to_have_text(["120", "35"])

    settings = json.loads(blocks(TUTORIAL, "json")[0].replace("/path/to", str(desk.folder)))["mcpServers"]["sqlmend"]

    async def revenue():
        async with Client(
            stdio_client(StdioServerParameters(command=BINARY, args=settings["args"], env=desk.environment))
        ) as agent:
            return (await agent.call_tool("query_metrics", {"metrics": ["revenue"]})).structured_content["rows"]

    # The browser has this thread's event loop.
    with ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, revenue()).result() == [[155]]
