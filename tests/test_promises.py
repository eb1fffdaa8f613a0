"""What later releases must keep. SQLMEND_UPDATE_PROMISES=1 records additions; nothing records a removal."""

import html
import json
import os
import re
import sqlite3
import subprocess
from pathlib import Path

from conftest import BINARY, ROOT

PROMISES = ROOT / "tests/promises"
INFLATED = "SELECT sum(total_cents) FROM orders o JOIN order_items i ON i.order_id = o.id"


def keep(name, lines):
    file, offered = PROMISES / f"{name}.txt", set(lines)
    promised = set(file.read_text().splitlines())
    assert sorted(promised - offered) == [], "these were promised, and programs may depend on them"
    if os.environ.get("SQLMEND_UPDATE_PROMISES"):
        file.write_text("".join(f"{line}\n" for line in sorted(offered)))
    else:
        assert sorted(offered - promised) == [], "these are new; SQLMEND_UPDATE_PROMISES=1 promises them"


def flags(desk, words, inherited):
    text = desk.run(*words, "-h").stdout
    own = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)|\[env: (\w+)", text, re.MULTILINE))
    yield " ".join(["sqlmend", *words])
    yield from (" ".join(["sqlmend", *words, "".join(flag)]) for flag in own - inherited)
    for command in re.findall(r"^  (\w+)", text.partition("Commands:\n")[2].split("\n\n")[0], re.MULTILINE):
        if command != "help":
            yield from flags(desk, [*words, command], inherited | own)


def fields(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner, f"{path}[]")


def test_commands_flags_and_variables(desk):
    keep("flags", flags(desk, [], set()))


def test_routes_and_tools(desk):
    api = desk.serve("--demo")
    paths = api.get("openapi.json").json()["paths"]
    routes = [f"{method.upper()} {path}" for path, item in paths.items() for method in item if method != "parameters"]
    call, accept = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, "application/json, text/event-stream"
    tools = api.post(f"{desk.url}/mcp", json=call, headers={"accept": accept}).json()["result"]["tools"]
    keep(
        "routes",
        routes + [f"MCP {t['name']} {name}".strip() for t in tools for name in ["", *t["inputSchema"]["properties"]]],
    )


def test_json_fields(desk):
    api = desk.serve("--demo")
    record = api.post("fix", json={"sql": INFLATED}).json()["record"]
    dashboard = api.post("dashboards", json={"title": "T", "tiles": [{"sql": "SELECT 1"}]}).json()["id"]
    desk.model.replies.append("SELECT SUM(total_cents) / 100.0 FROM orders")
    commands = [
        ("answer", "fix", INFLATED),
        ("answer", "fix", "--no-model", "SELECT nothing FROM nowhere"),
        ("answer", "ask", "What was our revenue last month?"),
        ("analysis", "analyze", "--no-model", "Why did revenue change last month?"),
        ("context", "context", "Revenue in 华东 last month"),
        ("history", "history"),
        ("doctor", "doctor"),
    ]
    samples = [(name, json.loads(desk.run(*words, "--demo", "--format", "json").stdout)) for name, *words in commands]
    samples += [(route, api.get(route).json()) for route in ["me", "schema"]]
    samples += [
        ("record", api.get(f"records/{record}").json() | {"answer": None}),
        ("view", api.post(f"dashboards/{dashboard}/view").json()),
        ("upload", api.put("uploads/a.csv", content="a,b\n1,2\n").json()),
    ]
    keep("json", (field for name, sample in samples for field in fields(sample, name)))


def test_the_rust_api():
    subprocess.run(["cargo", "doc", "--quiet", "--workspace", "--no-deps", "--lib"], cwd=ROOT, check=True)
    lines = []
    for page in (Path(BINARY).parents[1] / "doc/sqlmend_core").glob("*.*.html"):
        own, _, implemented = re.split(r'<h2 id="(?:synthetic-impl|implementors)', page.read_text())[0].partition(
            '<h2 id="trait-impl'
        )
        name = " ".join(page.name.split(".")[:2])
        items = re.findall(r'<h[34] class="code-header">(.*?)</h[34]>', own, re.DOTALL)
        items += re.findall(r'class="structfield section-header">.*?<code>(.*?)</code>', own, re.DOTALL)
        items += re.findall(r'<h3 class="code-header">(impl.*?)</h3>', implemented, re.DOTALL)
        texts = [" ".join(html.unescape(re.sub(r"<[^>]*>", "", item)).split()) for item in items]
        texts = [text.replace("( ", "(").replace(", )", ")") for text in texts if "Structural" not in text]
        lines += [name, *(f"{name}: {text}" for text in texts if not re.fullmatch(r"impl \w+", text))]
    keep("rust", lines)


def test_a_stored_history_opens_whole(desk):
    (desk.folder / "home").mkdir()
    with sqlite3.connect(desk.folder / "home/history.sqlite") as store:
        store.executescript((PROMISES / "store-3.sql").read_text())
        bodies = [
            json.loads(body) for (body,) in store.execute("SELECT body FROM entries ORDER BY record DESC, number")
        ]
    exported = [json.loads(line) for line in desk.run("history", "export").stdout.splitlines()]
    assert [entry["body"] for record in exported for entry in record["entries"]] == bodies
    desk.serve("--demo")
    known = json.loads((PROMISES / "store-3.json").read_text())
    api = desk.client(known["token"])
    assert api.post(f"records/{known['waiting']}/approve").json()["rows"] == [[5]]
    assert api.get("examples").json()["examples"][0]["question"] == "How many regions?"
    assert api.get(f"analyses/{known['analysis']}").json()["status"] == "answered"
    assert api.post("shared", json={"secret": known["link"]}).json()["tiles"][0]["rows"] == [[5]]
    assert api.post("fix", json={"source": known["upload"], "sql": "SELECT sum(b) FROM a"}).json()["rows"] == [[2.5]]
