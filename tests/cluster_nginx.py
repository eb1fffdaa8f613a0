"""Two servers behind nginx, with the configuration that docs/deploy.md gives. scripts/test-cluster runs this."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from conftest import ENDLESS, ROOT, eventually

CLIENTS = 16


def start_nginx(desk, servers):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.DOTALL)[1]
    site = re.sub(r"listen .*;", f"listen 127.0.0.1:{port};", re.sub(r" *ssl_.*\n", "", site))
    for documented, api in zip(["10.0.0.1:7878", "10.0.0.2:7878"], servers, strict=True):
        site = site.replace(documented, f"127.0.0.1:{api.base_url.port}")
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (desk.folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {folders} {site} }}"
    )
    nginx = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    desk.processes.append(subprocess.Popen([nginx, "-p", desk.folder, "-c", "nginx.conf", "-e", "nginx.log"]))
    desk.url = f"http://127.0.0.1:{port}"
    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)


def stored_statuses(desk):
    statuses, page = {}, {"limit": 200}
    while records := desk.client().get("history", params=page).json()["records"]:
        statuses |= {record["id"]: record["status"] for record in records}
        page["before"] = records[-1]["id"]
    return statuses


def test_a_server_killed_under_load_loses_no_delivered_answer_and_leaves_nothing_running(desk, postgres):
    desk.environment["SQLMEND_STORE"] = postgres
    doomed, survivor = desk.serve_two("--demo")
    start_nginx(desk, [doomed, survivor])
    delivered, failed, done = [], [], threading.Event()

    def load():
        api = desk.client()
        while not done.is_set():
            try:
                delivered.append(api.post("ask", json={"question": "Is it on?"}).raise_for_status().json()["record"])
            except httpx.HTTPError as error:
                failed.append(error)

    def is_running():
        return [r["status"] for r in survivor.get("history", params={"q": "RECURSIVE"}).json()["records"]] == [
            "running"
        ]

    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        try:
            pool.submit(doomed.post, "fix", json={"sql": ENDLESS})
            loads = [pool.submit(load) for _ in range(CLIENTS)]
            eventually(lambda: len(delivered) > 200 and is_running())
            desk.processes[0].kill()
            before, killed_at = len(delivered), time.monotonic()
            eventually(lambda: not is_running())
            settled = time.monotonic() - killed_at
            eventually(lambda: len(delivered) > before + 200)
        finally:
            done.set()
        for client in loads:
            client.result()
    # A lease that was taken after the last renewal outlasts the renewed ones.
    eventually(lambda: "running" not in stored_statuses(desk).values())
    statuses = stored_statuses(desk)
    assert {statuses[record] for record in delivered} == {"answered"}
    assert set(statuses.values()) == {"answered", "interrupted"}
    assert len(failed) <= CLIENTS
    print(json.dumps({"delivered": len(delivered), "failed": len(failed), "seconds_until_interrupted": settled}))
