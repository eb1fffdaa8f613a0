"""A Trino coordinator with a worker. scripts/test-cluster runs this."""

import base64
import hmac
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from conftest import ROOT, eventually

SERVERS = Path(os.environ["SQLMEND_TEST_SERVERS"])
ADDRESS = f"127.0.0.1:{os.environ['SQLMEND_TEST_TRINO_PORT']}"
ANALYTIC = [sql.strip() for sql in (ROOT / "tests/tpch.sql").read_text().split(";\n") if sql.strip()]
SLOW = "SELECT count(*) FROM tpch.sf100.lineitem WHERE comment LIKE '%never there%'"


def run(desk, *arguments, url=f"trino://tester@{ADDRESS}/tpch/tiny?catalogs=tpch"):
    done = desk.run(*arguments, "--db", url, "--format", "json")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def warnings(answer):
    return [finding["rule"] for finding in answer["findings"] if finding["severity"] != "note"]


def active_tasks():
    queries = httpx.get(f"http://{ADDRESS}/v1/query?state=RUNNING", headers={"x-trino-user": "tester"}, trust_env=False)
    return [
        query for query in queries.json() if query["query"].startswith(SLOW) and query["queryStats"]["runningDrivers"]
    ]


def active_nodes():
    sql = "SELECT node_id FROM system.runtime.nodes WHERE state = 'active'"
    with httpx.Client(headers={"x-trino-user": "tester"}, timeout=30, trust_env=False) as client:
        pages = [client.post(f"http://{ADDRESS}/v1/statement", content=sql).json()]
        while "nextUri" in pages[-1]:
            pages.append(client.get(pages[-1]["nextUri"]).json())
    return sum(len(page.get("data", [])) for page in pages)


@pytest.mark.parametrize("sql", ANALYTIC, ids=range(len(ANALYTIC)))
def test_an_analytic_query_passes_with_no_warning(desk, sql):
    answer = run(desk, "fix", "--no-model", sql)
    assert (answer["status"], warnings(answer), answer["unchecked"], len(answer["attempts"])) == ("answered", [], [], 1)
    assert answer["rows"]


def test_a_planted_fan_out_is_caught_and_mended(desk):
    planted = "SELECT CAST(sum(o.totalprice) AS bigint) FROM orders o JOIN lineitem l ON l.orderkey = o.orderkey"
    assert warnings(run(desk, "check", planted)) == ["fan-out"]
    right = run(desk, "fix", "--no-model", "SELECT CAST(sum(totalprice) AS bigint) FROM orders")
    assert run(desk, "fix", "--no-model", planted)["rows"] == right["rows"]


def test_other_dialects_and_misspelt_values_are_mended_by_rule(desk):
    sql = "SELECT count(*) FROM `orders` WHERE orderdate >= '1998-08-01' AND IFNULL(totalprice, 0) > 0 AND orderpriority = '1-urgent'"
    right = "SELECT count(*) FROM orders WHERE orderdate >= DATE '1998-08-01' AND orderpriority = '1-URGENT'"
    assert run(desk, "fix", "--no-model", sql)["rows"] == run(desk, "fix", "--no-model", right)["rows"] != [[0]]


def test_values_are_exact(desk):
    sql = "SELECT DECIMAL '12345678901234567890.123456789', 9007199254740993, TIMESTAMP '2026-01-02 03:04:05.123456'"
    exact = ["12345678901234567890.123456789", "9007199254740993", "2026-01-02 03:04:05.123456"]
    assert run(desk, "fix", "--no-model", sql)["rows"] == [exact]


def test_the_cost_gate_and_the_guard_stop_a_query_before_it_runs(desk):
    costly = run(desk, "fix", "SELECT sum(quantity) FROM tpch.sf1.lineitem", "--max-cost", "1e6")
    assert costly["error"]["class"] == "cost" and costly["estimate"]["cost"] > 5e6
    assert len(run(desk, "fix", "SELECT quantity FROM tpch.sf1.lineitem LIMIT 3", "--max-cost", "1e6")["rows"]) == 3
    passed_through = "SELECT * FROM TABLE(backed.system.query(query => 'SELECT 1'))"
    assert run(desk, "fix", passed_through)["status"] == "refused"
    assert desk.model.prompts == []


def test_a_password_and_a_token_work_over_verified_tls(desk):
    def encoded(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    key = base64.b64decode((SERVERS / "trino/token.key").read_text())
    claims = encoded(b'{"alg":"HS256"}') + "." + encoded(b'{"sub":"ann"}')
    token = f"{claims}.{encoded(hmac.digest(key, claims.encode(), 'sha256'))}"
    place = f"localhost:{os.environ['SQLMEND_TEST_TRINO_TLS_PORT']}/tpch/tiny?catalogs=&sslmode=verify-full"
    trusted = f"{place}&sslrootcert={SERVERS}/ca.pem"
    for url in [f"trino://ann:secret@{trusted}", f"trino://ann@{trusted}&token={token}"]:
        assert run(desk, "fix", "SELECT count(*) FROM nation", url=url)["rows"] == [[25]]
    for url, cause in [(f"trino://ann:mistaken@{trusted}", "401"), (f"trino://ann:secret@{place}", "certificate")]:
        refused = desk.run("fix", "SELECT 1", "--db", url)
        assert cause in refused.stderr and "mistaken" not in refused.stderr
    assert token not in desk.run("history", "export").stdout


def test_a_time_limit_stops_the_query_on_the_cluster(desk):
    assert run(desk, "fix", SLOW, "--query-timeout", "3s")["error"]["class"] == "timeout"
    eventually(lambda: not active_tasks())


# This cluster gives up on a worker after ten seconds.
@pytest.mark.parametrize("limit", ["40s", "9s"], ids=["Trino notices first", "the time limit passes first"])
def test_a_worker_killed_in_mid_query_gives_a_clear_outcome_and_no_model_call(desk, limit):
    subprocess.run([ROOT / "scripts/test-cluster", "start"], check=True)
    eventually(lambda: active_nodes() == 2)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, desk, "fix", SLOW, "--query-timeout", limit)
        eventually(active_tasks)
        time.sleep(1)  # The coordinator hands out the first splits one node after another.
        os.kill(int((SERVERS / "trino/worker/data/var/run/launcher.pid").read_text()), signal.SIGKILL)
        answer = running.result()
    assert (answer["status"], answer["error"]["class"]) == ("failed", "connection"), answer
    assert "worker" in answer["message"] and desk.model.prompts == []
