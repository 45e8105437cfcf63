"""How much a miss rules out."""

from pathlib import Path

import numpy as np
import pytest

import wmk
from tests.support import KEY, MARKED, UNMARKED, completions, entry, write_lines
from wmk.text.prose import prose_shares

DOUBT = "too short, or too predictable, to rule a mark out"


@pytest.mark.parametrize("name", ["synthid", "gumbel", "synthid-hf", "kgw"])
def test_power_grows_with_length_and_is_not_above_what_is_found(name):
    detector, rows, estimates = wmk.Detector(entry(name)), completions(name), []
    for length in (30, 50, 100):
        starts = range(0, 201 - length, length)
        results = detector.detect_many(
            [r["token_ids"][at:][:length] for r in rows for at in starts]
        )
        estimates.append(np.mean([result.power for result in results]))
        assert estimates[-1] < np.mean([result.verdict == "detected" for result in results]) + 0.15
    assert 0 < estimates[0] < estimates[1] < estimates[2] < 0.9


def test_power_depends_on_no_key():
    text = MARKED[0]["text"][:300].replace("e", "\u0435")
    assert len({wmk.Detector(key=key).detect(text).power for key in (KEY, *range(20))}) == 1


def test_what_makes_a_mark_harder_to_find_lowers_it():
    def power(*marks, **options):
        return wmk.Detector(marks, **options).detect(UNMARKED[0]["token_ids"][:80]).power

    mark = wmk.Watermark(1)
    harder = [
        power(mark, alpha=1e-6),
        power(mark, locate=True),
        power(mark, wmk.Watermark(2, name="other")),
        power(wmk.Watermark(1, depth=4)),
    ]
    assert max(harder) < power(mark)


@pytest.mark.parametrize("scheme", ["https://", ""])
def test_saved_logprobs_and_links_show_that_a_long_text_had_little_room(scheme):
    row, random = UNMARKED[0], np.random.default_rng(0)
    link = f"{scheme}docs.example.org/d/" + random.bytes(300).hex()
    forced = {
        "token_ids": row["token_ids"],
        "logprobs": {"content": [{"token": "a", "logprob": -0.02}] * 200},
    }
    records = [{"text": row["text"]}, {"choices": [forced]}, {"text": f"My essay is at {link}"}]
    prose, *others = wmk.Detector(key=KEY).scan(write_lines(Path("a.jsonl"), records))
    assert [result.scored_tokens > 150 for result in (prose, *others)] == [True] * 3
    assert "does not open links" in others[1].notes[0]
    assert (prose.power > 0.9, [result.power < 0.1 for result in others]) == (True, [True, True])


PROSE = "The keeper climbed the stairs each night, and lit the lamp before the boats came in."


@pytest.mark.parametrize(
    ("text", "share"),
    [
        (f"{PROSE}\r\n\r\n1. {PROSE}\r\n- {PROSE}", 1),
        ("Смотритель каждый вечер поднимался по лестнице и зажигал лампу для лодок.", 1),
        ("守塔人每天晚上都爬上楼梯把灯点亮。", 1),
        (f"```text\n{PROSE}\n```\n{PROSE}", 0.5),
        (f"{PROSE}\n  ~~~\n{PROSE}", 0.5),  # cut off before the fence closed
        (f"$$\n{PROSE}\n$$\n\\[ {PROSE} \\]", 0),
        (f"| 1 | {PROSE} |", 0),
        ("1. Apples\n2. Blood oranges\n        for (int i = 0; i < n; i++) {", 0),
        ("12 + 30 = 42, 42 + 30 = 72, 72 + 30 = 102", 0),
        ("", 0),
    ],
)
def test_only_running_prose_counts(text, share):
    assert prose_shares([PROSE, text, "", PROSE]) == pytest.approx([1, share, 0, 1], abs=0.04)


def test_a_list_has_less_power_than_the_same_words_as_prose():
    detector, text = wmk.Detector(key=KEY), UNMARKED[0]["text"]
    listed = detector.detect(text.replace(" ", "\n- "))
    assert (detector.detect(text).power > 0.9, listed.power < 0.1) == (True, True)


@pytest.mark.parametrize("form", ["text", "html", "statement", "junit", "sarif"])
def test_every_view_for_people_says_when_a_miss_rules_little_out(run, form):
    flags = ("--key", KEY, "--format", form, "--expect", "watermarked")
    for words, is_said in ((35, True), (500, False)):
        Path("a.txt").write_text(" ".join(UNMARKED[0]["text"].split()[:words]))
        assert (DOUBT in " ".join(run("detect", "a.txt", *flags).out.split())) == is_said


def test_an_inconclusive_record_has_power_and_an_error_none():
    short, error = wmk.Detector(key=KEY).detect_many(["Only a few words stand here.", None])
    assert (short.verdict, short.power < 0.1, error.power) == ("inconclusive", True, None)
