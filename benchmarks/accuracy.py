#!/usr/bin/env python3
"""The loop beside the plain one, with a real model, on a fixed sample; and what generated data tells apart.

benchmarks/accuracy.py target/release/sqlmend CORPUS held-out|tuning [FLAGS of `sqlmend eval`]
benchmarks/accuracy.py target/release/sqlmend CORPUS counterexamples

CORPUS is a folder laid out as docs/accuracy.md describes.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

HELD_OUT = {"pets_1", "tvshow", "cre_Doc_Template_Mgt"}
SIZES = {"held-out": 150, "tuning": 84}


def lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def measure(binary: str, corpus: Path, sample: str, flags: list[str]) -> int:
    questions = [line for line in lines(corpus / "questions.jsonl") if not line.get("gold_suspect")]
    pool = [line | {"tags": line["db"]} for line in questions if (line["db"] in HELD_OUT) == (sample == "held-out")]
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as cases:
        cases.writelines(json.dumps(line) + "\n" for line in random.Random(6).sample(pool, SIZES[sample]))
        cases.flush()
        return subprocess.call([binary, "eval", cases.name, "--db", str(corpus / "databases"), *flags])


def counterexamples(binary: str, corpus: Path) -> None:
    questions = {line["id"]: line for line in lines(corpus / "questions.jsonl")}
    correct = Counter(
        (line["id"], line["sql"]) for line in lines(corpus / "predictions.jsonl") if line["label"] == "correct"
    )
    counts: Counter[str] = Counter()
    differing = []
    for db in sorted({line["db"] for line in questions.values()}):
        pairs = [
            {"id": id, "sql": questions[id]["gold"], "other": sql} for id, sql in correct if questions[id]["db"] == db
        ]
        command = [binary, "eval", "distinguish", "--batch", "-", "--db", str(corpus / "databases" / f"{db}.sqlite")]
        done = subprocess.run(
            command, input="\n".join(map(json.dumps, pairs)), capture_output=True, text=True, check=True
        )
        for pair, result in zip(pairs, map(json.loads, done.stdout.splitlines()), strict=True):
            verdict = {True: "told apart", False: "not told apart", None: "could not run"}[result.get("differ")]
            counts[verdict] += correct[pair["id"], pair["other"]]
            differing += [pair | result] if result.get("differ") else []
    print(dict(counts), "of", counts.total())
    for found in random.Random(6).sample(differing, 20):
        print(json.dumps({"question": questions[found["id"]]["question"]} | found, ensure_ascii=False))


if __name__ == "__main__":
    binary, corpus, task, *flags = sys.argv[1:]
    if task == "counterexamples":
        counterexamples(binary, Path(corpus))
    else:
        sys.exit(measure(binary, Path(corpus), task, flags))
