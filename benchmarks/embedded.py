#!/usr/bin/env python3
"""The embedded model beside llama.cpp, with the same weights, prompt and threads.

benchmarks/embedded.py target/release/sqlmend MODEL.gguf

MODEL.gguf is a file that sqlmend has quantised, with its tokenizer.json beside it. It needs GNU time, `gguf`, and
`llama-cpp-python` built from source, which compiles llama.cpp for this processor.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROUNDS = 2
WRITTEN_TOKENS = 32
QUESTIONS = [
    "How many customers are in each segment?",
    "How many orders were cancelled last month?",
    "Which five customers signed up first?",
    "What is the average refund for each reason?",
]


def with_standard_tokenizer(model: Path, target: Path) -> None:
    """The same tensors, byte for byte, with the vocabulary in the lists that llama.cpp reads."""
    import gguf  # type: ignore[import-not-found,unused-ignore]

    reader = gguf.GGUFReader(model)
    architecture = reader.fields["general.architecture"].contents()
    writer = gguf.GGUFWriter(target, architecture)
    for name, field in reader.fields.items():
        if name.startswith(f"{architecture}."):
            writer.add_key_value(name, field.contents(), field.types[0])
    tokenizer = json.loads(model.with_name("tokenizer.json").read_text())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary, special = tokenizer["model"]["vocab"] | added, set(added.values())
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe" if architecture == "smollm3" else "smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([3 if number in special else 1 for number in range(len(vocabulary))])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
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


def theirs(model: Path, call: dict[str, Any], has_flash_attention: bool) -> tuple[float, float]:
    """Tokens a second that it reads and writes. It is spared the work of choosing each token."""
    from llama_cpp import Llama  # type: ignore[import-not-found,unused-ignore]

    threads = os.cpu_count()
    llama = Llama(
        str(model),
        n_ctx=2048,
        n_threads=threads,
        n_threads_batch=threads,
        flash_attn=has_flash_attention,
        verbose=False,
    )
    prompt = call["prompt"]
    text = "\n".join(
        [prompt["system"], *(said for lesson in prompt.get("lessons", []) for said in lesson), prompt["user"]]
    )
    tokens = llama.tokenize(text.encode())
    llama.eval(tokens[:8])
    llama.reset()
    started = time.perf_counter()
    llama.eval(tokens)
    read = time.perf_counter()
    for token in tokens[:WRITTEN_TOKENS]:
        llama.eval([token])
    return len(tokens) / (read - started), WRITTEN_TOKENS / (time.perf_counter() - read)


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


def main(binary: str, model: Path) -> None:
    firsts, rounds, their_speeds = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        # Copying the weights also brings both files into memory.
        with_standard_tokenizer(model, Path(folder, "model.gguf"))
        os.sync()
        # They take turns, because a shared machine's speed drifts.
        for number in range(ROUNDS):
            os.environ["SQLMEND_HOME"] = f"{folder}/{number}"
            firsts.append(ours(binary, model, QUESTIONS[0]))
            rounds.append([ours(binary, model, question) for question in QUESTIONS[1:]])
            their_speeds.append(theirs(Path(folder, "model.gguf"), firsts[0], has_flash_attention=number == 1))
    calls = firsts + [call for later in rounds for call in later]
    replies, size = [call["reply"] for call in calls], model.stat().st_size
    reading = max(r["input_tokens"] / r["timing"]["reading_ms"] for r in replies[:ROUNDS]) * 1000
    writing = sum(r["output_tokens"] - 1 for r in replies) / sum(r["timing"]["writing_ms"] for r in replies) * 1000
    their_reading, their_writing = map(max, zip(*their_speeds, strict=True))
    print(f"reading {replies[0]['input_tokens']} tokens: {reading:.0f} a second; llama.cpp {their_reading:.0f}")
    print(f"writing: {writing:.1f} tokens a second; llama.cpp {their_writing:.1f}", end="; ")
    print(f"one pass over the weights for each token would allow {memory_bandwidth(size) / size:.1f}")
    for question, *later in zip(QUESTIONS[1:], *rounds, strict=True):
        waits = [call["first_token"] for call in later]
        print(f"first token in a new process: median {statistics.median(waits):.2f} s", end=" ")
        print(f"({min(waits):.2f} to {max(waits):.2f}), for {question}")
    print(f"peak memory: {max(call['peak'] for call in calls) / size:.2f} times the weights")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
