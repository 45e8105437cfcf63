"""Timing, and test text made from a corpus."""

import json
import os
import random
import re
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from statistics import median

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WMK = str(Path(sys.executable).with_name("wmk"))
LAYER_KEYS = list(range(101, 3101, 100))

# A child's peak starts from its parent's size, so a small process stands between.
_PEAK = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def read_rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def median_seconds(work, repeats: int = 3) -> float:
    """After one run that is not counted, so that compiling and loading are left out."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def command_cost(*command: object, repeats: int = 1) -> tuple[float, float]:
    """A whole process's median seconds, and its peak megabytes."""
    runs = [
        subprocess.check_output([sys.executable, "-c", _PEAK, *map(str, command)]).split()
        for _ in range(repeats)
    ]
    seconds, peak = (median(map(float, column)) for column in zip(*runs, strict=True))
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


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


def write_prose(corpus: Path, megabytes: float, path: Path) -> Path:
    with path.open("w", encoding="utf-8") as out:
        for number, text in enumerate(prose(corpus, megabytes)):
            out.write(json.dumps({"id": number, "text": text}, ensure_ascii=False) + "\n")
    return path


def run_sections(sections: dict, parser) -> None:
    """Run the sections that the command line names, or else all."""
    parser.add_argument("--only", nargs="+", choices=list(sections), default=list(sections))
    arguments = parser.parse_args()
    os.environ.pop("WMK_KEY", None)
    for name in arguments.only:
        print(f"\n## {name}", flush=True)
        for line in sections[name](arguments):
            print(line, flush=True)


def chat(corpus: Path, megabytes: float):
    """Replies of eight random paragraphs of the corpus, which holds a chat model's answers.

    Real paragraphs do not recur, so each gets a number of its own after one of its words.
    """
    texts = (row["text"] for row in read_rows(corpus))
    paragraphs = [paragraph.split(" ") for text in texts for paragraph in text.split("\n\n")]
    chance, numbers, size = random.Random(0), count(), 0

    def unique(words: list[str]) -> str:
        at = chance.randint(min(2, len(words)), max(len(words) - 1, min(2, len(words))))
        return " ".join([*words[:at], str(next(numbers)), *words[at:]])

    while size < megabytes * 1e6:
        text = "\n\n".join(map(unique, chance.choices(paragraphs, k=8)))
        size += len(text)
        yield text
