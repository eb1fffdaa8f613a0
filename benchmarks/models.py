#!/usr/bin/env python3
"""Checking 500 model files with --no-run, beside SQLFluff's lint of them on every core.

benchmarks/models.py target/release/sqlmend PATH/TO/sqlfluff
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES = 500
MODEL = """with orders_of_period as (
    select
        id,
        customer_id,
        total_cents
    from orders
    where status = 'P' and id > {number}
),

items as (
    select
        order_id,
        sum(quantity) as units
    from order_items
    group by order_id
)

select
    customers.{column},
    count(*) as orders_{number},
    sum(items.units) as units,
    sum(orders_of_period.total_cents) / 100.0 as revenue
from orders_of_period
inner join customers on orders_of_period.customer_id = customers.id
left join items on orders_of_period.id = items.order_id
group by customers.{column}
"""


def timed(command: list[str]) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return time.perf_counter() - started, done.stdout


def compare(binary: str, sqlfluff: str) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        os.environ["SQLMEND_HOME"] = home
        for number in range(FILES):
            column = ["segment", "name", "region_id"][number % 3]
            Path(folder, f"model_{number}.sql").write_text(MODEL.format(number=number, column=column))
        subprocess.run([binary, "check", "--demo", "SELECT 1"], capture_output=True, check=True)
        ours, printed = timed([binary, "check", "--demo", "--no-run", folder])
        assert printed.count("ok: ") == FILES, printed[:2000]
        theirs, printed = timed([sqlfluff, "lint", "--dialect", "sqlite", "--processes", "0", folder])
        assert "All Finished" in printed and "PRS" not in printed, printed[:2000]
    print(f"{FILES} files: {ours:.2f} s; SQLFluff {theirs:.1f} s, which is {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    compare(sys.argv[1], sys.argv[2])
