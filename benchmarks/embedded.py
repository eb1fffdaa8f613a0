#!/usr/bin/env python3
"""The embedded model beside llama-server, with the same weights, prompts and threads. Needs GNU time and `gguf`.

benchmarks/embedded.py target/release/sqlmend MODEL.gguf LLAMA_SERVER

MODEL.gguf is the SmolLM2-1.7B file that sqlmend has quantised, with its tokenizer.json beside it.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

QUESTIONS = [
    "How many customers are in each segment?",
    "What was our revenue last month?",
    "Which five products sold the most units?",
    "What is the average refund for each reason?",
]


def with_standard_tokenizer(model: Path, target: Path) -> None:
    """The same tensors, byte for byte, with the vocabulary in the lists that llama.cpp reads."""
    import gguf  # type: ignore[import-not-found,unused-ignore]

    reader, writer = gguf.GGUFReader(model), gguf.GGUFWriter(target, "llama")
    for name, field in reader.fields.items():
        if name.startswith("llama."):
            writer.add_key_value(name, field.contents(), field.types[0])
    tokenizer = json.loads(model.with_name("tokenizer.json").read_text())
    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([3 if number in special else 1 for number in range(len(vocabulary))])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_eos_token_id(vocabulary["<|im_end|>"])
    writer.add_feed_forward_length(next(int(t.shape[1]) for t in reader.tensors if t.name == "blk.0.ffn_up.weight"))
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def ours(binary: str, model: Path, question: str) -> dict[str, Any]:
    """The first model call of a new process, with its peak memory and the time to its first token."""
    ask = [binary, "ask", "--demo", "--format", "json", "--max-attempts", "1", "--model", f"embedded:{model}", question]
    started = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *ask], capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - started
    show = [binary, "history", "show", json.loads(done.stdout)["record"], "--format", "json"]
    call: dict[str, Any] = json.loads(subprocess.check_output(show))["entries"][0]["body"]
    # All that follows the first token is counted against it too, apart from the writing itself.
    first_token = elapsed - call["reply"]["timing"]["writing_ms"] / 1000
    return call | {"first_token": first_token, "peak": int(done.stderr.split()[-1]) * 1024}


def theirs(port: int, prompt: dict[str, Any], is_cached: bool) -> dict[str, float]:
    lessons = [turn for lesson in prompt.get("lessons", []) for turn in zip(("user", "assistant"), lesson, strict=True)]
    turns = [("system", prompt["system"]), *lessons, ("user", prompt["user"])]
    text = (
        "".join(f"<|im_start|>{role}\n{said}<|im_end|>\n" for role, said in turns) + "<|im_start|>assistant\n```sql\n"
    )
    body = {"prompt": text, "temperature": 0, "n_predict": 400, "stop": ["```", ";"], "cache_prompt": is_cached}
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/completion", json.dumps(body).encode()) as reply:
        timings: dict[str, float] = json.load(reply)["timings"]
    return timings


def serve(llama_server: str, model: Path) -> tuple[subprocess.Popen[bytes], int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--host", "127.0.0.1", "--port", str(port), "-t", str(os.cpu_count()), "-c", "2048", "-np", "1"]
    # Its default, flash attention, is the slower choice on a CPU.
    flags += ["-fa", "off"]
    server = subprocess.Popen([llama_server, "-m", model, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while server.poll() is None:
        try:
            urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
            return server, port
        except OSError:
            time.sleep(0.5)
    raise SystemExit("llama-server did not start")


def memory_bandwidth(size: int) -> float:
    """Bytes a second that all cores together can read."""
    reader = (
        "import numpy, time\n"
        f"data = numpy.ones({size // 8 // (os.cpu_count() or 1)}, 'uint64'); end, passes = time.time() + 3, 0\n"
        "while time.time() < end: data.max(); passes += 1\n"
        "print(passes * data.nbytes / (time.time() - end + 3))"
    )
    readers = [
        subprocess.Popen([sys.executable, "-c", reader], stdout=subprocess.PIPE) for _ in range(os.cpu_count() or 1)
    ]
    return sum(float(process.communicate()[0]) for process in readers)


def main(binary: str, model: Path, llama_server: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SQLMEND_HOME"] = folder
        # Copying the weights also brings both files into memory.
        with_standard_tokenizer(model, Path(folder, "model.gguf"))
        os.sync()
        calls = [ours(binary, model, question) for question in QUESTIONS]
        # Only the schema is kept between processes, so asking again is no easier. A shared machine's speed drifts.
        rounds = [calls[1:], *([ours(binary, model, question) for question in QUESTIONS[1:]] for _ in range(4))]
        server, port = serve(llama_server, Path(folder, "model.gguf"))
        try:
            timings = [theirs(port, call["prompt"], index > 0) for index, call in enumerate(calls)]
        finally:
            server.terminate()
            server.wait()
    replies, size = [call["reply"] for call in calls], model.stat().st_size
    reading = replies[0]["input_tokens"] / replies[0]["timing"]["reading_ms"] * 1000
    writing = sum(r["output_tokens"] - 1 for r in replies) / sum(r["timing"]["writing_ms"] for r in replies) * 1000
    their_writing = sum(t["predicted_n"] for t in timings) / sum(t["predicted_ms"] for t in timings) * 1000
    print(f"reading {replies[0]['input_tokens']} tokens: {reading:.0f} a second", end="; ")
    print(f"llama-server {timings[0]['prompt_per_second']:.0f}")
    print(f"writing: {writing:.1f} tokens a second; llama-server {their_writing:.1f}", end="; ")
    print(f"one pass over the weights for each token would allow {memory_bandwidth(size) / size:.1f}")
    for question, *later in zip(QUESTIONS[1:], *rounds, strict=True):
        waits = [call["first_token"] for call in later]
        print(f"first token in a new process: median {statistics.median(waits):.2f} s", end=" ")
        print(f"({min(waits):.2f} to {max(waits):.2f}), for {question}")
    print(f"peak memory: {max(call['peak'] for call in calls) / size:.2f} times the weights")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
