#!/usr/bin/env python3
"""sqlmend's own cost: `ask` on the demo, with a model on loopback that answers at once. Needs GNU time.

benchmarks/overhead.py target/release/sqlmend
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

QUESTION = "What did each segment pay?"
SQL = (
    "SELECT c.segment, SUM(o.total_cents) / 100.0 FROM orders o JOIN customers c ON c.id = o.customer_id "
    "WHERE o.status = 'P' GROUP BY c.segment"
)
RUNS = 50
BATCH = 500


class InstantModel(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        body = json.dumps({"choices": [{"message": {"content": SQL}, "finish_reason": "stop"}]})
        self.wfile.write(f"HTTP/1.1 200 OK\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())


def timed(command: list[str], lines: str = "") -> tuple[float, subprocess.CompletedProcess[str]]:
    started = time.perf_counter()
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    elapsed = time.perf_counter() - started
    if any(len(json.loads(line)["rows"]) != 3 for line in done.stdout.splitlines()):
        raise SystemExit(f"not the expected answer: {done.stdout[:500]}")
    return elapsed * 1000, done


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), InstantModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    model = ["--model", "openai:instant", "--base-url", f"http://127.0.0.1:{server.server_port}"]
    ask = [sys.argv[1], "ask", "--demo", "--format", "json", *model]
    with tempfile.TemporaryDirectory() as home:
        os.environ["SQLMEND_HOME"] = home
        first, _ = timed([*ask, QUESTION])
        cold = sorted(timed([*ask, QUESTION])[0] for _ in range(RUNS))
        peak_kb = int(timed(["/usr/bin/time", "-f", "%M", *ask, QUESTION])[1].stderr)
        batch, _ = timed([*ask, "--batch", "-"], (json.dumps({"question": QUESTION}) + "\n") * BATCH)
    print(f"first run, which makes the demo and the history: {first:.1f} ms")
    print(f"cold ask, whole process: median {statistics.median(cold):.1f} ms, slowest of {RUNS} {cold[-1]:.1f} ms")
    print(f"peak memory: {peak_kb * 1024 / 1e6:.1f} MB")
    print(f"one question in a batch: {batch / BATCH:.2f} ms")


if __name__ == "__main__":
    main()
