#!/usr/bin/env python3
"""The rules on a corpus's queries in one batch, and on ten times as many. Needs GNU time.

benchmarks/many_queries.py target/release/sqlmend CORPUS
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from accuracy import lines


def main(binary: str, corpus: Path) -> None:
    questions = {line["id"]: line for line in lines(corpus / "questions.jsonl")}
    queries: dict[str, list[str]] = {}
    for line in lines(corpus / "predictions.jsonl"):
        queries.setdefault(questions[line["id"]]["db"], []).append(line["sql"])
    db, own = max(queries.items(), key=lambda item: len(item[1]))
    check = [binary, "check", "--batch", "-", "--db", str(corpus / "databases" / f"{db}.sqlite")]
    for times in [1, 10]:
        # Each copy is other text, so that no cache of whole queries can serve it.
        batch = "".join(json.dumps({"sql": f"/* {copy} */ {sql}"}) + "\n" for copy in range(times) for sql in own)
        with tempfile.TemporaryDirectory() as home:
            os.environ["SQLMEND_HOME"] = home
            done = subprocess.run(
                ["/usr/bin/time", "-f", "%e %M", *check], input=batch, capture_output=True, text=True, check=True
            )
        seconds, peak = done.stderr.split()[-2:]
        print(f"checking {len(done.stdout.splitlines())} queries: {seconds} s and {int(peak) // 1000} MB")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
