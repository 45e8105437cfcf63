"""What the default search for passages finds, and what it costs a wholly marked text."""

import argparse
import random
from pathlib import Path

import numpy as np
from claims import large_model, texts_of
from common import read_rows, run_sections

import wmk
from wmk.schemes.watermark import keyed_scheme
from wmk.text.tokenizer import load_tokenizer

TEXTS = 1000


def marked_sets(folder: Path) -> dict[str, tuple[wmk.Watermark, list[str]]]:
    marks = {mark.name: mark for mark in wmk.load_watermarks(folder / "wmk.toml")}
    sets = {n: (marks[n], texts_of(folder / f"{n}.jsonl")) for n in ("synthid", "gumbel", "kgw")}
    return sets | {"a 7B model": large_model(folder)}


def news(folder: Path) -> list[str]:
    rows = read_rows(folder / "human.jsonl")
    return [row["text"] for row in rows if row["id"].startswith("news")]


def found(detector: wmk.Detector, texts: list) -> float:
    return np.mean([result.verdict == "detected" for result in detector.detect_many(texts)])


def inside(paragraph: str, words: list[str], chance: random.Random) -> str:
    at = chance.randint(0, len(words))
    return "\n\n".join(filter(None, [" ".join(words[:at]), paragraph, " ".join(words[at:])]))


def essays(arguments):
    """The first 60 to 110 words of a marked reply, set into 250 words of news."""
    articles = [words for text in news(arguments.folder) if len(words := text.split()) >= 250]
    for name, (mark, replies) in marked_sets(arguments.folder).items():
        chance = random.Random(0)
        paragraphs = [
            " ".join(chance.choice(replies).split(" ")[: chance.randint(60, 110)])
            for _ in range(TEXTS)
        ]
        texts = [inside(own, chance.choice(articles)[:250], chance) for own in paragraphs]
        searching, plain = wmk.Detector(mark), wmk.Detector(mark, locate=False)
        yield (
            f"{name}: {found(searching, texts):.1%} found, {found(plain, texts):.1%} with no "
            f"search, and {found(plain, paragraphs):.1%} of the paragraphs alone"
        )


def whole_texts(arguments):
    """Stretches of marked replies, laid end to end where one is too short."""
    for name, (mark, replies) in marked_sets(arguments.folder).items():
        ids, losses = load_tokenizer(mark.tokenizer).encode(replies).ids, []
        searching, plain = wmk.Detector(mark), wmk.Detector(mark, locate=False)
        for length in (110, 150, 200, 250, 300, 350, 500, 800):
            starts = np.random.default_rng(0).integers(len(ids) - length, size=TEXTS)
            texts = [ids[start : start + length] for start in starts]
            losses.append(
                f"{100 * (found(plain, texts) - found(searching, texts)):.1f} at {length}"
            )
        yield f"{name}, points lost: {', '.join(losses)}"


def tenants(arguments):
    """Among 100, one's reply of 200 tokens inside 10,000 characters of news."""
    rows, chance = read_rows(arguments.folder / "tenants.jsonl"), random.Random(0)
    ids = [*{row["tenant"] for row in rows}, *map(str, range(100))][:100]
    entry = wmk.load_watermarks(arguments.folder / "wmk.toml", name="synthid")[0]
    detector = wmk.Detector(with_tenants(entry, ids))
    articles, chosen = news(arguments.folder), chance.choices(rows, k=200)
    texts = [
        inside(row["text"], " ".join(chance.sample(articles, 12))[:10_000].split(" "), chance)
        for row in chosen
    ]
    results = detector.detect_many(texts)
    right = np.mean([r.tenant == row["tenant"] for r, row in zip(results, chosen, strict=True)])
    yield f"the right tenant: {right:.1%}"


def with_tenants(mark: wmk.Watermark, ids: list[str]) -> wmk.Watermark:
    return wmk.Watermark(keyed_scheme(mark).key, tokenizer=mark.tokenizer, tenants=ids)


def false_alarms(arguments):
    human = texts_of(arguments.folder / "human.jsonl")
    for name, tenants in (("one key", None), ("100 tenants", list(map(str, range(100))))):
        marks = [wmk.Watermark(key, tenants=tenants) for key in range(10)]
        flagged = np.mean([found(wmk.Detector(mark, alpha=0.01), human) for mark in marks])
        yield f"{name}, alpha 0.01: {flagged:.2%} of {len(human):,} human texts, under 10 keys"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sections = (essays, whole_texts, tenants, false_alarms)
    run_sections({section.__name__: section for section in sections}, parser)
