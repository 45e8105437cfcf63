"""Timing, and test text made from a corpus."""

import argparse
import json
import os
import random
import re
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WMK = str(Path(sys.executable).with_name("wmk"))
LAYER_KEYS = list(range(101, 3101, 100))


def read_rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def seconds_of(work, clock=time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def in_turns(measures: dict, runs: int) -> dict:
    """What each measure gives in each of `runs` rounds, as an array.

    A shared machine's speed drifts, so only figures of one round are divided by each other. A
    first round, which fills the caches, is not counted.
    """
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(runs + 1)]
    return {name: np.array([each[name] for each in rounds[1:]]) for name in measures}


def timed_in_turns(works: dict, runs: int, clock=time.perf_counter) -> dict:
    return in_turns({name: partial(seconds_of, work, clock) for name, work in works.items()}, runs)


def spread(values) -> str:
    """The median and the range, to three figures."""
    middle, low, high = (float(f"{v:.3g}") for v in (median(values), min(values), max(values)))
    return f"{middle:,g} ({low:,g} to {high:,g})"


def installs(arguments) -> dict[str, str]:
    """The Python of this wmk, and of another to take turns with."""
    return {"this": sys.executable} | ({"other": arguments.against} if arguments.against else {})


def speed_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="JSON Lines of prose, in a `text` field")
    parser.add_argument("--runs", type=int, default=5)
    return parser


def prose(corpus: Path, megabytes: float):
    """Documents of about 1,000 characters, no two alike: random sentences of the corpus."""
    texts = (row["text"] for row in read_rows(corpus) if "\n" not in row["text"])
    sentences = [sentence for text in texts for sentence in re.split(r"(?<=[.?!]) +", text)]
    chance, size = random.Random(0), 0
    while size < megabytes * 1e6:
        parts, length = [], 0
        while length < 950:
            parts.append(chance.choice(sentences))
            length += len(parts[-1]) + 1
        size += length
        yield " ".join(parts)


def write_rows(rows, path: Path) -> Path:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def write_prose(corpus: Path, megabytes: float, path: Path) -> Path:
    texts = enumerate(prose(corpus, megabytes))
    return write_rows(({"id": number, "text": text} for number, text in texts), path)


def chat(corpus: Path, megabytes: float):
    """Replies of eight random paragraphs of a corpus of a chat model's answers.

    Real paragraphs do not recur, so each gets a number of its own between two of its words.
    """
    texts = (row["text"] for row in read_rows(corpus))
    paragraphs = [paragraph.split(" ") for text in texts for paragraph in text.split("\n\n")]
    chance, numbers, size = random.Random(0), count(), 0

    def unique(words: list[str]) -> str:
        at = chance.randint(2, max(len(words) - 1, 2))  # not between a list's mark and its label
        return " ".join([*words[:at], str(next(numbers)), *words[at:]])

    while size < megabytes * 1e6:
        text = "\n\n".join(map(unique, chance.choices(paragraphs, k=8)))
        size += len(text)
        yield text


def completion(number: int, text: str) -> dict:
    """As OpenAI's API, and the servers that follow it, answer."""
    message = {"role": "assistant", "content": text}
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1_760_000_000 + number,
        "model": "chat",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 30, "completion_tokens": 500, "total_tokens": 530},
    }


def gateway_record(number: int, text: str) -> dict:
    """As LiteLLM logs a call, without its costs and times."""
    return {
        "id": f"call-{number}",
        "call_type": "acompletion",
        "status": "success",
        "messages": [{"role": "user", "content": f"Write blog post number {number}."}],
        "response": completion(number, text),
    }


def run_sections(sections: dict, parser) -> None:
    """Run the sections that the command line names, or else all."""
    parser.add_argument("--only", nargs="+", choices=list(sections), default=list(sections))
    arguments = parser.parse_args()
    os.environ.pop("WMK_KEY", None)
    for name in arguments.only:
        print(f"\n## {name}", flush=True)
        for line in sections[name](arguments):
            print(line, flush=True)
