import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

import wmk
from tests.support import KEY, MARKED, MODEL, UNMARKED, entry, random_ids, write_lines

TEMPLATE = UNMARKED[0]["text"][:400]
LETTERS = [{"text": f"Dear customer {n * 7919}, you owe ${n * 31}. {TEMPLATE}"} for n in range(60)]


def worst_rate(**options):
    texts = [letter["text"] for letter in LETTERS[20:]]
    results = (wmk.Detector(key=key, **options).detect_many(texts) for key in range(60))
    return max(np.mean([result.p_value <= 0.05 for result in own]) for own in results)


def test_no_key_flags_most_form_letters_once_their_template_is_known():
    assert worst_rate() > 0.5
    assert worst_rate(background=write_lines(Path("old.jsonl"), LETTERS[:20])) <= 0.2


@pytest.mark.parametrize("options", [{}, {"locate": True}])
def test_a_quoted_template_is_left_out_and_counted(options):
    Path("template.txt").write_text(TEMPLATE)
    text = f"{TEMPLATE}\n\n{MARKED[0]['text']}"
    plain = wmk.Detector(entry("synthid"), **options).detect(text)
    result = wmk.Detector(entry("synthid"), background="template.txt", **options).detect(text)
    assert result.scored_tokens + result.background_tokens == plain.scored_tokens
    assert (plain.background_tokens, result.verdict) == (0, "detected")
    assert result.background_tokens > 60


def test_only_what_a_hundredth_of_the_documents_share_is_left_out():
    rows = random_ids(0, 300, 30).tolist()
    common, rare = random_ids(1, 2, 30).tolist()
    rows[:5] = [common] * 3 + [rare] * 2
    path = write_lines(Path("old.jsonl"), [{"token_ids": ids} for ids in rows])
    results = wmk.Detector(key=1, background=path).detect_many([common, rare])
    assert [result.background_tokens for result in results] == [26, 0]


def test_a_text_that_is_all_background_is_not_a_clean_miss():
    Path("old.txt").write_text(MARKED[0]["text"])
    result = wmk.Detector(entry("synthid"), background="old.txt").detect(MARKED[0]["text"])
    assert (result.verdict, result.reason, result.scored_tokens) == (
        "inconclusive",
        "background",
        0,
    )


def test_a_marked_background_is_warned_of_and_a_statement_names_it(run):
    Path("old.txt").write_text(MARKED[0]["text"])
    Path("new.txt").write_text(MARKED[0]["text"])
    ran = run("detect", "new.txt", "--key", KEY, "--background", "old.txt", "--format", "statement")
    assert "old.txt is not unmarked" in ran.err
    assert "texts that were taken to be unmarked" in ran.out


def test_a_signed_report_pins_it(run):
    key = Ed25519PrivateKey.generate()
    Path("sign.pem").write_bytes(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    old = write_lines(Path("old.jsonl"), UNMARKED)
    log = write_lines(Path("a.jsonl"), MARKED[:1])
    ran = run("detect", log, "--key", KEY, "--background", old, "--sign", "sign.pem")
    settings = json.loads(ran.out)["provenance"]["settings"]
    assert settings["background_sha256"] == [hashlib.sha256(old.read_bytes()).hexdigest()]


def test_the_config_names_it_from_its_own_folder_and_the_summary_says_so(run):
    Path("project").mkdir()
    Path("project/template.txt").write_text(TEMPLATE)
    Path("project/wmk.toml").write_text(
        f'[detect]\nbackground = ["template.txt"]\n\n'
        f'[[watermark]]\nkey = "{KEY}"\ntokenizer = "{MODEL}"\n'
    )
    log = write_lines(Path("a.jsonl"), [{"text": f"{TEMPLATE} {UNMARKED[1]['text']}"}])
    ran = run("detect", log, "--config", "project/wmk.toml", "--format", "jsonl")
    assert ran.records[0]["background_tokens"] > 60
    assert "template.txt was taken to be unmarked" in ran.err


@pytest.mark.parametrize("content", [None, b"", b"\xff\xfe\xfa"])
def test_a_background_that_cannot_be_read_is_an_error(run, content):
    if content is not None:
        Path("old.txt").write_bytes(content)
    log = write_lines(Path("a.jsonl"), UNMARKED)
    ran = run("detect", log, "--key", KEY, "--background", "old.txt")
    assert (ran.status, "old.txt" in ran.err) == (2, True)


def test_a_run_warns_of_shared_text_until_it_is_background(run):
    old, new = (
        write_lines(Path("old.jsonl"), LETTERS[:20]),
        write_lines(Path("a.jsonl"), LETTERS[20:]),
    )
    assert "share much text" in run("detect", new, "--key", KEY).err
    assert "Warning" not in run("detect", new, "--key", KEY, "--background", old).err
    apart = write_lines(Path("b.jsonl"), [{"token_ids": r} for r in random_ids(0, 40, 50).tolist()])
    assert "Warning" not in run("detect", apart, "--key", KEY).err


def test_a_run_warns_of_a_short_context_until_it_has_a_background(run):
    log, old = (
        write_lines(Path("a.jsonl"), UNMARKED[1:]),
        write_lines(Path("b.jsonl"), UNMARKED[:1]),
    )
    flags = ("detect", log, "--key", 7, "--scheme", "unigram")
    assert "is so short" in run(*flags).err
    assert "is so short" not in run(*flags, "--background", old).err


def test_a_background_that_takes_most_of_the_evidence_does_not_pass_a_gate_in_silence(run):
    marked, unmarked = MARKED[0]["text"], UNMARKED[0]["text"]
    Path("background.txt").write_text(marked)
    Path("a.txt").write_text(f"{marked} {unmarked[:300]}")
    flags = ("--key", KEY, "--background", "background.txt", "--expect", "unwatermarked")
    ran = run("detect", "a.txt", *flags, "--format", "jsonl")
    assert (ran.status, "background took most of the evidence" in ran.err) == (0, True)
    assert "Most of its wording" in ran.records[0]["notes"][0]
