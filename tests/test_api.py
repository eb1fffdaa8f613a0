import io
import json
import signal
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
from conftest import ENDLESS, eventually


def running(client):
    return [record["id"] for record in client.get("history").json()["records"] if record["status"] == "running"]


def test_an_answer_comes_whole_or_as_events(desk):
    client = desk.serve("--demo")
    desk.model.replies = ["SELECT count(*) FROM region"] * 2
    answer = client.post("ask", json={"question": "How many regions?", "id": 7}).json()
    assert (answer["id"], answer["rows"], answer["attempts"][1]["origin"]) == (7, [[5]], "rule")
    stream = client.post(
        "ask", json={"question": "How many regions?"}, headers={"accept": "text/event-stream", "x-request-id": "r-1"}
    )
    events = [line[7:] for line in stream.text.splitlines() if line.startswith("event: ")]
    assert (events[0], events.count("attempt"), events[-1]) == ("record", 2, "answer")
    assert client.post("fix", json={"sql": "DELETE FROM orders"}).json()["status"] == "refused"
    assert client.post("check", json={"sql": "SELECT 1"}).json()["rows"] == []
    assert [client.post("ask", json=body).status_code for body in ({}, {"question": "a", "attributes": {}}, [])] == [
        400
    ] * 3
    assert 'sqlmend_answers_total{status="answered",repaired="true"} 2' in client.get(f"{desk.url}/metrics").text
    assert client.get(f"{desk.url}/readyz").status_code == 200
    assert "r-1" in [json.loads(line).get("request_id") for line in (desk.folder / "log").read_text().splitlines()]


def test_foreign_sites_and_excess_are_turned_away(desk):
    (desk.folder / "sqlmend.toml").write_text(
        "[server]\nmax_running = 1\nrequests_per_second = 5\nmax_body_bytes = 999"
    )
    client = desk.serve("--demo")
    for headers in (
        {"host": "evil.test"},
        {"origin": "http://evil.test"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
    ):
        assert client.get("me", headers=headers).status_code == 403
    assert client.get("me", headers={"origin": desk.url}).status_code == 200
    assert [client.post("fix", content=body).status_code for body in (b" " * 1000, iter([b" " * 1000]))] == [413, 413]
    with client.stream("POST", "fix", json={"sql": ENDLESS}, headers={"accept": "text/event-stream"}):
        assert client.post("fix", json={"sql": "SELECT 1"}).status_code == 503
    assert 429 in [client.get("me").status_code for _ in range(200)]
    assert "token create" in desk.run("serve", "--demo", "--host", "0.0.0.0", "--port", "0").stderr


def test_a_connection_outlives_a_late_body_or_says_that_it_will_not(desk):
    def late():
        time.sleep(0.1)
        yield b"{}"

    client = desk.serve("--demo")
    address = client.get("me").extensions["network_stream"].get_extra_info("client_addr")
    for method, path in [
        ("GET", "me"),
        ("POST", "records/none/cancel"),
        ("POST", "nowhere"),
        ("DELETE", "uploads/a.csv"),
    ]:
        client.request(method, path, content=late())
        assert client.get("me").extensions["network_stream"].get_extra_info("client_addr") == address, path
    refused = client.post("fix", json={}, headers={"origin": "http://evil.test"})
    assert (refused.status_code, refused.headers["connection"]) == (403, "close")


def test_a_query_ends_with_its_client_its_cancellation_or_its_server(desk):
    client = desk.serve("--demo")
    with client.stream("POST", "fix", json={"sql": ENDLESS}, headers={"accept": "text/event-stream"}):
        eventually(lambda: running(client))
    eventually(lambda: not running(client))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.post, "fix", json={"sql": ENDLESS})
        eventually(lambda: running(client))
        client.post(f"records/{running(client)[0]}/cancel")
        assert waiting.result().json()["error"]["class"] == "cancelled"
        waiting = pool.submit(client.post, "fix", json={"sql": ENDLESS})
        eventually(lambda: running(client))
        delivered = client.post("fix", json={"sql": "SELECT 41 + 1"}).json()["record"]
        desk.processes[0].kill()
        assert isinstance(waiting.exception(), httpx.TransportError)
    client = desk.serve("--demo")
    eventually(lambda: not running(client))
    assert [record["status"] for record in client.get("history").json()["records"]] == [
        "answered",
        "interrupted",
        "failed",
        "failed",
    ]
    assert client.get(f"records/{delivered}").json()["answer"]["rows"] == [[42]]


def test_a_stopping_server_finishes_its_answers(desk):
    client = desk.serve("--demo")
    record = client.post("fix", json={"sql": "SELECT 1"}).json()["record"]
    desk.model.may_interpret.clear()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.post, f"records/{record}/interpretation")
        eventually(lambda: "sqlmend_running 1" in client.get(f"{desk.url}/metrics").text)
        desk.processes[0].send_signal(signal.SIGTERM)
        desk.model.may_interpret.set()
        assert waiting.result().json()["text"] == "It varies."
    assert desk.processes[0].wait(30) == 0


def test_exports_hold_no_formula_and_round_no_number(desk):
    client = desk.serve("--demo", "--max-rows", "1")
    record = client.post("fix", json={"sql": "SELECT '=1+1' AS \"=A1\", 9007199254740993 AS n FROM regions"}).json()[
        "record"
    ]
    csv = client.get(f"records/{record}/export")
    assert csv.text == "\ufeff'=A1,n\n'=1+1,9007199254740993\n" and "first-1-rows" in csv.headers["content-disposition"]
    book = zipfile.ZipFile(io.BytesIO(client.get(f"records/{record}/export?format=xlsx").content))
    assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    assert all(
        text in book.read("xl/sharedStrings.xml") for text in (b"=1+1", b"9007199254740993", b"only the first 1")
    )


