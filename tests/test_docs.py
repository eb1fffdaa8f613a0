"""Runs each `sqlmend` and `curl` command of the manual's shell blocks, with a scripted model, and follows its links."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from conftest import BINARY, ROOT, psql

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
CARGO_RUN = "cargo run --release --"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = [line.replace(CARGO_RUN, "sqlmend") for block in blocks(page, "sh") for line in block.splitlines()]
    return [line for line in lines if line.startswith(("sqlmend ", "curl "))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) and page.name != "tutorial.md"], ids=lambda page: page.name
)
def test_the_commands_succeed(desk, postgres, page):
    desk.execute("CREATE TABLE orders (id INT); INSERT INTO orders VALUES (1)")
    (desk.folder / "shop.db").rename(desk.folder / "shop.sqlite")
    psql("CREATE TABLE orders (id INT)", postgres.rsplit("/", 1)[1])
    (desk.folder / "reports").mkdir()
    (desk.folder / "reports/count.sql").write_text("SELECT count(*) FROM orders")
    (desk.folder / "sales.csv").write_text("region,amount\nEast,1\n")
    (desk.folder / "benchmarks").symlink_to(ROOT / "benchmarks")
    if any("shop.duckdb" in line for line in commands(page)):
        desk.execute_in_duckdb("CREATE TABLE orders AS SELECT 1 AS id")
    for block in blocks(page, "yaml"):
        if name := re.match(r"# (\S+\.yaml)\n", block):
            (desk.folder / name[1]).write_text(block)
    desk.serve("--demo")
    environment = desk.environment | {"PATH": f"{Path(BINARY).parent}:/usr/bin:/bin"}
    for line in commands(page):
        line = re.sub(r"postgres://\S+", postgres, line).replace("localhost:7878", desk.url.removeprefix("http://"))
        if line.startswith("sqlmend serve"):
            desk.serve(*shlex.split(line, comments=True)[2:]).get("me").raise_for_status()
            continue
        line = line.replace("curl ", "curl --fail-with-body ").replace("embedded:OWNER/REPO", "openai:script")
        done = subprocess.run(
            line, shell=True, env=environment, cwd=desk.folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, (line, done.stdout, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor
