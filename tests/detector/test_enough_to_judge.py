"""Whether a document is judged depends on no score."""

from email.message import EmailMessage
from pathlib import Path

import pytest

import wmk
from tests.support import KEY, MARKED, UNMARKED, write_lines


def cut_ids(row):
    record = {"text": row["text"], "token_ids": row["token_ids"][:15]}
    return write_lines(Path("cut.jsonl"), [record])


def mail_with_a_short_plain_part(row):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@example.org", "Draft"
    mail.set_content("Please open this message in a program that shows HTML.")
    mail.add_alternative(f"<html><body><p>{row['text']}</p></body></html>", subtype="html")
    Path("a.eml").write_bytes(bytes(mail))
    return Path("a.eml")


@pytest.mark.parametrize("saved", [cut_ids, mail_with_a_short_plain_part])
def test_one_long_reading_is_enough_under_every_key(saved):
    path = saved(UNMARKED[0])
    for key in range(100):
        scan = wmk.Detector(key=key).scan(path, expect="watermarked")
        (result,) = scan
        assert (result.verdict, result.scored_tokens >= 25) == ("not_detected", True), key
        assert (scan.summary["judged"], scan.summary["gate"]["passed"]) == (1, False), key


def test_the_strongest_watermark_does_not_decide_it():
    ids = list(range(100, 128))  # 27 tokens have a context of one, and 24 a context of four
    for key in range(30):
        marks = [wmk.Watermark(key), wmk.Watermark(key, name="narrow", context_width=1)]
        assert wmk.Detector(marks).detect(ids).verdict == "not_detected"


def test_a_mark_that_is_strongest_in_a_short_reading_is_judged():
    row = MARKED[0]
    record = {"text": UNMARKED[0]["text"], "token_ids": row["token_ids"][:100]}
    path = write_lines(Path("a.jsonl"), [record])
    scan = wmk.Detector(key=KEY, min_tokens=120).scan(path, expect="watermarked")
    (result,) = scan
    assert (result.verdict, result.scored_tokens < 120) == ("detected", True)
    assert scan.summary["judged"] == 1
