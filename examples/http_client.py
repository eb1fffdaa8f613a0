#!/usr/bin/env python3
"""Asks a running `sqlmend serve` a question, with the standard library alone. SQLMEND_TOKEN signs in.

examples/http_client.py http://127.0.0.1:7878 "What was our revenue last month?"
"""

import json
import os
import sys
import urllib.error
import urllib.request
from typing import Any


def ask(server: str, question: str) -> dict[str, Any]:
    request = urllib.request.Request(f"{server}/api/v1/ask", json.dumps({"question": question}).encode())
    if token := os.environ.get("SQLMEND_TOKEN"):
        request.add_header("Authorization", f"Bearer {token}")
    try:
        reply = urllib.request.urlopen(request)
    except urllib.error.HTTPError as refusal:
        reply = refusal  # It has a status and a message too.
    return dict(json.load(reply))


if __name__ == "__main__":
    answer = ask(*sys.argv[1:3])
    if answer["status"] != "answered":
        sys.exit(f"{answer['status']}: {answer['message']}")
    print(answer["sql"])
    for row in answer["rows"]:
        print(*row, sep="\t")
    for finding in answer["findings"]:
        print(f"{finding['severity']}: {finding['message']}", file=sys.stderr)
