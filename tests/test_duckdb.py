"""A DuckDB file at each door, beside another process that writes it as dbt does."""

import asyncio
import json
import subprocess
import threading

import pytest
from conftest import BINARY, duckdb_command, eventually
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

TOTAL = "FROM sales SELECT sum(amount) FILTER (WHERE city = 'Oslo')"
DATABASE = ("--db", "shop.duckdb")


@pytest.fixture
def shop(desk):
    desk.execute_in_duckdb("""
        CREATE TABLE sales (city TEXT, amount INT);
        INSERT INTO sales VALUES ('Oslo', 120), ('Oslo', 5), ('Rome', 35);""")
    return duckdb_command(desk.folder / "shop.duckdb")


def test_each_door_gives_the_same_number_and_refuses_a_file(desk, shop):
    (desk.folder / "secret.csv").write_text("code\n4711\n")
    outside = "FROM 'secret.csv'"
    assert json.loads(desk.run("fix", *DATABASE, "--format", "json", TOTAL).stdout)["rows"] == [[125]]
    assert json.loads(desk.run("fix", *DATABASE, "--format", "json", outside).stdout)["status"] == "refused"

    client = desk.serve(*DATABASE)
    desk.model.replies = [TOTAL]
    assert client.post("ask", json={"question": "What did Oslo sell?"}).json()["rows"] == [[125]]
    assert client.post("fix", json={"sql": outside}).json()["status"] == "refused"

    async def as_an_agent():
        server = StdioServerParameters(command=BINARY, args=["mcp", *DATABASE], env=desk.environment, cwd=desk.folder)
        async with Client(stdio_client(server)) as agent:
            assert (await agent.call_tool("run_sql", {"sql": TOTAL})).structured_content["rows"] == [[125]]
            assert (await agent.call_tool("run_sql", {"sql": outside})).is_error

    asyncio.run(as_an_agent())


def test_an_idle_server_lets_a_writer_in_and_then_sees_its_work(desk, shop):
    client = desk.serve(*DATABASE)
    assert client.post("fix", json={"sql": TOTAL}).json()["rows"] == [[125]]
    rebuild = "CREATE OR REPLACE TABLE sales AS SELECT 'Oslo' AS city, 7 AS amount, 2 AS tax"
    eventually(lambda: subprocess.run([*shop, rebuild], check=False, capture_output=True).returncode == 0)
    assert client.post("fix", json={"sql": TOTAL}).json()["rows"] == [[7]]
    assert client.post("fix", json={"sql": "SELECT sum(tax) FROM sales"}).json()["rows"] == [[2]]


def test_a_file_that_is_being_written_is_named_and_answers_afterwards(desk, shop):
    with subprocess.Popen(shop, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        print("SELECT 'ready';", file=writer.stdin, flush=True)
        assert writer.stdout.readline() == "ready\n"
        done = desk.run("fix", *DATABASE, TOTAL)
        assert done.returncode != 0 and "open for writing in another program" in done.stderr
    assert "125" in desk.run("fix", *DATABASE, TOTAL).stdout


def test_a_server_that_starts_beside_a_writer_comes_up_after_it(desk, shop):
    with subprocess.Popen(shop, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        print("SELECT 'ready';", file=writer.stdin, flush=True)
        assert writer.stdout.readline() == "ready\n"
        threading.Timer(5, writer.stdin.close).start()
        client = desk.serve(*DATABASE)
    assert client.post("fix", json={"sql": TOTAL}).json()["rows"] == [[125]]


def test_a_missing_library_says_how_to_get_it(desk, shop):
    desk.environment["SQLMEND_DUCKDB_LIBRARY"] = str(desk.folder / "absent.so")
    done = desk.run("fix", *DATABASE, TOTAL)
    assert done.returncode != 0 and "libduckdb" in done.stderr and "SQLMEND_DUCKDB_LIBRARY" in done.stderr
