"""Whether what a result says is true: supported sentences, and `power`.

FOLDER has wmk.toml; human.jsonl; for each entry that is to be measured, NAME.jsonl with its marked
texts; and attacks.jsonl with qwen2.5-tokenizer.json.xz, as for evidence.py. Rows have a `text`.
"""

import argparse
import json
import lzma
import random
import re
import tempfile
from pathlib import Path

import numpy as np
from common import MODEL, read_rows, run_sections

import wmk
from wmk import cli
from wmk.detector import examiner_of
from wmk.inputs.document import Document
from wmk.text.sentences import sentence_ranges
from wmk.text.tokenizer import load_tokenizer

LENGTHS = (30, 50, 100, 200)
SCRATCH = tempfile.TemporaryDirectory()


def texts_of(path: Path, **wanted) -> list[str]:
    return [row["text"] for row in read_rows(path) if wanted.items() <= row.items()]


def large_model(folder: Path) -> tuple[wmk.Watermark, list[str]]:
    """The answers in attacks.jsonl have the keys of the entry synthid-hf."""
    path = Path(SCRATCH.name, "tokenizer.json")
    path.write_bytes(lzma.decompress((folder / "qwen2.5-tokenizer.json.xz").read_bytes()))
    (mark,) = wmk.load_watermarks(folder / "wmk.toml", name="synthid-hf")
    mark.name, mark.tokenizer = "the large model", str(path)
    return mark, texts_of(folder / "attacks.jsonl", kind="marked")


def supported(arguments):
    mark, answers = large_model(arguments.folder)
    examiner = examiner_of(wmk.Detector(mark)).changed(with_spans=True)  # as a statement does
    human = texts_of(arguments.folder / "human.jsonl")
    news = [text for text in human if len(text) > 1500 and not re.search(r"\n| \.", text[:1500])]
    chance, counts = random.Random(0), np.zeros((3, 2))

    def paragraph(size: int) -> str:
        text = chance.choice(news)
        return text[: next(end for _, end in sentence_ranges(text) if end > size)]

    def sentences(text: str) -> list[tuple[int, int]]:
        (finding,) = examiner.findings([Document(text)])
        return [own for span in finding.result.spans for own in span.supported]

    for answer in answers * 4:
        breaks = [found.end() for found in re.finditer("\n\n", answer)]
        at, inserted = breaks[len(breaks) // 2], paragraph(350) + "\n\n"
        covered = np.zeros(len(answer) + len(inserted))
        for start, end in sentences(answer[:at] + inserted + answer[at:]):
            covered[start:end] = 1
        forged = covered[at : at + len(inserted)].sum()
        before, after = paragraph(600) + "\n\n", "\n\n" + paragraph(600)
        found = sentences(before + answer + after)
        outside = sum(b <= len(before) or a >= len(before + answer) for a, b in found)
        counts += [
            (forged, len(inserted)),
            (covered.sum() - forged, len(answer)),
            (outside, len(sentence_ranges(before)) + len(sentence_ranges(after))),
        ]
    labels = ("of inserted text", "of the original", "of the news sentences on both sides")
    for label, (part, whole) in zip(labels, counts, strict=True):
        yield f"Supported, {label}: {part / whole:.1%}"


def power_line(mark: wmk.Watermark, texts: list[str], **options) -> str:
    detector, batch = wmk.Detector(mark, **options), load_tokenizer(mark.tokenizer).encode(texts)
    cells = []
    for length in LENGTHS:
        results = detector.detect_many([batch[n][:length] for n in range(len(batch))])
        found = np.mean([result.verdict == "detected" for result in results])
        cells.append(f"{np.mean([result.power for result in results]):.2f}, {found:.2f}")
    return f"| {mark.name} | {len(texts)} | {' | '.join(cells)} |"


def power(arguments):
    yield f"Mean power, and the share found, at {LENGTHS} tokens"
    for mark in wmk.load_watermarks(arguments.folder / "wmk.toml"):
        if (path := arguments.folder / f"{mark.name}.jsonl").exists() and mark.tokenizer == MODEL:
            yield power_line(mark, texts_of(path))
    yield power_line(*large_model(arguments.folder))


def rigid_requests() -> list[dict[str, str]]:
    tasks = (
        "reverse a linked list|parse a CSV file|compute the nth Fibonacci number|merge two sorted "
        "lists|count the words in a file|check whether a number is prime|flatten a nested list|"
        "find duplicates in an array|implement a stack|transpose a matrix|validate an e-mail "
        "address|convert Celsius to Fahrenheit"
    )
    lists = (
        "countries in Europe|fruits|common English verbs|chemical elements|dog breeds|US states|"
        "musical instruments|programming languages|African animals|kitchen tools|Olympic sports|"
        "boys' names|colours|vegetables|capital cities|things to pack for a holiday"
    )
    tables = (
        "the planets and their diameters|five cars and their prices|countries, capitals and "
        "populations|fruits and their calories|the months and their days|students and their marks|"
        "metals and their melting points|a weekly timetable|laptops and their specifications|the "
        "multiplication table for 7|squares and cubes from 1 to 20|monthly sales figures|rivers "
        "and their lengths|currencies and their symbols"
    )
    languages = ("Python", "JavaScript", "C")
    kinds = {
        "program": (tasks, [f"Write a {name} program to {{}}." for name in languages]),
        "list": (lists, ["List 40 {}, one to a line.", "Give a numbered list of {}."]),
        "table": (
            tables,
            ["Make a Markdown table of {}.", "Give a table of {}, with no explanation."],
        ),
    }
    prompts = [
        (kind, form.format(topic))
        for kind, (topics, forms) in kinds.items()
        for topic in topics.split("|")
        for form in forms
    ]
    return [{"id": f"{kind}-{n}", "prompt": prompt} for n, (kind, prompt) in enumerate(prompts)]


def power_on_rigid_text(arguments):
    """Programs, lists and tables, which are generated unless FOLDER has rigid.jsonl."""
    config, replies = arguments.folder / "wmk.toml", arguments.folder / "rigid.jsonl"
    if not replies.exists():
        requests, replies = (Path(SCRATCH.name, name) for name in ("requests.jsonl", replies.name))
        requests.write_text("".join(json.dumps(own) + "\n" for own in rigid_requests()))
        sampling = [
            "--temperature",
            "0.7",
            "--top-k",
            "100",
            "--max-new-tokens",
            "200",
            "--seed",
            "1",
        ]
        files = ["--config", str(config), "--requests", str(requests), "-o", str(replies)]
        cli.run(["generate", "--watermark", "synthid", *files, *sampling])
    results = wmk.Detector(wmk.load_watermarks(config, name="synthid")).detect_many(
        texts_of(replies)
    )
    misses = [result.power for result in results if result.verdict == "not_detected"]
    yield (
        f"Of {len(results)} programs, lists and tables, {len(misses)} were missed, of which "
        f"{sum(power >= 0.9 for power in misses)} had a power of 0.9 or more"
    )


def power_with_a_model(arguments):
    yield power_line(*large_model(arguments.folder), model=MODEL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sections = (supported, power, power_on_rigid_text, power_with_a_model)
    run_sections({section.__name__: section for section in sections}, parser)
