#!/usr/bin/env python3
"""Does a cheap question stay cheap? Counts the rows that PostgreSQL and MySQL read for it, probes included.

eval "$(scripts/test-servers start)"
benchmarks/cost.py target/release/sqlmend 1000000
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

INDEXED = "SELECT id, total FROM bills WHERE customer = 77"
BY_KEYS = "ON b.id = a.customer WHERE a.id = 4001"
# Each has its source, its SQL, and the most rows that it may read.
CASES = {
    "50 rows, state <> 'void'": ("open", f"{INDEXED} AND state <> 'void'", 250_000),
    "50 rows, an unstored value": ("open", f"{INDEXED} AND state <> 'lapsed'", 250_000),
    "50 rows, another spelling": ("open", f"{INDEXED} AND note <> 'Note-3'", 250_000),
    "no match": ("open", f"{INDEXED} AND state = 'lapsed'", 250_000),
    "no such customer": ("open", "SELECT id FROM bills WHERE customer = -1", 250_000),
    "by key, under a row filter": ("tenant", "SELECT total FROM bills WHERE id = 4001", 1_000),
    "by key, through a join": ("tenant", f"SELECT b.total FROM bills a JOIN bills b {BY_KEYS}", 1_000),
    "by either of two keys": ("tenant", "SELECT total FROM bills WHERE id = 4001 OR id = 4005", 1_000),
    "by key, through a CTE": ("tenant", "WITH x AS (SELECT * FROM bills) SELECT total FROM x WHERE id = 4001", 1_000),
    "another tenant's key": ("tenant", "SELECT total FROM bills WHERE id = 4002", 1_000),
}
SETTINGS = """
sources.open.url = "{url}"
sources.tenant = {{ url = "{url}", policy.row_filters."{schema}.bills" = "tenant = :tenant" }}
"""
DIGITS = "(" + " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10)) + ")"


class Server:
    def __init__(self, is_postgres: bool) -> None:
        self.is_postgres = is_postgres
        self.name = "PostgreSQL" if is_postgres else "MySQL"
        self.port = os.environ["SQLMEND_TEST_POSTGRES_PORT" if is_postgres else "SQLMEND_TEST_MYSQL_PORT"]
        self.url = f"{'postgres://postgres' if is_postgres else 'mysql://root'}@127.0.0.1:{self.port}/cost"

    def run(self, sql: str, database: str = "cost") -> str:
        psql = ["psql", "-qAt", "-h", "127.0.0.1", "-p", self.port, "-U", "postgres", database, "-c", sql]
        mysql = ["mariadb", "-N", "-h", "127.0.0.1", "-P", self.port, "-u", "root", database, "-e", sql]
        return subprocess.run(psql if self.is_postgres else mysql, check=True, capture_output=True, text=True).stdout

    def fill(self, rows: int) -> None:
        always_there = "postgres" if self.is_postgres else "mysql"
        self.run("DROP DATABASE IF EXISTS cost", always_there)
        self.run("CREATE DATABASE cost", always_there)
        places = range(len(str(rows - 1)))
        number = " + ".join(f"p{place}.d * {10**place}" for place in places)
        tables = ", ".join(f"{DIGITS} p{place}" for place in places)
        self.run(f"""
            CREATE TABLE bills AS SELECT n AS id, n % 4 AS tenant, n % {rows // 50} AS customer, n % 997 AS total,
              CASE WHEN n % 101 = 0 THEN 'void' ELSE 'paid' END AS state, CONCAT('note-', n % 7) AS note
            FROM (SELECT {number} AS n FROM {tables}) numbers WHERE n < {rows};
            ALTER TABLE bills ADD PRIMARY KEY (id);
            CREATE INDEX by_customer ON bills (customer);
            CREATE INDEX by_tenant ON bills (tenant)""")
        self.run("VACUUM ANALYZE bills" if self.is_postgres else "ANALYZE TABLE bills")

    def rows_read(self) -> int:
        # A session's figures are counted a moment after it ends.
        time.sleep(1.5)
        postgres = """SELECT (SELECT SUM(seq_tup_read) FROM pg_stat_user_tables)
            + (SELECT SUM(idx_tup_read) FROM pg_stat_user_indexes)"""
        mysql = """SELECT COALESCE(SUM(count_read), 0) FROM performance_schema.table_io_waits_summary_by_table
            WHERE object_schema = 'cost'"""
        return int(self.run(postgres if self.is_postgres else mysql))


def sqlmend(binary: str, folder: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [binary, *arguments, "--format", "json"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | {"SQLMEND_HOME": folder}, capture_output=True, text=True, check=False
    )


def chained_ctes(binary: str, folder: str) -> bool:
    steps = [f"c{step} AS (SELECT v * v + v AS v FROM c{step - 1})" for step in range(1, 19)]
    sql = f"WITH c0 AS (SELECT id AS v FROM orders), {', '.join(steps)} SELECT v FROM c18"
    started = time.monotonic()
    answer = json.loads(sqlmend(binary, folder, "check", "--demo", sql).stdout)
    seconds = time.monotonic() - started
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"19 chained CTEs: {answer['status']} in {seconds:.2f} s and {megabytes:.0f} MB")
    return seconds < 3 and megabytes < 400


def main() -> int:
    binary = str(Path(sys.argv[1]).resolve())
    rows = int(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        is_met = chained_ctes(binary, folder)
        for server in [Server(is_postgres=True), Server(is_postgres=False)]:
            server.fill(rows)
            schema = "public" if server.is_postgres else "cost"
            Path(folder, "sqlmend.toml").write_text(SETTINGS.format(url=server.url, schema=schema))
            before = server.rows_read()
            for label, (source, sql, most) in CASES.items():
                done = sqlmend(binary, folder, "fix", "--no-model", "--db", source, "--attr", "tenant=1", sql)
                answer = json.loads(done.stdout)
                after = server.rows_read()
                rules = [finding["rule"] for finding in answer["findings"]]
                print(f"{server.name}, {rows:,} rows, {label}: read {after - before:,}, {answer['status']} {rules}")
                is_met = is_met and answer["status"] == "answered" and after - before <= most
                before = after
            server.run("DROP TABLE bills")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
