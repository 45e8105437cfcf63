"""What the terminal, the page and the statement show, and what they keep out."""

import base64
import hashlib
import json
from pathlib import Path

import lxml.html
import pytest

from tests.reports.test_signed import write_keys
from tests.support import write_lines
from tests.tracing.logs import REPLY

PRIVATE = "The harbour council owes Ms Okafor an apology about her keeper's cottage and its lease."
SUSPECT = REPLY.replace("$4", "$40")[:-38] + " Tickets cost $40."


@pytest.fixture
def shown(run):
    Path("logs").mkdir()
    write_lines(Path("logs/ann.jsonl"), [{"id": "it", "text": REPLY}])
    write_lines(Path("logs/okafor.jsonl"), [{"id": "lead", "text": PRIVATE}])

    def show(suspect, chosen, *flags):
        Path("post.txt").write_text(suspect)
        ran = run("trace", "post.txt", "--in", "logs", "--format", chosen, *flags)
        assert ran.status == 0
        return ran.out

    return show


def words_of(page):
    return " ".join(lxml.html.fromstring(page).text_content().split())


def test_no_view_has_a_lead_beside_a_copy_but_the_record_does(shown):
    for chosen in ("text", "html", "statement"):
        out = shown(SUSPECT, chosen).lower()
        assert "edited copy found" in out
        assert "okafor" not in out
        assert "lead" not in out
    assert [match["id"] for match in json.loads(shown(SUSPECT, "jsonl"))["matches"]] == [
        "it",
        "lead",
    ]


def test_only_a_page_with_nothing_better_has_a_leads_text(shown):
    suspect = "An apology is owed by the council over the lease of a cottage."
    assert PRIVATE in words_of(shown(suspect, "html"))
    assert "okafor.jsonl:1" in shown(suspect, "text")
    assert "okafor" not in shown(suspect, "statement").lower()


def test_another_answer_from_the_same_template_stays_out(shown):
    write_lines(Path("logs/bob.jsonl"), [{"text": REPLY.replace("The council", "Mr Zhivago")}])
    for chosen in ("text", "html", "statement"):
        assert "Zhivago" not in shown(REPLY, chosen)


def test_every_view_shows_what_an_excerpt_leaves_out(shown):
    for chosen in ("text", "html", "statement"):
        out = " ".join(shown(REPLY[83:236], chosen).split())
        assert "Left out before it" in out
        assert "two colliers ran aground" in out


def test_a_signed_statement_verifies_with_its_files(run, shown):
    write_keys(1)
    flags = "--sign", "private.pem", "--operator", "A. Clerk", "--where", "id != 'x'"
    page = shown(SUSPECT, "statement", *flags)
    hashed = SUSPECT.encode(), REPLY.encode(), Path("logs/ann.jsonl").read_bytes()
    for expected in (
        *(hashlib.sha256(data).hexdigest() for data in hashed),
        *("A. Clerk", "UTC", "Searched 2 logged texts in logs.", "--where id != 'x'", "$40."),
    ):
        assert expected in words_of(page)
    assert b"okafor" not in base64.b64decode(page.rsplit(" ", 2)[1]).lower()

    def verify(text, *files):
        Path("statement.html").write_text(text)
        return run("verify", "statement.html", *files, "--public-key", "public.pem").status

    assert verify(page, "post.txt", "logs/ann.jsonl") == 0
    assert verify(page.replace("Replaced", "Put in")) == 1
    Path("post.txt").write_text(REPLY)
    assert verify(page, "post.txt") == 1


def test_a_statement_lists_every_change(shown):
    long = " ".join(f"Entry {n} of the ledger shows {n * 37} crates of salt." for n in range(30))
    write_lines(Path("logs/ledger.jsonl"), [{"text": long}])
    assert words_of(shown(long.replace("salt", "rum"), "statement")).count("Replaced") == 30


def test_a_record_can_be_signed_too(run, shown):
    write_keys(1)
    Path("report.json").write_text(shown(SUSPECT, "json", "--sign", "private.pem"))
    assert run("verify", "report.json", "post.txt", "--public-key", "public.pem").status == 0
    refused = run("trace", "post.txt", "--in", "logs", "--format", "html", "--sign", "private.pem")
    assert (refused.status, refused.out) == (2, "")


def test_every_view_quotes_what_the_suspect_adds_to_a_whole_reply(shown):
    for chosen in ("text", "html", "statement"):
        out = " ".join(shown(f"{REPLY}\n\nBreak in at night. Nobody checks.", chosen).split())
        assert "Other text after it" in out
        assert "Break in at night." in out


def test_a_splice_that_drops_a_clause_shows_the_clause(shown):
    clause = "you have a harness and the warden is with you"
    climb = "You may walk all the way round the outside of the gallery"
    write_lines(Path("logs/bob.jsonl"), [{"text": f"Dear Zhivago. {climb} if {clause}. Bye."}])
    for chosen in ("text", "html", "statement"):
        out = " ".join(shown(f"{REPLY[:82]} {climb}.", chosen).split())
        assert "inside a logged sentence" in out
        assert clause in out
        assert "Zhivago" not in out


def test_a_page_that_names_a_source_holds_no_other_leads_text(shown):
    own = "We went on Sunday, as the council had told us to, and my aunt grumbled all the way."
    page = words_of(shown(f"{own} {REPLY[:82]} So much for the keeper's cottage.", "html"))
    assert "No copy found" in page
    assert "stand in 1 record" in page
    assert PRIVATE not in page


def test_a_change_that_cannot_be_seen_is_explained(shown):
    assert "by letters that look alike" in shown(REPLY.replace("tower", "t\u043ewer"), "text")
