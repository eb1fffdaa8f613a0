#!/usr/bin/env python3
"""Scores the guard and the rules, with no model, on published model queries. docs/accuracy.md describes the corpus.

benchmarks/rules.py target/release/sqlmend CORPUS [--engine postgresql|mysql] [--only DB,DB | --without DB,DB]

The server engines need `scripts/test-servers start`, their command-line clients, and psycopg2 or pymysql.
"""

import argparse
import csv
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def read_lines(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def is_doubted(answer: Record) -> bool:
    return answer["status"] != "answered" or any(finding["severity"] != "note" for finding in answer["findings"])


def percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.2f}" if whole else "-"


class Bench:
    def __init__(self, binary: str, corpus: Path, engine: str) -> None:
        self.binary, self.corpus, self.engine = binary, corpus, engine
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(corpus))
        self.labeller = importlib.import_module("label_corpus")
        self.counts: Counter[Any] = Counter()
        self.by_rule: dict[str, Counter[str]] = defaultdict(Counter)

    def load(self, name: str, script: Path) -> tuple[str, Any]:
        """Gives the database's address for sqlmend, and the corpus's own connection to it."""
        if self.engine == "sqlite":
            return str(script), self.labeller.Sqlite(script, 5)
        if self.engine == "postgresql":
            port = os.environ["SQLMEND_TEST_POSTGRES_PORT"]
            url, user, connect = f"postgres://postgres@127.0.0.1:{port}", "postgres", self.labeller.Postgresql
            client = ["psql", "-q", url]
            start = f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name};\n\\c {name}\n"
        else:
            port = os.environ["SQLMEND_TEST_MYSQL_PORT"]
            url, user, connect = f"mysql://root@127.0.0.1:{port}", "root", self.labeller.Mysql
            client = [
                "mariadb",
                "--no-defaults",
                "-h127.0.0.1",
                f"-P{port}",
                "-uroot",
                "--default-character-set=utf8mb4",
            ]
            start = f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}; USE {name};\n"
        subprocess.run(client, input=start.encode() + script.read_bytes(), capture_output=True, check=True)
        return f"{url}/{name}", connect(name, {"host": "127.0.0.1", "port": int(port), "user": user}, 5)

    def batch(self, verb: str, address: str, lines: list[Record]) -> list[Record]:
        with tempfile.TemporaryDirectory() as home:
            done = subprocess.run(
                [self.binary, *verb.split(), "--db", address, "--batch", "-"],
                input="".join(json.dumps(line) + "\n" for line in lines).encode(),
                env={**os.environ, "SQLMEND_HOME": home},
                stdout=subprocess.PIPE,
                check=True,
            )
        return [json.loads(line) for line in done.stdout.splitlines()]

    def check_gold(self, address: str, golds: list[str]) -> None:
        """Under any row filter, a name that the resolver cannot bind is a refusal. So this tests it and the guard."""
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
            config.write(f"sources.gold = {{ url = '{address}', policy.row_filters = {{ '*' = '1 = 1' }} }}")
            config.flush()
            answers = self.batch(f"check --no-run --config {config.name}", "gold", [{"sql": sql} for sql in golds])
        for sql, answer in zip(golds, answers, strict=True):
            # An error that the engine itself raised has a code, and is not ours.
            is_ours = answer["status"] != "answered" and not answer["error"]["code"]
            self.counts["gold"] += 1
            self.counts["gold rejected by us"] += is_ours
            if is_ours:
                print(f"rejected: {sql}\n  {answer['message']}", file=sys.stderr)

    def score(self, name: str, questions: dict[str, Record], predictions: list[Record]) -> None:
        suffix = "sqlite" if self.engine == "sqlite" else f"{self.engine}.sql"
        address, database = self.load(name, self.corpus / "databases" / f"{name}.{suffix}")
        field = "gold" if self.engine == "sqlite" else f"gold_{self.engine}"
        self.check_gold(address, [question[field] for question in questions.values() if field in question])
        predictions = [p for p in predictions if p["id"] in questions and not questions[p["id"]].get("gold_suspect")]
        lines = [{**questions[prediction["id"]], "sql": prediction["sql"]} for prediction in predictions]
        checks, fixes = self.batch("check", address, lines), self.batch("fix --no-model", address, lines)
        for prediction, line, check, fix in zip(predictions, lines, checks, fixes, strict=True):
            before = after = prediction["label"]
            if fix["status"] != "answered":
                after = "error"
            elif fix["sql"] != line["sql"]:
                after = self.labeller.judge(database, fix["sql"], line[field], database.run(line[field]))["label"]
            self.counts.update([before, (before, after)])
            self.counts[before, "flagged"] += is_doubted(check)
            self.counts[before, "refused"] += check["status"] == "refused"
            self.counts[before, "clean"] += not is_doubted(fix)
            self.counts[before, "clean and right"] += not is_doubted(fix) and after == "correct"
            self.counts["silenced"] += before == after == "wrong" and is_doubted(check) and not is_doubted(fix)
            for rule in {finding["rule"] for finding in check["findings"] if finding["severity"] == "warning"}:
                self.by_rule[rule][before] += 1

    def check_defog(self) -> None:
        """Its databases are PostgreSQL's. In the other dialects only the guard is asked, on any schema."""
        dialect = {"postgresql": "postgres"}.get(self.engine, self.engine)
        golds: dict[str, list[str]] = defaultdict(list)
        for path in self.corpus.glob(f"defog/*_{dialect}.csv"):
            with path.open(encoding="utf-8", newline="") as rows:
                for row in csv.DictReader(rows):
                    columns = [*re.findall(r"\{([^{}]+)\}", row["query"]), "1"][0]
                    queries = re.sub(r"\{([^{}]+)\}", r"\1", row["query"]).replace("{}", columns).split(";")
                    golds[row["db_name"]] += [sql for sql in queries if sql.strip()]
        for name, queries in golds.items():
            script = self.corpus / "defog" / "databases" / f"{name}.sql"
            if self.engine == "postgresql" and script.exists():
                self.check_gold(self.load(name, script)[0], queries)
            else:
                other = "sqlite" if self.engine == "sqlite" else f"{self.engine}.sql"
                self.check_gold(
                    self.load("student_club", self.corpus / "databases" / f"student_club.{other}")[0], queries
                )

    def report(self) -> None:
        n = self.counts
        for rule, hits in sorted(self.by_rule.items()):
            wrong, right = hits["wrong"], hits["correct"]
            print(f"| {rule} | {wrong} | {right} | {percent(wrong, wrong + right)} |")
        flagged, false_alarms = n["wrong", "flagged"], n["correct", "flagged"]
        for figure, part, whole in [
            ("errors_made_right", n["error", "correct"], n["error"]),
            ("clean_repairs_right", n["error", "clean and right"], n["error", "clean"]),
            ("clean_share", n["error", "clean"], n["error"] - n["error", "error"]),
            ("wrong_made_right", n["wrong", "correct"], n["wrong"]),
            ("wrong_silenced", n["silenced"], n["wrong"]),
            ("right_broken", n["correct"] - n["correct", "correct"], n["correct"]),
            ("wrong_flagged", flagged, n["wrong"]),
            ("flag_precision", flagged, flagged + false_alarms),
            ("right_flagged", false_alarms, n["correct"]),
            ("right_refused", n["correct", "refused"], n["correct"]),
            ("gold_rejected", n["gold rejected by us"], n["gold"]),
        ]:
            print(f"{figure:20}{percent(part, whole):>7}  ({part} of {whole})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--engine", choices=["sqlite", "postgresql", "mysql"], default="sqlite")
    parser.add_argument("--only", default="")
    parser.add_argument("--without", default="")
    arguments = parser.parse_args()
    bench = Bench(arguments.binary, arguments.corpus.resolve(), arguments.engine)
    suffix = "" if arguments.engine == "sqlite" else f"_{arguments.engine}"
    predictions = read_lines(bench.corpus / f"predictions{suffix}.jsonl")
    by_database: dict[str, dict[str, Record]] = defaultdict(dict)
    for question in read_lines(bench.corpus / "questions.jsonl"):
        if f"gold{suffix}" in question:
            by_database[question["db"]][question["id"]] = question
    for name, questions in by_database.items():
        if name not in arguments.without.split(",") and name in (arguments.only or name).split(","):
            bench.score(name, questions, predictions)
    if not arguments.only:
        bench.check_defog()
    bench.report()


if __name__ == "__main__":
    main()
