import json
import random
from pathlib import Path

import lxml.html
import pytest

from tests.support import write_lines
from tests.tracing.logs import REPLY, TEXTS, call, changes


def test_a_copy_is_first_and_the_rest_are_leads(trace):
    row = {"id": "it", "text": REPLY, "user": "ann"}
    record = trace(REPLY, row, flags=("--group-by", "user"))
    first, *rest = record["matches"]
    place = [first[name] for name in ("source", "line", "id", "group", "kind", "similarity")]
    assert place == ["log.jsonl", len(TEXTS) + 1, "it", "ann", "copy", 1]
    assert [match["kind"] for match in rest] == ["similar"] * 2
    assert 0.3 > rest[0]["similarity"] >= rest[1]["similarity"]
    assert "only a lead" in record["notes"][0]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("is visible", "is not visible", ("inserted", "", "not")),
        ("can climb", "can't climb", ("replaced", "can", "can't")),
        ("$4", "€4", ("replaced", "$", "€")),
        ("The harbour", "A harbour", ("replaced", "The", "A")),
        ("harbour light", "harbour", ("deleted", "light", "")),
        ("go free", "go home", ("replaced", "free", "home")),
        ("The council", "The mayor lied. The council", ("inserted", "", "The mayor lied.")),
        ("$4", "$-4", ("replaced", "4", "-4")),
        ("$4", "$4.5", ("replaced", "4", "4.5")),
        ("winter. Its", "winter? Its", ("replaced", ".", "?")),
        ("family, and", "family and", ("deleted", ",", "")),
        ("in 1871", "in > 1871", ("inserted", "", ">")),
        ("the gallery", "the Gallery", ("replaced", "gallery", "Gallery")),
        ("go free.", "go free, if local.", ("inserted", "", ", if local")),
        ("go free.", "go free. Not really.", ("inserted", "", "Not really.")),
        ("go free.", "go free", ("deleted", ".", "")),
        (REPLY[:83], "", ("deleted", REPLY[:82], "")),
        (REPLY[-38:], "", ("deleted", REPLY[-37:], "")),
    ],
)
def test_one_change_is_the_only_one_listed(trace, old, new, expected):
    suspect = REPLY.replace(old, new)
    first = trace(suspect)["matches"][0]
    assert (first["id"], first["kind"], changes(first)) == ("it", "edited", [expected])
    (change,) = first["changes"]
    assert suspect[change["start"] : change["end"]] == change["suspect"]
    assert REPLY[change["logged_start"] : change["logged_end"]] == change["logged"]


@pytest.mark.parametrize(
    ("suspect", "note"),
    [
        (REPLY[83:343], "leaves out"),
        (REPLY[90:338], "inside a word"),
        (f"{TEXTS[0][::-1]}\n\n{REPLY}\n\nAnd that is that.", "does not account for"),
        (REPLY.replace(" ", "\r\n> "), "not listed: markup."),
        ("## " + REPLY.replace("The lamp", "**The lamp**"), "markup."),
        (REPLY.replace("o", "\u043e").replace("ar", "a\u200br"), "not listed: hidden or look"),
    ],
    ids=["part", "cut", "among other text", "quoted", "styled", "disguised"],
)
def test_a_copy_says_how_it_differs(trace, suspect, note):
    first = trace(suspect)["matches"][0]
    assert (first["id"], first["kind"]) == ("it", "copy")
    assert note in " ".join(first["notes"])


def test_words_added_to_an_excerpt_are_a_change(trace):
    first = trace(REPLY[:236] + " The keeper was a spy.")["matches"][0]
    assert changes(first)[0][0] == "inserted"
    assert "keeper was a spy" in changes(first)[0][2]


def test_moved_words_are_not_called_new(trace):
    first, second, *rest = REPLY.split(". ")
    match = trace(". ".join([first, *rest[:2], second, *rest[2:]]))["matches"][0]
    assert [change["moved"] for change in match["changes"]] == [True, True]


def test_the_same_words_in_another_order_are_only_similar(trace):
    words = REPLY.split()
    random.Random(0).shuffle(words)
    first = trace(" ".join(words))["matches"][0]
    assert (first["id"], first["kind"], first["changes"]) == ("it", "similar", [])


