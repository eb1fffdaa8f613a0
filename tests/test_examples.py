import subprocess
import sys
from pathlib import Path

from conftest import BINARY, ROOT


def run(desk, *command):
    return subprocess.check_output(command, env=desk.environment, cwd=desk.folder, text=True, timeout=60)


def test_the_rust_example_mends_and_answers(desk):
    desk.with_tenants()
    desk.model.replies = ["SELECT sum(amount) FROM sale"]
    arguments = ["shop.db", desk.environment["SQLMEND_BASE_URL"], "script", "What was sold?"]
    assert run(desk, Path(BINARY).parent / "examples/rust_api", *arguments) == "SELECT sum(amount) FROM sales\n715\n"


def test_the_http_example_answers(desk):
    desk.serve("--demo")
    desk.model.replies = ["SELECT count(*) FROM regions"]
    assert run(desk, sys.executable, ROOT / "examples/http_client.py", desk.url, "How many regions?").endswith("\n5\n")


def test_the_mcp_example_has_its_sum_mended(desk):
    printed = run(desk, sys.executable, ROOT / "examples/mcp_client.py", BINARY, "mcp", "--demo", "--no-model")
    assert "found: fan-out" in printed and "GROUP BY" in printed
