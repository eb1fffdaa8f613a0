#!/usr/bin/env python3
"""The server under load, on the demo, with a model on loopback. The load and the model share the machine with it.

benchmarks/server.py target/release/sqlmend [TIMES]

TIMES multiplies the load. SQLMEND_STORE chooses the store.
"""

import asyncio
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from overhead import QUESTION, SQL

Json = dict[str, Any]
REPLY = json.dumps({"choices": [{"message": {"content": SQL}, "finish_reason": "stop"}]})


async def read_body(reader: asyncio.StreamReader) -> bytes:
    length = re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
    return await reader.readexactly(int(length[1]) if length else 0)


class Bench:
    def __init__(self) -> None:
        self.delay, self.port = 0.0, 0
        self.delivered: list[str] = []

    async def model(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while await read_body(reader):
                await asyncio.sleep(self.delay)
                writer.write(f"HTTP/1.1 200 OK\r\ncontent-length: {len(REPLY)}\r\n\r\n{REPLY}".encode())
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def send(self, path: str, body: Json | None, times: int = 1) -> bytes:
        """The last of the replies, which all come over one connection."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        text = "" if body is None else json.dumps(body)
        head = f"{'POST' if text else 'GET'} {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(text)}\r\n\r\n"
        for _ in range(times):
            writer.write((head + text).encode())
            reply = await read_body(reader)
            if path.endswith("ask"):
                answer = json.loads(reply)
                assert len(answer["rows"]) == 3 and not answer["unchecked"], answer
                self.delivered.append(answer["record"])
        writer.close()
        return reply

    async def timed(self, clients: int, path: str, body: Json, times: int = 1) -> float:
        started = time.perf_counter()
        await asyncio.gather(*(self.send(path, body, times) for _ in range(clients)))
        return time.perf_counter() - started

    async def tile_queries(self) -> int:
        return int((await self.send("/metrics", None)).split(b"tile_queries_total ")[1].split()[0])

    async def dashboards(self, viewers: int) -> None:
        tiles = [
            {"sql": SQL.replace("GROUP BY", f"AND o.total_cents > {1_000 * number} GROUP BY")} for number in range(20)
        ]
        path = (
            "/api/v1/dashboards/"
            + json.loads(await self.send("/api/v1/dashboards", {"title": "Twenty", "tiles": tiles}))["id"]
        )
        secret = json.loads(await self.send(f"{path}/shares", {}))["secret"]
        seconds = await self.timed(viewers, "/api/v1/shared", {"secret": secret})
        print(f"{viewers} viewers of 20 tiles at once: {await self.tile_queries()} queries, {1_000 * seconds:.0f} ms")
        assert all(tile["rows"] for tile in json.loads(await self.send(f"{path}/view", {}))["tiles"])
        times = [1_000 * await self.timed(1, f"{path}/view", {"refresh": True}) for _ in range(20)]
        print(f"refreshing 20 tiles: median {statistics.median(times):.0f} ms, slowest of 20 {max(times):.0f} ms")


async def main(binary: str, scale: int) -> None:
    bench, ask = Bench(), {"question": QUESTION}
    model = await asyncio.start_server(bench.model, "127.0.0.1", 0, backlog=4_096)
    settings = Path(os.environ["SQLMEND_HOME"], "sqlmend.toml")
    settings.write_text(f"[server]\nmax_running = {1_024 * scale}\nrequests_per_second = {3_000 * scale}\n")
    flags = [
        f"--config={settings}",
        "--demo",
        "--port",
        "0",
        "--model",
        "openai:instant",
        "--base-url",
        f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}",
    ]
    server = await asyncio.create_subprocess_exec(
        binary, "serve", *flags, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    try:
        assert server.stdout
        bench.port = int((await server.stdout.readline()).split()[3].rsplit(b":", 1)[1])
        bench.delay = 1
        seconds = await bench.timed(500 * scale, "/api/v1/ask", ask)
        peak = Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        held = sum("shop-" in os.readlink(file) for file in Path(f"/proc/{server.pid}/fd").iterdir() if file.is_file())
        print(
            f"{500 * scale} at once, a one-second model: {seconds:.2f} s, peak {int(peak) // 1_000} MB, {held} connections to the database"
        )
        bench.delay = 0
        count = 32 * 200 * scale
        seconds = await bench.timed(32, "/api/v1/ask", ask, count // 32)
        stat = Path(f"/proc/{server.pid}/stat").read_text().split()
        processor = 1_000 * (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK") / len(bench.delivered)
        print(
            f"an instant model, 32 clients: {count / seconds:.0f} questions a second, each {processor:.1f} ms of a core"
        )
        await bench.dashboards(100 * scale)
        load = asyncio.gather(*(bench.send("/api/v1/ask", ask, 10_000) for _ in range(32)), return_exceptions=True)
        await asyncio.sleep(1)
    finally:
        server.kill()
    await load
    listed = await asyncio.to_thread(
        subprocess.check_output, [binary, "history", "--limit", "1000000", "--format", "json"]
    )
    statuses = {record["id"]: record["status"] for record in json.loads(listed)}
    lost = sum(statuses.get(record) != "answered" for record in bench.delivered)
    print(f"after kill -9 under load: {lost} of {len(bench.delivered)} delivered answers are missing from the history")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as home:
        os.environ["SQLMEND_HOME"] = home
        asyncio.run(main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1))