def test_one_long_run_or_a_loop_is_no_copy(trace):
    run_of_28 = " ".join(REPLY.split()[:28])
    rows = [{"text": REPLY}, {"text": run_of_28}, {"text": "The harbour light was built. " * 50}]
    record = trace(f"{run_of_28} {TEXTS[0][::-1]}", *rows)
    assert {match["kind"] for match in record["matches"]} == {"similar"}


def test_text_without_spaces_is_compared_by_characters(trace):
    reply = "".join(map(chr, random.Random(0).choices(range(0x4E00, 0x5000), k=120)))
    first = trace(reply[:60] + "不" + reply[60:], {"text": reply})["matches"][0]
    assert changes(first) == [("inserted", "", "不")]


def test_words_in_a_prompt_are_no_match_but_a_note(trace):
    record = trace(REPLY, call("It is about a lighthouse.", f"Sum this up: {REPLY}"))
    assert {match["kind"] for match in record["matches"]} == {"similar"}
    assert record["in_prompt_of"]["line"] == len(TEXTS) + 1
    first = trace(REPLY, call(REPLY, f"Repeat this: {REPLY}"))["matches"][0]
    assert first["kind"] == "copy"
    assert "prompt has 85 of the suspect's words" in first["notes"][0]


def test_equal_records_are_counted_and_none_is_singled_out(run, trace):
    record = trace(REPLY, *[{"text": REPLY}] * 40, {"text": REPLY.replace("1871", "1872")})
    assert [match["equal_matches"] for match in record["matches"]] == [40] * 3
    assert "41 records share long stretches" in record["notes"][1]
    assert run("trace", "suspect.txt", "--in", "log.jsonl").out.startswith(
        "40 records match equally"
    )


def test_the_comparison_is_shown_and_stays_text(run):
    Path("suspect.txt").write_text(REPLY.replace("is visible", "is <i>not\x1b[2J visible"))
    Path("reply.txt").write_text(REPLY)
    shown = run("trace", "suspect.txt", "--in", ".").out  # where it must not find itself
    assert shown.startswith("Edited copy found: suspect.txt\n  edited")
    assert "is [<i>not\\x1b[2J] visible" in shown
    page = lxml.html.fromstring(run("trace", "suspect.txt", "--in", ".", "--format", "html").out)
    assert ({*page.xpath("//td/ins/text()")}, list(page.iter("i"))) == ({"<i>not\\x1b[2J"}, [])


def test_what_cannot_be_read_is_an_error_and_is_noted(run):
    write_lines(Path("suspects.jsonl"), [{"text": REPLY}, {"text": "..."}])
    write_lines(Path("log.jsonl"), [{"text": TEXTS[0]}, {"token_ids": [1, 2, 3]}])
    ran = run("trace", "suspects.jsonl", "--in", "log.jsonl", "--format", "json")
    read, empty = json.loads(ran.out)["results"]
    assert (ran.status, empty["error"]) == (2, "it has no words to look for")
    assert "could not be read" in read["notes"][-1]
    assert "log.jsonl:2: it has only token ids" in ran.err
    nothing = run("trace", "suspects.jsonl", "--in", "log.jsonl", "--where", "id == 'x'")
    assert (nothing.status, nothing.out) == (2, "")
    assert "found no text in the logs" in nothing.err


def test_text_that_a_pages_layout_leaves_out_is_traced_too(run):
    page = f"<html><body><p>{TEXTS[0]}</p><img alt='{REPLY}'></body></html>"
    Path("suspect.html").write_text(page)
    Path("reply.txt").write_text(REPLY)
    records = run("trace", "suspect.html", "--in", "reply.txt", "--format", "jsonl").records
    assert "copy" in [record["matches"][0]["kind"] for record in records]


def test_a_copy_in_a_field_beside_the_text_is_found_and_placed(trace):
    first = trace(REPLY, {"id": "it", "text": "Done.", "draft": {"body": REPLY}})["matches"][0]
    assert (first["id"], first["kind"], first["part"]) == ("it", "copy", "other")
    assert "draft.body" in " ".join(first["notes"])


def test_a_reply_ranks_ahead_of_its_repeats(trace):
    record = trace(REPLY, *[{"text": "Done.", "quoted": REPLY}] * 5, {"id": "it", "text": REPLY})
    (source,) = record["sources"]
    assert (record["matches"][0]["id"], source["id"], source["equal_matches"]) == ("it", "it", 1)
