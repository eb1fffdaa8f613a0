#!/usr/bin/env python3
"""A tool's own cost for a question, with a model on loopback that answers at once. Needs GNU time.

benchmarks/overhead.py target/release/sqlmend [PYTHON]

With a PYTHON that has benchmarks/requirements.txt installed, Vanna and LangChain's SQL agent are measured too.
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, ClassVar

Json = dict[str, Any]
QUESTION = "What did each segment pay?"
SQL = (
    "SELECT c.segment, SUM(o.total_cents) / 100.0 FROM orders o JOIN customers c ON c.id = o.customer_id "
    "WHERE o.status = 'P' GROUP BY c.segment"
)
ROUNDS = 9
SEGMENTS = ["Corporate", "Retail", "Wholesale"]
THREE_TABLES = f"""
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, segment TEXT, city TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INT REFERENCES customers, status TEXT, total_cents INT, placed DATE);
CREATE TABLE order_items (id INTEGER PRIMARY KEY, order_id INT REFERENCES orders, product TEXT, quantity INT);
CREATE TEMP TABLE n AS WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 2500) SELECT i FROM c;
INSERT INTO customers SELECT i, 'Customer ' || i, '{json.dumps(SEGMENTS)}' ->> (i % 3), 'City ' || (i % 9) FROM n LIMIT 100;
INSERT INTO orders SELECT i, 1 + i % 100, iif(i % 7, 'P', 'C'), i * 37, date('2026-01-01', (i % 300) || ' days') FROM n LIMIT 1000;
INSERT INTO order_items SELECT i, 1 + i % 1000, 'Product ' || (i % 40), 1 + i % 4 FROM n;
"""
# Each agent's own prompt asks for these tools, in this order.
STEPS: dict[str, Json] = {
    "search_saved_correct_tool_uses": {"question": QUESTION},
    "run_sql": {"sql": SQL},
    "save_question_tool_args": {"question": QUESTION, "tool_name": "run_sql", "args": {"sql": SQL}},
    "sql_db_list_tables": {"tool_input": ""},
    "sql_db_schema": {"table_names": "customers, orders"},
    "sql_db_query_checker": {"query": SQL},
    "sql_db_query": {"query": SQL},
}


def reply_to(request: Json) -> Json:
    offered = [tool["function"]["name"] for tool in request.get("tools", [])]
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    for name in [name for name in STEPS if name in offered][len(results) :]:
        function = {"name": name, "arguments": json.dumps(STEPS[name])}
        return {"content": None, "tool_calls": [{"id": name, "type": "function", "function": function}]}
    return {"content": " ".join(results) or SQL}


class InstantModel(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # For each call, the characters of its messages and of its tools' descriptions.
    sizes: ClassVar[list[int]] = []

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        tools = len(json.dumps(request["tools"])) if "tools" in request else 0
        self.sizes.append(tools + sum(len(message.get("content") or "") for message in request["messages"]))
        choice = {"index": 0, "message": reply_to(request) | {"role": "assistant"}, "finish_reason": "stop"}
        body = json.dumps({"id": "1", "model": "instant", "choices": [choice]})
        head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())


class Tool:
    """Each reads a question a line, and prints an answer a line."""

    def __init__(self, name: str, command: list[str], runs: int, batch: int) -> None:
        self.name, self.command, self.runs, self.batch = name, command, runs, batch
        self.cold: list[float] = []
        self.warm: list[float] = []
        self.once()
        InstantModel.sizes.clear()
        self.peak = int(self.once("/usr/bin/time", "-f", "%M").split()[-1]) * 1024 / 1e6
        self.calls, self.characters = len(InstantModel.sizes), sum(InstantModel.sizes)

    def once(self, *wrapper: str) -> str:
        done = subprocess.run([*wrapper, *self.command, QUESTION], capture_output=True, text=True, check=False)
        if not is_answer(done.stdout):
            raise SystemExit(f"not the expected answer: {done.stdout[:500]} {done.stderr[-2000:]}")
        return done.stderr

    def measure(self) -> None:
        for _ in range(self.runs):
            started = time.perf_counter()
            self.once()
            self.cold.append((time.perf_counter() - started) * 1000)
        with tempfile.TemporaryFile("w+") as questions:
            questions.write((json.dumps({"question": QUESTION}) + "\n") * (1 + self.batch))
            questions.seek(0)
            command = [*self.command, "--batch", "-"]
            with subprocess.Popen(command, stdin=questions, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
                answered = [time.perf_counter() for line in child.stdout or [] if is_answer(line.decode())]
        if len(answered) != 1 + self.batch:
            raise SystemExit(f"{self.name} answered {len(answered)} of {1 + self.batch}")
        self.warm.append((answered[-1] - answered[0]) * 1000 / self.batch)


def is_answer(text: str) -> bool:
    return all(name in text for name in SEGMENTS)


def report(tools: list[Tool]) -> None:
    median = statistics.median
    print(f"{'':24} {'cold, ms':>9} {'warm, ms':>9} {'peak, MB':>9} {'calls':>6} {'characters':>11}")
    for tool in tools:
        times = f"{median(tool.cold):9.1f} {median(tool.warm):9.2f}"
        print(f"{tool.name:24} {times} {tool.peak:9.1f} {tool.calls:6} {tool.characters:11}")
    _, ours, *peers = tools
    if peers:
        cold = min(median(peer.cold) for peer in peers) / median(ours.cold)
        warm = min(median(peer.warm) for peer in peers) / median(ours.warm)
        rounds = [min(theirs) / own for own, *theirs in zip(ours.warm, *(peer.warm for peer in peers), strict=True)]
        print(f"the faster peer takes {cold:.0f} times as long cold, and {warm:.1f} times warm", end=" ")
        print(f"({min(rounds):.1f} to {max(rounds):.1f} by round)")


def main(binary: str, python: str | None = None) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), InstantModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, peer = f"http://127.0.0.1:{server.server_port}", str(Path(__file__).resolve().with_name("peer.py"))
    ask = [os.path.abspath(binary), "ask", "--format", "json", "--model", "openai:instant", "--base-url", url]
    with tempfile.TemporaryDirectory() as home:
        os.environ["SQLMEND_HOME"] = home
        os.chdir(home)
        sqlite3.connect("shop.sqlite").executescript(THREE_TABLES).connection.close()
        tools = [
            Tool("sqlmend, on the demo", [*ask, "--demo"], 10, 1_000),
            Tool("sqlmend", [*ask, "--db", "shop.sqlite"], 10, 1_000),
        ]
        if python:
            tools += [Tool(name, [python, peer, name, "shop.sqlite", url], 1, 100) for name in ["vanna", "langchain"]]
        # They take turns, because a shared machine's speed drifts.
        for tool in tools * ROUNDS:
            tool.measure()
        report(tools)


if __name__ == "__main__":
    main(*sys.argv[1:3])
