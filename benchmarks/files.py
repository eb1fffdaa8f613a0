#!/usr/bin/env python3
"""An aggregate over a CSV of ten columns, the first time and again, beside DuckDB's command line. Needs it and GNU time.

benchmarks/files.py target/release/sqlmend [ROWS...]
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AGGREGATE = "SELECT region, count(*), CAST(round(100 * sum(amount)) AS BIGINT) FROM {} GROUP BY region"
REGIONS = ["North", "South", "East", "West", "华东"]


def write(path: Path, rows: int) -> str:
    """Gives the right answer: the number of rows, and their amounts in cents."""
    chance, cents = random.Random(9), 0
    with path.open("w") as file:
        file.write("id,day,region,code,customer,quantity,amount,rate,status,note\n")
        for row in range(rows):
            n = chance.getrandbits(48)
            cents += n % 999_983
            file.write(
                f"{row},2026-{n % 12 + 1:02}-{n % 28 + 1:02},{REGIONS[n % 5]},{n % 99_991:06},Customer {n % 50_021},{n % 47},"
                f'{n % 999_983 // 100}.{n % 999_983 % 100:02},0.{n % 997:03},{"paid" if n % 7 else "open"},"Box {n % 89}, shelf {n % 13}"\n'
            )
    return f"{rows},{cents}"


def measured(command: list[str]) -> tuple[float, int, str]:
    started = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) * 1024 // 10**6, done.stdout


def compare(binary: str, rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sales.csv")
        right = write(path, rows)
        ours = [binary, "fix", "--no-model", "--format", "csv", "--db", str(path), AGGREGATE.format("sales")]
        theirs = ["duckdb", "-csv", "-c", AGGREGATE.format(f"'{path}'")]
        runs: dict[str, list[tuple[float, int, str]]] = {"first": [], "later": [], "DuckDB": []}
        for _ in range(5 if rows <= 10**6 else 1):
            with tempfile.TemporaryDirectory() as home:
                os.environ["SQLMEND_HOME"] = home
                for name, command in [("first", ours), ("later", ours), ("DuckDB", theirs)]:
                    runs[name].append(measured(command))
                    totals = [line.split(",")[1:] for line in runs[name][-1][2].splitlines()[1:]]
                    assert ",".join(str(sum(map(int, column))) for column in zip(*totals)) == right, totals
    seconds = {name: statistics.median(run[0] for run in done) for name, done in runs.items()}
    for name, done in runs.items():
        ratio = seconds[name] / seconds["DuckDB"]
        print(f"{rows} rows, {name}: {seconds[name]:.2f} s, {ratio:.2f} of DuckDB's, {max(run[1] for run in done)} MB")


if __name__ == "__main__":
    for count in sys.argv[2:] or ["1000000", "10000000"]:
        compare(sys.argv[1], int(count))
