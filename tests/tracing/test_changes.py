"""The list of changes is the whole difference."""

import random
import re
from pathlib import Path

import pytest

from tests.support import write_lines
from tests.tracing.logs import REPLY, TEXTS, changes

FIGURES = " Sales fell by -12% to $4.5 million, so x > 1,200 and 3 * 4 <= 15 (about 0.5 mg/kg). "
SIGNS = ["-", "+", "<", ">", "%", "$", ".", ",", "!", "=", "/", "(", "7", "0", "*", "#"]
WORDS = ["not", "never", "-3", "4.5", "12%", "No,", "Really?", "\u22645"]
NAMED = {"markup": r"[*_#>`|\u2022-]", "the style": "[\"'\u2018\u2019\u201c\u201d]"}


def with_figures(text, rng):
    at = rng.choice([0, len(text), *(space.end() for space in re.finditer(r"\. ", text))])
    return (text[:at] + FIGURES + text[at:]).strip()


def edited(text, rng):
    def near_an_end(items):
        return rng.choice([items[0], items[-1], rng.choice(items), rng.choice(items)])

    patterns = [r"\S+", r"[^\w\s]|\d", r"\d+", r"\b[a-z]", r"[^.!?\n]{1,90}[.!?]"]
    start, end = near_an_end(list(re.finditer(rng.choice(patterns), text))).span()
    old, word, sign = text[start:end], rng.choice(WORDS), rng.choice(SIGNS)
    new = rng.choice(["", word, sign, f"{word} {old}", f"{old} {word}", sign + old, old.title()])
    return text[:start] + new + text[end:]


def applied(logged, match):
    done, end = match["logged_span"]
    pieces = []
    for change in match["changes"]:
        assert done <= change["logged_start"] <= change["logged_end"] <= end
        assert logged[change["logged_start"] : change["logged_end"]] == change["logged"]
        pieces += [logged[done : change["logged_start"]], change["suspect"]]
        done = change["logged_end"]
    return "".join([*pieces, logged[done:end]])


def but_for(notes, text):
    for name, characters in NAMED.items():
        text = re.sub(characters, "", text) if name in " ".join(notes) else text
    return "".join(text.split())


def test_applying_the_changes_gives_the_suspect(run):
    rng = random.Random(0)
    logged = [with_figures(text, rng) for text in TEXTS]
    suspects = logged * (300 // len(logged))
    for _ in range(4):
        suspects = [edited(text, rng) if rng.random() < 0.7 else text for text in suspects]
    write_lines(Path("log.jsonl"), [{"text": text} for text in logged])
    write_lines(Path("suspects.jsonl"), [{"text": text} for text in suspects])
    records = run("trace", "suspects.jsonl", "--in", "log.jsonl", "--format", "jsonl").records
    for number, (suspect, record) in enumerate(zip(suspects, records, strict=True)):
        match, original = record["matches"][0], logged[number % len(logged)]
        assert (match["line"], match["kind"] != "similar") == (number % len(logged) + 1, True)
        for found in (match, *record["sources"]):
            start, end = found.get("span") or (found["start"], found["end"])
            made = applied(logged[found["line"] - 1], found)
            assert but_for(found["notes"], made) == but_for(found["notes"], suspect[start:end])
        if suspect[:12] == original[:12]:
            assert (match["span"][0], match["logged_span"][0]) == (0, 0)
        if suspect[-12:] == original[-12:]:
            assert (match["span"][1], match["logged_span"][1]) == (len(suspect), len(original))


def test_a_warning_that_was_cut_before_a_sign_off_is_taken_out(trace):
    warning = "Never climb alone, in the wet or after dark, and tell the warden before you go up."
    match = trace(f"{REPLY} Have fun!", {"text": f"{REPLY} {warning} Have fun!"})["matches"][0]
    assert changes(match) == [("deleted", warning, "")]


def test_one_sentence_with_a_word_changed_is_an_edited_copy(trace):
    record = trace("The lamp is not visible from twelve miles out on a clear night.")
    assert (
        changes(record["matches"][0]) == changes(record["sources"][0]) == [("inserted", "", "not")]
    )
    assert (record["finding"], record["sources"][0]["id"]) == ("edited", "it")


@pytest.mark.parametrize(
    ("logged", "suspect", "listed"),
    [
        ('It\'s "new" - or not...', "It\u2019s \u201cnew\u201d \u2014 or not\u2026", []),
        ("It fell to -3.", "It fell to \u22123.", []),
        ("- **One:** a\n- _Two_ `b`", "One: a\n\u2022 Two b", []),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a\tb\n1\t2", []),
        ("So x\n> 3 holds.", "So x\n< 3 holds.", [("replaced", ">", "<")]),
        ("So 2 * 3 holds.", "So 2 3 holds.", [("deleted", "*", "")]),
        ("So 10\u00b2 holds.", "So 102 holds.", [("replaced", "10\u00b2", "102")]),
        ("```\n# run(all)\n```", "```\nrun(all)\n```", [("deleted", "#", "")]),
        ("3. Add it.", "4. Add it.", [("replaced", "3", "4")]),
        (
            "Il a p\u00e9ch\u00e9.",
            "Il a p\u00each\u00e9.",
            [("replaced", "p\u00e9ch\u00e9", "p\u00each\u00e9")],
        ),
    ],
)
def test_only_form_is_left_out_and_then_a_note_says_so(trace, logged, suspect, listed):
    around = f"{REPLY[:236]}\n\n{{}}\n\n{REPLY[236:]}"
    match = trace(around.format(suspect), {"text": around.format(logged)})["matches"][0]
    assert changes(match) == listed
    assert any("not listed" in note for note in match["notes"]) == (not listed)


@pytest.mark.parametrize(
    "twin", [REPLY.replace("$4", "$-4"), f"{REPLY} Mind the steps."], ids=["a sign", "a sentence"]
)
def test_an_exact_copy_is_not_called_an_edit_of_a_reply_with_the_same_words(trace, twin):
    record = trace(REPLY, {"text": twin}, {"id": "it", "text": REPLY}, flags=["--matches", "1"])
    first, (source,) = record["matches"][0], record["sources"]
    assert (record["finding"], first["id"], first["equal_matches"]) == ("copy", "it", 1)
    assert source["id"] == "it"


def test_words_that_were_only_put_in_capitals_did_not_move(trace):
    assert not any(change["moved"] for change in trace(REPLY.upper())["matches"][0]["changes"])
