#!/usr/bin/env python3
"""Importing a CSV of ten columns, beside the sqlite3 shell's `.import`. Needs sqlite3 and GNU time.

benchmarks/files.py target/release/sqlmend [ROWS...]
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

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
    done = subprocess.run(["/usr/bin/time", "-f", "%e %M", *command], capture_output=True, text=True, check=True)
    seconds, peak = done.stderr.split()[-2:]
    return float(seconds), int(peak) * 1024 // 10**6, done.stdout


def compare(binary: str, rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sales.csv")
        right, ours, theirs = write(path, rows), [], []
        fix = [binary, "fix", "--no-model", "--format", "csv", "--db", str(path)]
        for _ in range(5 if rows <= 10**6 else 1):
            with tempfile.TemporaryDirectory() as home:
                os.environ["SQLMEND_HOME"] = home
                ours.append(measured([binary, "check", "--no-run", "--db", str(path), "SELECT id FROM sales"]))
                theirs.append(measured(["sqlite3", f"{home}/shell.sqlite", f".import --csv {path} sales"]))
                total = measured([*fix, "SELECT count(*), CAST(round(100 * sum(amount)) AS INTEGER) FROM sales"])[2]
                assert total.split()[-1] == right, total
    seconds = [statistics.median(run[0] for run in runs) for runs in (ours, theirs)]
    print(f"{rows} rows: {seconds[0]:.2f} s and {max(run[1] for run in ours)} MB; sqlite3 .import {seconds[1]:.2f} s")


if __name__ == "__main__":
    for count in sys.argv[2:] or ["1000000", "10000000"]:
        compare(sys.argv[1], int(count))