def test_no_route_leads_to_another_tenant(desk):
    desk.with_tenants()
    tokens = [
        desk.token(name, "--attr", f"tenant={tenant}", "--role", role, "--source", "shop")
        for name, tenant, role in [
            ("zed", 2, "analyst"),
            ("zed", 1, "admin"),
            ("bo", 2, "analyst"),
            ("rev", 2, "reviewer"),
        ]
    ]
    stranger = desk.serve()
    owner, rival, colleague, reviewer = map(desk.client, tokens)
    desk.model.replies = ["SELECT buyer, amount FROM sales WHERE buyer = 'Zulu'"] * 2
    answer = owner.post("ask", json={"question": "Who is Zulu?"}).json()
    record = answer["record"]
    assert answer["rows"] == [["Zulu", 700]]
    example = owner.post(f"records/{record}/feedback", json={"right": True}).json()["example"]["id"]
    board = owner.post("dashboards", json={"title": "Zulu", "tiles": [{"id": "t", "sql": answer["sql"]}]}).json()["id"]
    analysis = owner.post("analyze", json={"question": "Zulu?", "plan": "1. Tell me of Zulu"}).json()["id"]
    assert reviewer.get(f"records/{record}").status_code == 404
    owner.post(f"records/{record}/handover")

    bodies = {"feedback": {"right": True}, "tiles": {"record": record}}
    for path, item in stranger.get("openapi.json").json()["paths"].items():
        target = {"records": record, "dashboards": board, "analyses": analysis, "examples": example}.get(
            path.split("/")[-1 if "{" not in path else 3], ""
        )
        for method in set(item) - {"parameters"}:
            url = desk.url + path.replace("{id}", target).replace("{part}", "t")
            if path.startswith("/api") and path not in ("/api/v1/openapi.json", "/api/v1/shared"):
                assert stranger.request(method, url).status_code == 401, path
            for client in (rival, colleague) if "{id}" in path else (rival,):
                response = client.request(
                    method,
                    url,
                    json=bodies.get(path.split("/")[-1], {}),
                    params={"row": 0} if "behind" in path else None,
                )
                assert "Zulu" not in response.text, (method, path)
                assert (
                    "{id}" not in path or response.status_code in (403, 404) or path == "/api/v1/analyses/{id}/cancel"
                ), (method, path)

    desk.model.prompts.clear()
    desk.model.replies = ["SELECT buyer FROM sales WHERE buyer = 'zulu'"] * 3
    asked = rival.post("ask", json={"question": "who is zulu?"})
    assert "Zulu" not in asked.text + "".join(desk.model.prompts)
    assert rival.post("ask", json={"question": "and them?", "after": record}).status_code == 400
    assert rival.post("fix", json={"sql": "SELECT 1", "source": "other"}).status_code == 404
    assert "cost" not in rival.get("schema").text

    assert [listed["id"] for listed in reviewer.get("reviews").json()["records"]] == [record]
    assert (
        reviewer.post(
            f"records/{record}/feedback", json={"right": False, "sql": "SELECT amount FROM sales"}
        ).status_code
        == 200
    )
    assert owner.get(f"records/{record}").json()["feedback"]["by"] == "rev"
    desk.run("token", "revoke", "bo")
    assert colleague.get("me").status_code == 401
    kept = b"".join(path.read_bytes() for path in [desk.folder / "log", *desk.folder.glob("home/history*")])
    assert all(token.encode() not in kept for token in tokens)


def test_only_a_trusted_proxy_is_believed(desk):
    desk.with_tenants()
    settings, headers = (desk.folder / "sqlmend.toml").read_text(), {"x-user": "ann", "x-tenant": "2"}
    for address, expected in (("192.0.2.1", None), ("127.0.0.1", [[700]])):
        proxy = (
            f'proxy = {{ addresses = ["{address}"], user_header = "X-User", attribute_headers.tenant = "X-Tenant" }}'
        )
        (desk.folder / "sqlmend.toml").write_text(settings + proxy)
        body = {"source": "shop", "sql": "SELECT sum(amount) FROM sales"}
        assert desk.serve().post("fix", json=body, headers=headers).json().get("rows") == expected


def test_schemathesis_finds_no_server_error(desk):
    desk.serve("--demo", "--query-timeout", "2s")
    checks = "not_a_server_error,response_schema_conformance"
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{desk.url}/api/v1/openapi.json",
        "--checks",
        checks,
        "--max-examples",
        "12",
        "--seed",
        "1",
        "--phases",
        "examples,coverage,fuzzing",
        "--suppress-health-check",
        "all",
    ]
    done = subprocess.run(command, cwd=desk.folder, check=False, capture_output=True, text=True)
    assert done.returncode == 0 and "generated" in done.stdout, done.stdout[-6000:] + done.stderr


def test_a_metric_request_is_compiled_and_a_bad_one_names_the_nearest(desk):
    client = desk.serve("--demo")
    answer = client.post("query", json={"metrics": ["revenue"], "by": ["region"], "period": "last month"}).json()
    assert (answer["basis"], answer["request"]["from"], len(answer["rows"])) == ("defined", "2026-02-01", 6)
    assert "region" in client.post("query", json={"metrics": ["revenue"], "by": ["regoin"]}).json()["message"]
    assert client.post("query", json={"metric": "revenue"}).status_code == 400 and desk.model.prompts == []
