"""The page's types for an answer are derived from the Rust ones. SQLMEND_UPDATE_PROMISES=1 writes them again."""

import json
import os
import re
from pathlib import Path

FILE = Path(__file__).parent.parent / "crates/sqlmend-server/web/answer.d.ts"
SIMPLE = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def typescript(schema):
    if schema is True:
        return "Cell"
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "const" in schema or "enum" in schema:
        return " | ".join(json.dumps(value) for value in schema.get("enum", [schema.get("const")]))
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(typescript(choice) for choice in choices)
    kind = schema.get("type")
    if isinstance(kind, list):
        return " | ".join(typescript(schema | {"type": one}) for one in kind)
    return f"Array<{typescript(schema['items'])}>" if kind == "array" else SIMPLE.get(kind, "unknown")


def test_the_page_s_types_are_the_server_s(desk):
    schemas = desk.serve("--demo").get("openapi.json").json()["components"]["schemas"]
    names, text = ["Answer"], "// Written by tests/test_page_types.py.\n"
    for name in names:
        schema = schemas[name]
        names += [used for used in dict.fromkeys(re.findall(r"schemas/(\w+)", json.dumps(schema))) if used not in names]
        if "properties" in schema:
            # A request leaves out the keys that it does not use.
            is_sparse = name in ("MetricRequest", "Condition")
            marks = {field: "?" * (is_sparse and field != "metrics") for field in schema["properties"]}
            fields = "".join(
                f"  {field}{marks[field]}: {typescript(inner)};\n" for field, inner in schema["properties"].items()
            )
            text += f"\ninterface {name} {{\n{fields}}}\n"
        else:
            text += f"\ntype {name} = {typescript(schema)};\n"
    if os.environ.get("SQLMEND_UPDATE_PROMISES"):
        FILE.write_text(text)
    assert FILE.read_text() == text
