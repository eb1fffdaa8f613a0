#!/usr/bin/env python3
"""Probes on a PostgreSQL table of ten million rows: do they keep to their budget, and is fan-out still found?

eval "$(scripts/test-servers start)"
benchmarks/large_table.py target/release/sqlmend
"""

import json
import os
import subprocess
import sys
import tempfile

TABLES = """
CREATE UNLOGGED TABLE orders AS SELECT n AS id, n % 1000 AS amount FROM generate_series(1, 2500000) n;
CREATE UNLOGGED TABLE items AS SELECT n AS id, 1 + (n - 1) / 4 AS order_id, 'kind ' || n % 7 AS kind
  FROM generate_series(1, 10000000) n;
ANALYZE
"""
KEYS = (
    "ALTER TABLE orders ADD PRIMARY KEY (id); ALTER TABLE items ADD FOREIGN KEY (order_id) REFERENCES orders NOT VALID"
)
QUERY = "SELECT SUM(o.amount) FROM orders o JOIN items i ON i.order_id = o.id WHERE i.kind <> 'none'"


def psql(url: str, sql: str) -> None:
    subprocess.run(["psql", "-q", url, "-c", sql], check=True)


def report(label: str, url: str) -> None:
    for budget in ["500ms", "2s", "10s"]:
        limits = ["--query-timeout", "1m", "--probe-budget", budget]
        done = subprocess.run(
            [sys.argv[1], "check", "--db", url, "--format", "json", *limits, QUERY], capture_output=True, check=False
        )
        answer = json.loads(done.stdout)
        findings = [(finding["rule"], finding["evidence"]) for finding in answer["findings"]]
        probing = answer["attempts"][0]["probe_ms"]
        print(f"{label}, budget {budget}: probes {probing:.0f} ms; {findings}; {len(answer['unchecked'])} unchecked")


def main() -> None:
    server = f"postgres://postgres@127.0.0.1:{os.environ['SQLMEND_TEST_POSTGRES_PORT']}"
    url = f"{server}/large_table"
    psql(server, "CREATE DATABASE large_table")
    try:
        with tempfile.TemporaryDirectory() as home:
            os.environ["SQLMEND_HOME"] = home
            psql(url, TABLES)
            psql(url, "VACUUM")
            report("no keys", url)
            psql(url, KEYS)
            report("declared keys", url)
    finally:
        psql(server, "DROP DATABASE large_table WITH (FORCE)")


if __name__ == "__main__":
    main()
