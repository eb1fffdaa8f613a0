"""A real server process with a scripted model, for tests that use it as a client does."""

import json
import os
import shutil
import sqlite3
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parent.parent
BINARY = os.environ.get(
    "SQLMEND_BINARY", str(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "debug/sqlmend"))
)
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
TENANTS = """
[sources.shop]
url = "shop.db"
policy = { row_filters = { sales = "tenant = :tenant" }, hidden_columns = ["sales.cost"] }
[sources.other]
url = "shop.db"
policy.tables = ["notes"]
[server]
require_login = true
"""


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        prompt = self.rfile.read(int(self.headers["content-length"])).decode()
        script = self.server
        if "You explain" in prompt:
            text = script.interpretation
            script.may_interpret.wait(30)
        else:
            text = script.replies.pop(0) if script.replies else "SELECT 1"
            script.prompts.append(prompt)
            script.may_reply.wait(30)
        if isinstance(text, int):
            self.wfile.write(f"HTTP/1.0 {text} Refused\r\n\r\n".encode())
            return
        body = json.dumps({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)


class Desk:
    """An empty home in which servers are started."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
        self.model.replies, self.model.prompts, self.model.interpretation = [], [], "It varies."
        self.model.may_interpret = threading.Event()
        self.model.may_interpret.set()
        self.model.may_reply = threading.Event()
        self.model.may_reply.set()
        threading.Thread(target=self.model.serve_forever, daemon=True).start()
        self.environment = {
            "HOME": str(folder),
            "SQLMEND_HOME": str(folder / "home"),
            "SQLMEND_TODAY": "2026-03-09",
            "SQLMEND_MODEL": "openai:script",
            "SQLMEND_BASE_URL": f"http://127.0.0.1:{self.model.server_port}",
            "SQLMEND_PROBE_BUDGET": "1m",
            "SQLMEND_QUERY_TIMEOUT": "1m",
        }

    def run(self, *arguments):
        return subprocess.run(
            [BINARY, *arguments],
            env=self.environment,
            cwd=self.folder,
            check=False,
            capture_output=True,
            text=True,
            timeout=60,
        )

    def serve(self, *arguments):
        self.launch(*arguments)
        return self.reach(self.processes[-1])

    def launch(self, *arguments):
        log = (self.folder / "log").open("a")
        command = [BINARY, "serve", "--port", "0", *arguments]
        self.processes.append(
            subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=subprocess.PIPE, stderr=log, text=True
            )
        )

    def reach(self, process):
        announced = process.stdout.readline()
        assert announced, (self.folder / "log").read_text()
        self.url = announced.split()[3]
        return self.client()

    def serve_two(self, *arguments):
        """Two servers that start at once, and share no folder."""
        for home in ["home-a", "home-b"]:
            self.environment["SQLMEND_HOME"] = str(self.folder / home)
            self.launch(*arguments)
        return [self.reach(process) for process in self.processes[-2:]]

    def client(self, token=None):
        return httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"authorization": f"Bearer {token}"} if token else {},
            timeout=60,
            trust_env=False,
        )

    def token(self, *arguments):
        return self.run("token", "create", *arguments).stdout.strip()

    def execute(self, script):
        with sqlite3.connect(self.folder / "shop.db") as database:
            database.executescript(script)

    def execute_in_duckdb(self, script):
        subprocess.run([*duckdb_command(self.folder / "shop.duckdb"), script], check=True)
        self.environment["SQLMEND_DUCKDB_LIBRARY"] = os.environ["SQLMEND_DUCKDB_LIBRARY"]

    def with_tenants(self):
        self.execute("""
            CREATE TABLE notes (body TEXT);
            CREATE TABLE sales (tenant INT, buyer TEXT, amount INT, cost INT, sold DATE);
            INSERT INTO sales VALUES (1, 'Alpha', 10, 1, '2026-02-03'), (1, 'O''Hara', 5, 1, '2026-03-03'), (2, 'Zulu', 700, 1, '2026-02-03');""")
        (self.folder / "sqlmend.toml").write_text(TENANTS)


def psql(sql, database="postgres"):
    url = f"postgres://postgres@127.0.0.1:{os.environ['SQLMEND_TEST_POSTGRES_PORT']}/{database}"
    return subprocess.check_output(["psql", "-qAt", url, "-c", sql], text=True).strip()


def duckdb_command(file):
    """DuckDB's own shell, which opens the file for writing."""
    if "SQLMEND_TEST_DUCKDB" not in os.environ:
        pytest.skip("DuckDB is not installed; scripts/test-servers installs it")
    return [os.environ["SQLMEND_TEST_DUCKDB"], "-bail", "-list", "-noheader", str(file)]


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    desk.model.may_interpret.set()
    desk.model.may_reply.set()
    for process in desk.processes:
        process.kill()
        process.wait()
    desk.model.shutdown()
    assert not desk.processes or "panicked" not in (tmp_path / "log").read_text()


@pytest.fixture
def postgres():
    """The URL of an empty database."""
    if "SQLMEND_TEST_POSTGRES_PORT" not in os.environ:
        pytest.skip("PostgreSQL is not running; scripts/test-servers starts it")
    name = f"test_{os.urandom(6).hex()}"
    psql(f"CREATE DATABASE {name}")
    return f"postgres://postgres@127.0.0.1:{os.environ['SQLMEND_TEST_POSTGRES_PORT']}/{name}"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))


@pytest.fixture
def page(browser):
    """Fails the test on any script error, dialog, or breach of the content security policy."""
    page, faults = browser.new_context(locale="en-GB").new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    yield page
    page.context.close()
    assert faults == []
