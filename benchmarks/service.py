"""wmk serve beside a plain FastAPI wrapper round Detector.detect; its memory; and its results.

python benchmarks/service.py prose.jsonl [--only speed memory agreement] [--config wmk.toml]
"""

import argparse
import asyncio
import json
import math
import random
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import count, islice
from pathlib import Path

import psutil
from common import MODEL, prose, read_rows, run_sections

from wmk.text.tokenizer import load_tokenizer

KEY = "1311862289879068417"
CONNECTIONS = 32
TOKENS = 200
WARMING_ROUNDS, ROUNDS = 3, 21  # the wrappers load their kernels and fast tokenizer as they go
WMK = [sys.executable, "-m", "wmk"]
SERVE = [*WMK, "serve", "--key", KEY, "--device", "cpu", "--no-locate", "--port"]
PLAIN = f"""
import sys, fastapi, pydantic, uvicorn, wmk
app, detector = fastapi.FastAPI(), wmk.Detector(key={KEY}, device="cpu", locate=False)

class Request(pydantic.BaseModel):
    text: str

@app.post("/v1/check")
DEF check(request: Request):
    return fastapi.responses.JSONResponse({{"results": [detector.detect(request.text).to_dict()]}})

uvicorn.run(app, port=int(sys.argv[1]), log_level="error")
"""
SERVERS = {
    "wmk serve": SERVE,
    "plain wrapper, def": [sys.executable, "-c", PLAIN.replace("DEF", "def")],
    "plain wrapper, async def": [sys.executable, "-c", PLAIN.replace("DEF", "async def")],
}


@contextmanager
def running(command):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = psutil.Popen([*command, str(port)], stderr=subprocess.DEVNULL)
    try:
        while not any(c.status == "LISTEN" for c in process.net_connections()):
            if process.poll() is not None:
                raise SystemExit("a server did not start")
            time.sleep(0.2)
        yield port, process
    finally:
        process.terminate()
        process.wait()


def family(process):
    return [process, *process.children(recursive=True)]


def cpu_seconds(process) -> float:
    return sum(sum(member.cpu_times()[:2]) for member in family(process))


def send(port: int, texts, keep: bool = False) -> dict[int, bytes]:
    """From several connections, by hand: an HTTP library would cost more than the servers do."""
    pending, answers = enumerate(texts), {}

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number, text in pending:
            body = json.dumps({"text": text}).encode()
            writer.write(
                b"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
            )
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise SystemExit(answer.decode())
            if keep:
                answers[number] = answer
        writer.close()

    async def all_connections():
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))

    asyncio.run(all_connections())
    return answers


def short_texts(corpus: Path, number: int) -> list[str]:
    tokenizer = load_tokenizer(MODEL)
    batch = tokenizer.encode(list(islice(prose(corpus, math.inf), 2 * number)))
    whole = (batch[n] for n in range(2 * number) if len(batch[n]) >= TOKENS)
    return [tokenizer.decode(ids[:TOKENS]) for ids in islice(whole, number)]


def speed(arguments):
    """The servers take turns, so that a busy machine slows them alike."""
    texts, rounds = short_texts(arguments.corpus, 1000), {name: [] for name in SERVERS}
    with ExitStack() as stack:
        servers = {name: stack.enter_context(running(c)) for name, c in SERVERS.items()}
        for _ in range(WARMING_ROUNDS + ROUNDS):
            for name, (port, process) in servers.items():
                began, used = time.perf_counter(), cpu_seconds(process)
                send(port, texts)
                rounds[name].append((time.perf_counter() - began, cpu_seconds(process) - used))
    yield "| Server | Requests a second | CPU ms a request | wmk's lead: median (quartiles) |"
    yield "|---|---|---|---|"
    timed = {name: own[WARMING_ROUNDS:] for name, own in rounds.items()}
    for name, own in timed.items():
        seconds, cpu = map(statistics.median, zip(*own, strict=True))
        pairs = zip(own, timed["wmk serve"], strict=True)
        low, middle, high = statistics.quantiles(theirs[0] / ours[0] for theirs, ours in pairs)
        lead = f"{middle:.1f} ({low:.1f} to {high:.1f})"
        yield f"| {name} | {len(texts) / seconds:,.0f} | {cpu / len(texts) * 1e3:.2f} | {lead} |"


def memory(arguments):
    """No two texts are alike, and each has a new word, so that any cache would grow."""
    chance, texts = random.Random(0), short_texts(arguments.corpus, 3000)
    fresh = (
        f"{''.join(chance.choices('abcdefghijklmnop', k=9))} {chance.choice(texts)}"
        for _ in count()
    )
    yield "| Requests | MB, server and workers |\n|---|---|"
    with running(SERVE) as (port, process):
        for step in range(1, 11):
            send(port, islice(fresh, 10_000))
            held = sum(member.memory_info().rss for member in family(process))
            yield f"| {step * 10_000:,} | {held / 1e6:,.1f} |"


def agreement(arguments):
    """Every field but the document's place, and numbers to nine digits."""

    def comparable(record):
        placeless = json.dumps(record | {"source": None, "line": None})
        return json.loads(placeless, parse_float=lambda digits: f"{float(digits):.9g}")

    flags = ["--config", str(arguments.config)] if arguments.config else ["--key", KEY]
    texts = [row["text"] for row in read_rows(arguments.corpus) if row.get("text")]
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    scanned = subprocess.check_output(
        [*WMK, "detect", "-", "--format", "jsonl", *flags], input=lines
    )
    with running([*WMK, "serve", *flags, "--port"]) as (port, _):
        answers = send(port, texts, keep=True)
    same = sum(
        comparable(json.loads(answers[number])["results"][0]) == comparable(json.loads(line))
        for number, line in enumerate(scanned.splitlines())
    )
    yield f"{same:,} of {len(texts):,} results are those of wmk detect."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with a `text` field")
    parser.add_argument("--config", type=Path, help="the watermarks for `agreement`")
    run_sections({"speed": speed, "memory": memory, "agreement": agreement}, parser)
