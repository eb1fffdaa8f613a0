#!/usr/bin/env python3
"""Recall among 1,000 tables, and the index's cost at 500 and 5,000. Needs GNU time.

benchmarks/retrieval.py target/release/sqlmend CORPUS recall [FLAGS, such as --embeddings embedded]
benchmarks/retrieval.py target/release/sqlmend CORPUS scale [TABLES...]

CORPUS is a folder laid out as docs/accuracy.md describes.
"""

import contextlib
import csv
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from padding import CHINESE, pad

BUDGET = 20_000
Json = dict[str, Any]


def tables(database: sqlite3.Connection, schema: str = "main") -> list[tuple[str, str]]:
    sql = f"SELECT name, sql FROM {schema}.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return list(database.execute(sql))


def merge(database: sqlite3.Connection, corpus: Path) -> dict[str, set[str]]:
    """Copies every database in. Gives each one's tables; a name that is taken is left out."""
    owned: dict[str, set[str]] = {}
    for path in sorted([*corpus.glob("databases/*.sqlite"), *corpus.glob("defog/databases/*.sql")]):
        before = {name.lower() for name, _ in tables(database)}
        if path.suffix == ".sqlite":
            database.execute("ATTACH ? AS source", [f"file:{path}?mode=ro"])
            for name, definition in tables(database, "source"):
                if name.lower() not in before:
                    database.execute(definition)
                    database.execute(f'INSERT INTO main."{name}" SELECT * FROM source."{name}"')
            database.commit()
            database.execute("DETACH source")
        else:
            # These are PostgreSQL scripts, of which SQLite runs the tables and most of the rows.
            for statement in re.split(r";\s*\n", path.read_text().replace("public.", "")):
                with contextlib.suppress(sqlite3.Error):
                    database.execute(re.sub(r"::\w+", "", statement))
            database.commit()
        owned[path.stem] = {name.lower() for name, _ in tables(database)} - before
    return owned


def questions(corpus: Path, owned: dict[str, set[str]]) -> dict[str, list[Json]]:
    def case(db: str, question: str, evidence: str, gold: str) -> Json:
        named = re.findall(r"(?:from|join|,)\s+[`\"]?(\w+)(?![\w.])", gold.lower())
        joined = re.findall(r"(?:from|join)\s+[`\"]?(\w+)", gold.lower())
        everywhere = set().union(*owned.values())
        is_lost = any(name in everywhere and name not in owned[db] for name in joined)
        return {"question": question, "evidence": evidence, "gold": [] if is_lost else sorted(set(named) & owned[db])}

    lines = [json.loads(line) for line in (corpus / "questions.jsonl").read_text().splitlines()]
    rows = [row for path in sorted(corpus.glob("defog/*_sqlite.csv")) for row in csv.DictReader(path.open())]
    sets = {
        "Spider and BIRD": [case(q["db"], q["question"], q.get("evidence", ""), q["gold"]) for q in lines],
        "defog": [case(q["db_name"], q["question"], q.get("instructions", ""), q["query"].split(";")[0]) for q in rows],
    }
    return {name: [case for case in cases if case["gold"]] for name, cases in sets.items()}


def recall(binary: str, corpus: Path, path: Path, flags: list[str]) -> None:
    with sqlite3.connect(path, uri=True) as database:
        sets = questions(corpus, merge(database, corpus))
        about = pad(database, 1_000, 20)
    sets["Chinese, on the padding"] = [{"question": text, "gold": gold.split()} for text, gold in CHINESE.items()]
    for name, cases in sets.items():
        command = [binary, "context", "--db", str(path), "--batch", "-", *flags]
        done = subprocess.run(
            command, input="\n".join(map(json.dumps, cases)), capture_output=True, text=True, check=True
        )
        contexts = [json.loads(line) for line in done.stdout.splitlines()]
        whole = 0
        for case, context in zip(cases, contexts, strict=True):
            # The padding has several editions of each table, and any of them will do for a question about it.
            shown = {
                about.get(table, "") if name.startswith("Chinese") else table.lower() for table in context["tables"]
            }
            missing = set(case["gold"]) - shown
            whole += not missing and len(context["prompt"]) <= BUDGET
            if missing and os.environ.get("SHOW_MISSES"):
                print(f"  {case['question']} lacks {sorted(missing)}; first {context['tables'][:4]}")
        longest = max(len(context["prompt"]) for context in contexts)
        print(
            f"{name}: every table for {whole} of {len(cases)}, {100 * whole / len(cases):.1f}%; longest prompt {longest}"
        )


def scale(binary: str, corpus: Path, path: Path, total: int) -> None:
    with sqlite3.connect(path, uri=True) as database:
        cases = questions(corpus, merge(database, corpus))["Spider and BIRD"]
        pad(database, total, 185)
    timed = ["/usr/bin/time", "-f", "%e %M", binary, "--db", str(path), "--format", "json"]
    built = subprocess.run([*timed, "index"], capture_output=True, text=True, check=True)
    seconds, peak = built.stderr.split()[-2:]
    again = subprocess.run([*timed, "context", "first"], capture_output=True, text=True, check=True)
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*timed, "context", "--batch", "-"], stdin=pipe, stdout=pipe, stderr=pipe, text=True
    ) as child:
        assert child.stdin and child.stdout
        times = []
        for case in [cases[0], *cases]:
            started = time.perf_counter()
            print(json.dumps(case), file=child.stdin, flush=True)
            reply = child.stdout.readline()
            times.append(1_000 * (time.perf_counter() - started))
            assert json.loads(reply)["tables"]
        serving_peak = child.communicate()[1].split()[-1]
    times = sorted(times[1:])
    print(
        f"{total} tables, {json.loads(built.stdout)['values']} values: first index {seconds} s and {int(peak) // 1000} MB; "
        f"a new process {again.stderr.split()[-2]} s; retrieval median {times[len(times) // 2]:.1f} ms, "
        f"95th percentile {times[len(times) * 95 // 100]:.1f} ms, {int(serving_peak) // 1000} MB"
    )


def main() -> None:
    binary, corpus, task, *flags = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("SQLMEND_HOME", folder)
        if task == "recall":
            recall(binary, Path(corpus).resolve(), Path(folder, "merged.sqlite"), flags)
        else:
            for total in map(int, flags or ["500", "5000"]):
                scale(binary, Path(corpus).resolve(), Path(folder, f"{total}.sqlite"), total)


if __name__ == "__main__":
    main()
