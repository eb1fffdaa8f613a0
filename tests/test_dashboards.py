import json
from concurrent.futures import ThreadPoolExecutor

from conftest import eventually

LAST_MONTH = "SELECT sum(amount) FROM sales WHERE sold >= '2026-02-01' AND sold < '2026-03-01'"


def start(desk, **more):
    desk.with_tenants()
    token = desk.token("ann", "--attr", "tenant=1", "--role", "admin", "--source", "shop")
    stranger, owner = desk.serve(), desk.client(token)
    tiles = [{"id": "all", "sql": "SELECT sum(amount) FROM sales"}]
    board = owner.post(
        "dashboards", json={"title": "Sales", "filters": ["sales.buyer", "sales.sold"], "tiles": tiles, **more}
    ).json()["id"]
    return stranger, owner, f"dashboards/{board}", token


def rows(response):
    return [tile["rows"] for tile in response.json()["tiles"]]


def queries(desk, owner):
    return int(owner.get(f"{desk.url}/metrics").text.split("sqlmend_tile_queries_total ")[1].split()[0])


def test_filters_bind_as_values_and_last_month_moves_with_the_calendar(desk):
    _, owner, board, token = start(desk)
    desk.model.replies = [LAST_MONTH]
    owner.post(
        f"{board}/tiles", json={"record": owner.post("ask", json={"question": "Sales last month"}).json()["record"]}
    )

    def view(**filters):
        return owner.post(
            f"{board}/view", json={"filters": {f"sales.{name}": value for name, value in filters.items()}}
        )

    assert rows(view()) == [[[15]], [[10]]]
    assert rows(view(buyer={"value": "O'Hara"})) == [[[5]], [[None]]]
    dated = view(sold={"from": "2026-03-03", "to": "2026-03-03"})
    assert (rows(dated), dated.json()["tiles"][1]["unfiltered"]) == ([[[5]], [[10]]], ["sales.sold"])
    assert [view(buyer={"value": value}).status_code for value in ("Zulu", "x' OR 1=1 --")] == [400, 400]
    file = owner.get(f"{board}/export").text
    desk.serve("--today", "2026-04-02")
    later = desk.client(token)
    copy = later.post("dashboards/import", json={"file": file}).json()["id"]
    assert rows(later.post(f"dashboards/{copy}/view")) == [[[15]], [[5]]] and len(desk.model.prompts) == 1


def test_a_broken_tile_shows_no_old_numbers_and_waits_for_its_owner(desk):
    _, owner, board, _ = start(desk)
    owner.post(f"{board}/view")
    desk.execute("ALTER TABLE sales RENAME amount TO total_amount")
    tile = owner.post(f"{board}/view", json={"refresh": True}).json()["tiles"][0]
    assert (tile["rows"], tile["can_repair"]) == ([], True) and "amount" in tile["message"]
    mended = owner.post(f"{board}/tiles/all/repair").json()["tile"]
    assert rows(owner.post(f"{board}/view")) == [[]]
    owner.put(
        board,
        json={"title": "Sales", "tiles": [mended, {"sql": "DELETE FROM sales"}, {"sql": "SELECT cost FROM sales"}]},
    )
    tiles = owner.post(f"{board}/view").json()["tiles"]
    assert [(tile["status"], tile["rows"]) for tile in tiles] == [
        ("answered", [[15]]),
        ("refused", []),
        ("refused", []),
    ]


def test_a_link_shows_one_dashboard_under_a_fixed_policy_until_it_ends(desk):
    stranger, owner, board, _ = start(desk)
    link, expired, revoked = (
        owner.post(f"{board}/shares", json={"expires_in_seconds": seconds}).json() for seconds in (None, 0, 60)
    )
    owner.delete(f"{board}/shares/{revoked['id']}")
    with ThreadPoolExecutor(20) as pool:
        views = list(pool.map(lambda _: stranger.post("shared", json={"secret": link["secret"]}), range(100)))
    # One for the tile, and one for the filter's options.
    assert all(rows(view) == [[[15]]] for view in views) and queries(desk, owner) == 2
    assert "SELECT" not in views[0].text and "Zulu" not in views[0].text
    assert [
        stranger.post("shared", json={"secret": secret}).status_code
        for secret in (expired["secret"], revoked["secret"], link["id"])
    ] == [404] * 3
    assert desk.client(link["secret"]).post("fix", json={"sql": "SELECT 1"}).status_code == 401
    settings = desk.folder / "sqlmend.toml"
    settings.write_text(settings.read_text().replace("tenant = :tenant", "1 = 1"))
    assert "policy has changed" in desk.serve().post("shared", json={"secret": link["secret"]}).text


def test_a_link_ends_with_the_token_that_made_it(desk):
    stranger, owner, board, _ = start(desk)
    first_id = json.loads(desk.run("token", "list", "--format", "json").stdout)[0]["id"]
    second = desk.client(desk.token("ann", "--attr", "tenant=1"))
    links = [client.post(f"{board}/shares", json={}).json() for client in (owner, second)]

    def statuses():
        return [stranger.post("shared", json={"secret": link["secret"]}).status_code for link in links]

    assert statuses() == [200, 200]
    desk.run("token", "revoke", first_id)
    assert statuses() == [404, 200]
    desk.run("token", "revoke", "ann")
    desk.token("ann", "--attr", "tenant=1")
    assert statuses() == [404, 404]


def test_dashboards_and_history_stay_with_their_database_until_it_is_said_to_have_moved(desk):
    _, owner, board, token = start(desk)
    owner.post("fix", json={"sql": "SELECT sum(amount) FROM sales"})
    (desk.folder / "moved.db").write_bytes((desk.folder / "shop.db").read_bytes())
    settings = desk.folder / "sqlmend.toml"
    settings.write_text(settings.read_text().replace("shop.db", "moved.db"))
    desk.serve()
    owner = desk.client(token)
    assert owner.get(board).status_code == 404 and owner.get("history").json()["records"] == []
    old_address = str((desk.folder / "shop.db").resolve())
    assert old_address in desk.run("store", "adopt", "--db", "shop", "--attr", "tenant=1").stdout
    adopted = desk.run("store", "adopt", old_address, "--db", "shop", "--attr", "tenant=1")
    assert adopted.stdout.endswith(": 2\n"), adopted
    assert owner.get(board).status_code == 200 and len(owner.get("history").json()["records"]) == 1


def test_a_scheduled_dashboard_is_refreshed_with_nobody_looking(desk):
    *_, token = start(desk, refresh_minutes=5)
    desk.serve()
    eventually(lambda: queries(desk, desk.client(token)) == 2)


def test_a_pinned_request_moves_with_the_calendar_and_takes_a_filter(desk):
    client = desk.serve("--demo")
    board = client.post("dashboards", json={"title": "Shop", "filters": ["customers.segment"]}).json()["id"]
    record = client.post("ask", json={"question": "Revenue last month"}).json()["record"]
    client.post(f"dashboards/{board}/tiles", json={"record": record})
    later = desk.serve("--demo", "--today", "2026-04-02")
    retail = {"metrics": ["revenue"], "period": "last month", "where": [{"field": "segment", "value": "Retail"}]}
    viewed = later.post(f"dashboards/{board}/view", json={"filters": {"customers.segment": {"value": "Retail"}}})
    assert rows(viewed) == [later.post("query", json=retail).json()["rows"]]
