SALES = b"region,amount\nEast,0.10\nWest,0.20\nTotal,0.30\n"
TOTAL = "SELECT sum(amount) FROM sales"


def test_an_upload_is_its_owners_alone_and_can_be_replaced_and_removed(desk):
    desk.with_tenants()
    tokens = [desk.token("ann"), desk.token("bo"), desk.token("cy", "--source", "other")]
    desk.serve()
    ann, bo, cy = map(desk.client, tokens)
    source = ann.put("uploads/sales.csv", content=SALES).json()["source"]
    query = {"source": source, "sql": TOTAL}
    assert ann.post("fix", json=query).json()["rows"] == [[0.3]]
    assert (ann.get("me").json()["uploads"], bo.get("me").json()["uploads"]) == ([source], [])
    assert bo.post("fix", json=query).status_code == bo.delete("uploads/sales.csv").status_code == 404
    assert cy.put("uploads/sales.csv", content=SALES).status_code == 403
    assert ann.put("uploads/sales.csv", content=b"region,amount\nEast,7\n").json()["source"] == source
    assert ann.put("uploads/sales.csv", content=b"").status_code == 400
    assert ann.post("fix", json=query).json()["rows"] == [[7]]
    assert ann.delete("uploads/sales.csv").status_code == 200
    assert ann.post("fix", json=query).status_code == 404
    assert list((desk.folder / "home/uploads").iterdir()) == []


def test_an_upload_leaves_the_default_source_as_it_was(desk):
    api = desk.serve("--demo")
    api.put("uploads/sales.csv", content=SALES).raise_for_status()
    assert api.post("fix", json={"sql": "SELECT count(*) FROM regions"}).json()["rows"] == [[5]]


def test_bad_uploads_are_refused_with_the_cause_and_leave_nothing(desk):
    (desk.folder / "sqlmend.toml").write_text("[server]\nmax_upload_bytes = 100\n")
    api = desk.serve()
    for name, content, cause in [
        ("sales.xlsx", b"PK\x03\x04" + SALES, "sales.xlsx is damaged"),
        ("sales.db", SALES, "must end in"),
        ("..%2Fsales.csv", SALES, "plain file name"),
        ("sales.csv", SALES * 9, "max_upload_bytes"),
        ("sales.csv", iter([SALES] * 9), "max_upload_bytes"),
        ("sales.csv?encoding=runes", SALES, "runes"),
    ]:
        message = api.put(f"uploads/{name}", content=content).json()["message"]
        assert cause in message and str(desk.folder) not in message
    assert list((desk.folder / "home/uploads").iterdir()) == []
