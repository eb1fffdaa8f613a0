"""Two servers that share a PostgreSQL store."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conftest import ENDLESS, eventually, psql

COUNT = "SELECT count(*) FROM regions"


@pytest.fixture
def pair(desk, postgres):
    desk.environment["SQLMEND_STORE"] = postgres
    return desk.serve_two("--demo")


def latest(api):
    return next(iter(api.get("history").json()["records"]), {})


def test_one_approves_repairs_and_shows_what_the_other_began(desk, pair):
    first, second = pair
    record = first.post("fix", json={"sql": COUNT, "confirm": True}).json()["record"]
    assert second.post(f"records/{record}/approve").json()["rows"] == [[5]]
    assert first.get(f"records/{record}").json()["answer"]["rows"] == [[5]]
    desk.model.replies = [f"SELECT count(*) FROM nowhere{number}" for number in range(3)] + [COUNT]
    failed = first.post("ask", json={"question": "How many?"}).json()
    assert failed["status"] == "failed"
    assert second.post(f"records/{failed['record']}/repair").json()["rows"] == [[5]]
    second.post(f"records/{failed['record']}/feedback", json={"right": True}).raise_for_status()
    eventually(lambda: first.post("ask", json={"question": "How many?"}).json()["example"])


def test_one_sees_running_and_cancels_what_the_other_runs(pair):
    first, second = pair
    with ThreadPoolExecutor() as pool:
        running = pool.submit(first.post, "fix", json={"sql": ENDLESS})
        eventually(lambda: latest(second).get("status") == "running")
        record = latest(second)["id"]
        assert second.post(f"records/{record}/repair").status_code == 409
        assert second.post(f"records/{record}/cancel").json() == {"was_running": True}
        assert running.result().json()["error"]["class"] == "cancelled"
    assert latest(second)["status"] == "failed"


def test_a_revoked_token_stops_everywhere(desk, pair):
    headers = {"authorization": f"Bearer {desk.token('ann')}"}
    assert [api.get("me", headers=headers).status_code for api in pair] == [200, 200]
    desk.run("token", "revoke", "ann")
    assert [api.get("me", headers=headers).status_code for api in pair] == [401, 401]


def test_an_upload_to_one_is_a_source_on_both(pair):
    rows = b"".join(b"%d,a line of some length\n" % number for number in range(1, 150_001))
    source = pair[0].put("uploads/big.csv", content=b"n,text\n" + rows).json()["source"]
    answer = pair[1].post("fix", json={"source": source, "sql": "SELECT sum(n) FROM big"}).json()
    assert answer["rows"] == [[150_000 * 150_001 // 2]]


def test_a_copied_store_serves_its_history_and_refreshes_a_dashboard_once(desk, postgres):
    # Two copies of a file may differ, so only servers that read the same one share a result.
    with closing(sqlite3.connect(desk.folder / "shop.db")) as shop:
        shop.executescript("CREATE TABLE regions (id); INSERT INTO regions VALUES (1), (2), (3), (4), (5)")
    token, alone = desk.token("ann"), desk.serve("--db", "shop.db")
    record = alone.post("fix", json={"sql": COUNT}).json()["record"]
    dashboard = alone.post("dashboards", json={"title": "T", "refresh_minutes": 5, "tiles": [{"sql": COUNT}]}).json()
    desk.processes[0].kill()
    assert "records: 1" in desk.run("store", "copy", postgres).stdout
    assert "not empty" in desk.run("store", "copy", postgres).stderr
    pair = desk.serve_two("--db", "shop.db", "--store", postgres)

    def queries():
        texts = [api.get(api.base_url.join("/metrics")).text for api in pair]
        return sum(int(text.split("tile_queries_total ")[1].split()[0]) for text in texts)

    eventually(
        lambda: (
            psql("SELECT count(*) FROM sqlmend_store.documents WHERE kind = 'refresh'", postgres.rsplit("/", 1)[1])
            == "1"
        )
    )
    tiles = [api.post(f"dashboards/{dashboard['id']}/view").json()["tiles"][0] for api in pair]
    assert tiles[0] == tiles[1] and tiles[0]["rows"] == [[5]] and queries() == 1
    assert latest(pair[1])["id"] == record
    assert desk.client(token).get("me").json()["name"] == "ann"
