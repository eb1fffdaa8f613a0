#!/usr/bin/env python3
"""Does what an agent does: finds the tables, then has its own SQL checked and run. Needs `pip install mcp`.

examples/mcp_client.py sqlmend mcp --demo --no-model
"""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

INFLATED = "SELECT sum(o.total_cents) FROM orders o JOIN order_items i ON i.order_id = o.id"


async def main(command: str, *arguments: str) -> None:
    async with Client(stdio_client(StdioServerParameters(command=command, args=list(arguments)))) as client:
        found = (await client.call_tool("search_schema", {"query": "order totals"})).structured_content
        print("tables:", *(table["name"] for table in found["tables"]))
        answer = (await client.call_tool("run_sql", {"sql": INFLATED})).structured_content
        print("found:", *(finding["rule"] for finding in answer["attempts"][0]["findings"]))
        print(answer["sql"])
        print(answer["rows"])


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
