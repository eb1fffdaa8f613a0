#!/usr/bin/env python3
"""Compare sqlmend with MetricFlow on a dbt project: the rows of each request, and the time to compile it.

    metrics.py PATH/TO/sqlmend URL FOLDER [--rows-only]

The folder holds semantic_manifest.json, and queries.jsonl with a request and its expected `rows` on each line. The
project's tables must be in the PostgreSQL database at URL. Timing needs MetricFlow in this Python, and cargo.
"""

import argparse
import importlib
import json
import logging
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from typing import Any

Json = dict[str, Any]
REQUEST_KEYS = ("metrics", "by", "grain", "where", "from", "to")
NUMBER_TYPES = ("integer", "decimal", "float")


def comparable(rows: list[list[Any]], types: list[str], metric_count: int) -> Counter[tuple[Any, ...]]:
    """Without the groups whose metrics are all NULL or 0, which either tool may leave out."""

    def cell(value: Any, kind: str) -> Any:
        return float(f"{float(value):.8g}") if value is not None and kind in NUMBER_TYPES else value

    cells = [tuple(cell(value, kind) for value, kind in zip(row, types, strict=True)) for row in rows]
    return Counter(row for row in cells if any(row[-metric_count:]))


def judge(case: Json, answer: Json) -> str:
    if answer["status"] != "answered":
        return "refused"
    types = [column["type"] for column in answer["columns"]]
    ours, theirs = (comparable(rows, types, len(case["metrics"])) for rows in (answer["rows"], case["rows"]))
    return "same rows" if ours == theirs else "other rows"


def metricflow_microseconds(manifest: str, cases: list[Json]) -> float:
    def load(path: str) -> Any:
        module, name = path.rsplit(".", 1)
        return getattr(importlib.import_module(module), name)

    logging.disable(logging.CRITICAL)
    parse = load("metricflow_semantics.model.dbt_manifest_parser.parse_manifest_from_dbt_generated_manifest")
    lookup = load("metricflow_semantics.model.semantic_manifest_lookup.SemanticManifestLookup")(parse(manifest))
    client = SimpleNamespace(
        sql_engine_type=load("metricflow.protocols.sql_client.SqlEngine").POSTGRES,
        sql_plan_renderer=load("metricflow.sql.render.postgres.PostgresSQLSqlPlanRenderer")(),
    )
    engine = load("metricflow.engine.metricflow_engine.MetricFlowEngine")(lookup, client)
    create = load("metricflow.engine.metricflow_engine.MetricFlowQueryRequest").create

    def condition(test: Json) -> str:
        constant = json.dumps(test["value"]).replace("'", "''").replace('"', "'")
        return f"{{{{ Dimension('{test['field']}') }}}} {test['op']} {constant}"

    times = []
    for case in cases:
        request = create(
            metric_names=case["metrics"],
            group_by_names=([f"metric_time__{case['grain']}"] if case["grain"] else []) + case["by"],
            where_constraints=[condition(test) for test in case["where"]],
            time_constraint_start=case["from"] and datetime.fromisoformat(case["from"]),
            time_constraint_end=case["to"] and datetime.fromisoformat(case["to"]) - timedelta(days=1),
        )
        # Its first try fills caches, so the second is timed.
        engine.explain(request)
        started = time.perf_counter()
        engine.explain(request)
        times.append(1e6 * (time.perf_counter() - started))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("url")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows-only", action="store_true")
    arguments = parser.parse_args()
    manifest = arguments.folder.resolve() / "semantic_manifest.json"
    cases = [json.loads(line) for line in (arguments.folder / "queries.jsonl").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as home:
        requests = Path(home, "requests.jsonl")
        requests.write_text("".join(json.dumps({key: case[key] for key in REQUEST_KEYS}) + "\n" for case in cases))

        def sqlmend(*words: str) -> str:
            environment = {**os.environ, "SQLMEND_HOME": home}
            command = [str(arguments.binary.resolve()), *words]
            return subprocess.run(command, cwd=home, env=environment, check=True, capture_output=True, text=True).stdout

        sqlmend("init", "--db", arguments.url, "--dbt", str(manifest))
        answers = sqlmend("query", "--batch", str(requests), "--max-rows", "100000").splitlines()
        outcomes: Counter[str] = Counter()
        for case, answer in zip(cases, answers, strict=True):
            is_suspect = case.get("note", "").startswith("suspect")
            outcomes[judge(case, json.loads(answer)) + (", where MetricFlow's are suspect" if is_suspect else "")] += 1
        print(json.dumps(outcomes))
        if arguments.rows_only:
            return
        bench = [
            "cargo",
            "bench",
            "--quiet",
            "--bench",
            "compile",
            "--",
            arguments.url,
            f"{home}/semantic.yaml",
            str(requests),
        ]
        ours = float(subprocess.run(bench, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE).stdout)
    theirs = metricflow_microseconds(manifest.read_text(), cases)
    print(f"compiling a request: sqlmend {ours:.0f} µs, MetricFlow {theirs:.0f} µs, 1/{theirs / ours:.0f} of its time")


if __name__ == "__main__":
    main()
