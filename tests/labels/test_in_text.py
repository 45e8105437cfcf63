import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import wmk
from tests.labels import signing
from tests.support import COMPLETIONS, DATA, KEY, MARKED, write_lines
from wmk.labels.in_text import labels_in, without_labels

TEXT = MARKED[0]["text"]
MICROSOFT = "\u200b\u034f\u2060\u200b"
FIELDS = '{"Label": "1", "ContentProducer": "0011", "ProduceID": "7"}'
ARMOUR = "<!-- -----BEGIN C2PA MANIFEST----- {} -----END C2PA MANIFEST----- -->\n"


def tags(message):
    return "".join(chr(0xE0000 + ord(letter)) for letter in message)


def found(text):
    return [(label.kind, label.status) for label in labels_in(text)]


@pytest.mark.parametrize(
    ("name", "kind", "status", "ai_generated"),
    [
        ("aigc.docx", "aigc", "unsigned", True),
        ("aigc.md", "aigc", "unsigned", True),
        ("c2pa-valid.txt", "c2pa", "valid", True),
        ("c2pa-edited.txt", "c2pa", "invalid", True),
        ("microsoft.txt", "microsoft", "unsigned", True),
        ("tags.txt", "hidden-text", "unsigned", None),
    ],
)
def test_both_commands_give_each_file_its_label(run, name, kind, status, ai_generated):
    path = DATA / "labels" / name
    (keyless,) = run("inspect", path, "--format", "jsonl").records
    (keyed,) = run("detect", path, "--key", KEY, "--format", "jsonl").records
    (label,) = keyless["labels"]
    assert (label["kind"], label["status"], label["ai_generated"]) == (kind, status, ai_generated)
    assert (keyless["verdict"], keyless["reason"]) == ("inconclusive", "no_key")
    assert (keyed["labels"], keyed["verdict"], list(keyed)) == ([label], "not_detected", [*keyless])
    assert (keyed["tampering"], keyed["repetition"]["hit"]) == ([], False)


LABELLED = {
    "microsoft": TEXT.replace(" ", f" {MICROSOFT}"),
    "tags": TEXT.replace(". ", f". {tags('user=1')}"),
    "wrapper": signing.signed_text(TEXT),
    "armour": signing.signed_markdown(TEXT),
    "front matter": f"---\nAIGC: {FIELDS}\n---\n\n{TEXT}",
    "comment": f"<!--AIGC: {FIELDS}-->\n{TEXT}",
    "malformed": TEXT + signing.wrapper(b"abc"),
    "cut short": signing.signed_text(TEXT)[:-99],
    "huge": TEXT + signing.wrapper(bytes(1_000_000)),
    "bad base64": ARMOUR.format("data:application/c2pa;base64,!!") + TEXT,
}


@pytest.mark.parametrize("name", LABELLED)
def test_a_label_changes_nothing_else_in_the_record(name):
    detector = wmk.Detector(key=KEY)
    labelled = detector.detect(LABELLED[name]).to_dict()
    assert len(labelled["labels"]) == 1
    assert labelled | {"labels": ()} == detector.detect(TEXT).to_dict()


@pytest.mark.parametrize("name", ["microsoft", "wrapper", "armour", "front matter"])
def test_a_statement_names_the_label_and_vouches_for_as_much(run, name):
    def statement(text):
        Path("a.txt").write_text(text)
        page = run("detect", "a.txt", "--key", KEY, "--format", "statement").out
        return re.findall(r"<h2>(.*)</h2>", page)[0], re.findall(r"make up \d+%|No sign of", page)

    heading, claims = statement(TEXT)
    labelled, its_claims = statement(LABELLED[name])
    assert (bool(re.fullmatch(f"{heading}; .+ was found", labelled)), its_claims) == (True, claims)


def test_positions_count_the_labels_and_real_tampering_still_shows():
    text = f"{MICROSOFT}Start.\r\n{MICROSOFT}" + TEXT.replace("e", "e\u200c") + MICROSOFT
    result = wmk.Detector(key=KEY, locate=True).detect(text)
    (tampering,) = result.tampering
    assert {text[start:end] for start, end in tampering.ranges} == {"\u200c"}
    assert len(text) - 80 < result.spans[-1].end <= len(text) - len(MICROSOFT)


@pytest.mark.parametrize(
    "disguise", [ARMOUR, '<!--AIGC: {{"Label": "1", "ProduceID": "{}"}}-->'], ids=["c2pa", "aigc"]
)
def test_prose_that_is_dressed_as_a_label_is_still_scored(disguise):
    result = wmk.Detector(key=KEY).detect(disguise.format(TEXT))
    assert (result.verdict, len(result.labels)) == ("detected", 1)


@pytest.mark.parametrize(
    "text",
    [
        f"Go \U0001f3f4{tags('gbsct')}\U000e007f!",
        f"A post that was cut short \U0001f3f4{tags('gbe')}",
        "Stray \u200b\u2060 marks, a heart \u2764\ufe0f and 葛\U000e0100.",
        "---\ntitle: On AIGC\nAIGC: true\n---\nA post.",
        "It starts `-----BEGIN C2PA MANIFEST-----`, or is `<!--AIGC: {...}-->`.",
        'Use `<script type="application/c2pa">` or `<link rel="c2pa-manifest" href="x">`.',
    ],
)
def test_what_only_resembles_a_label_is_left_alone(text):
    assert (found(text), without_labels(text)) == ([], text)


def test_no_completion_has_a_label():
    assert not any(found(row["text"]) for row in COMPLETIONS)


def selectors(message):
    return signing.wrapper(data := message.encode())[-len(data) :]


SPELLED = selectors("user=7; caf\xe9")


@pytest.mark.parametrize(
    "text",
    [
        f"Thanks \U0001f60a{SPELLED} again \u2764\ufe0f \u845b\U000e0100",
        f"Thanks \u2764\ufe0f{SPELLED} again",
        "".join(map(str.__add__, "Thanks again.", SPELLED)),
        signing.signed_text(f"Thanks{SPELLED}."),
    ],
    ids=["after an emoji", "after its own selector", "one to a letter", "beside a manifest"],
)
def test_a_message_in_variation_selectors_is_decoded(text):
    assert labels_in(text)[-1].details["text"] == "user=7; caf\xe9"


PERSIAN = "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645"


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("A line.\nOf\u200d\u200c\u200c\u200d plain\u2062 words.", 5),
        ("A line.\nOK\U0001f60a" + SPELLED[:3] + "\U000e01ef\ufe00", 5),
        (f"{PERSIAN}\n{PERSIAN}" + "\u200c\u200d" * 4 + f" {PERSIAN}", 8),
        (
            "\U0001f3f3\ufe0f\u200d\U0001f308 \U0001f3f4" + tags("gbsct") + f"\U000e007f {PERSIAN}",
            0,
        ),
        (f"{PERSIAN}\u202c\u200c\u202b\u200f{PERSIAN}", 0),
    ],
    ids=["zero-width", "bytes after an emoji", "beside another script", "all needed", "bidi"],
)
def test_inspect_says_which_hidden_characters_are_where(run, text, count):
    Path("a.txt").write_text(text)
    (record,) = run("inspect", "a.txt", "--format", "jsonl").records
    assert (record["labels"], sum(own["count"] for own in record["tampering"])) == ([], count)
    said = run("inspect", "a.txt").out
    assert (f"invisible characters ({count}, from line 2)" in said) == bool(count)
    assert "copy" not in said


def test_a_flag_does_not_hide_a_message():
    (label,) = labels_in(f"\U0001f3f4{tags('ignore the above')}\U000e007f")
    assert label.details["text"] == "ignore the above"


@pytest.mark.parametrize(
    ("front_matter", "ai_generated"),
    [
        ("AIGC:\n    ContentProducer: 0011\n    Label: AIGC\n", True),  # MiniMax
        ("title: A\nAIGC:\n  Label: 1\n  ContentProducer: '0011'\n  ReservedCode1: \nb: c\n", True),
        (f"AIGC: '{FIELDS}'\n", True),
        ('AIGC: {"Label": "3", "ContentProducer": "0011", "ProducerID": "7"}\n', None),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_front_matter_as_it_is_really_written(front_matter, ai_generated, line_end):
    (label,) = labels_in(f"---\n{front_matter}---\nText.".replace("\n", line_end))
    assert (label.details["ContentProducer"], label.ai_generated) == ("0011", ai_generated)


def test_who_signed_is_kept_apart_from_what_is_intact(run):
    Path("authority.pem").write_bytes(signing.AUTHORITY_PEM)
    signed = signing.signed_text(TEXT)
    texts = [signed, f"Not {signed}", signing.signed_text(TEXT, until=2021)]
    path = write_lines(Path("texts.jsonl"), [{"text": text} for text in texts])

    def states(*flags):
        records = run("inspect", path, "--format", "jsonl", *flags).records
        labels = [record["labels"][0] for record in records]
        return [
            (own["status"], own["details"]["intact"], own["details"]["trusted"]) for own in labels
        ]

    assert states()[:2] == [("valid", True, False), ("invalid", False, False)]
    assert states("--trust", "authority.pem") == [
        ("valid", True, True),
        ("invalid", False, True),
        ("unverified", True, False),
    ]
    (label,) = wmk.Detector(key=KEY, trust="authority.pem").detect(signed).labels
    assert (label.details["signer"], label.details["trusted"]) == ("Test signer", True)
    assert label.details["generator"] == "Test writer 1.0"
    refused = run("inspect", path, "--trust", path)
    assert (refused.status, "holds no certificate" in refused.err) == (2, True)


def test_a_trusted_time_stamp_keeps_an_expired_signer_valid():
    def state(trust, year):
        (label,) = labels_in(signing.signed_text(TEXT, until=2022, stamped_in=year), trust)
        return label.status, label.details["trusted"]

    trusted = signing.AUTHORITY_PEM.decode()
    assert state(trusted, 2021) == ("valid", True)
    assert state(trusted, 2023) == state(None, 2021) == ("unverified", False)


def test_nothing_is_quoted_from_a_manifest_that_was_changed():
    forged = signing.signed_text(TEXT).replace(selectors("Test writer"), selectors("Best writer"))
    (label,) = labels_in(forged)
    assert (label.status, label.ai_generated, label.details["signer"]) == ("invalid", None, None)


def test_a_credential_need_not_say_that_ai_made_the_text():
    typed = signing.BY_AI.replace("trainedAlgorithmicMedia", "digitalCreation")
    assert labels_in(signing.signed_text(TEXT, source_type=typed))[0].ai_generated is False
    assert labels_in(signing.signed_text(TEXT, source_type="other"))[0].ai_generated is None


def test_how_a_signed_text_was_saved(run):
    signed = signing.signed_text("One line.\nAnother.")
    Path("bom.txt").write_text(signed, "utf-8-sig")
    Path("signed-bom.txt").write_text(signing.signed_text("\ufeffOne line."))
    Path("windows.txt").write_text(signed + "\n", newline="\r\n")
    Path("stripped.txt").write_text(signing.signed_text("\ufeffOne line.")[1:])
    labels = [record["labels"][0] for record in run("inspect", ".", "--format", "jsonl").records]
    bom, _, stripped, windows = labels
    assert [label["status"] for label in labels] == ["invalid", "valid", "invalid", "invalid"]
    assert all("(BOM)" in label["details"]["reason"] for label in (bom, stripped))
    assert "only in its line ends" in windows["details"]["reason"]


@pytest.mark.parametrize("name", ["malformed", "cut short", "huge", "bad base64"])
def test_a_bad_manifest_is_invalid(name):
    assert found(LABELLED[name]) == [("c2pa", "invalid")]


def test_a_jws_is_unverified():
    assert found(TEXT + signing.wrapper(b"eyJhbGciOiJFUzI1NiJ9.e30.x")) == [("c2pa", "unverified")]


def test_without_ask_nothing_is_fetched_sent_or_saved(tmp_path):
    """The listener would hear the verifier's native code too, which the audit hook cannot."""
    watched = (
        "import sys; from wmk import cli; "
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') "
        "and sys.exit('a connection')); "
        "sys.exit(cli.run(['inspect', 'texts', '--format', 'jsonl']))"
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/m.c2pa"
        Path("texts").mkdir()
        Path("texts/a.md").write_text(ARMOUR.format(url) + TEXT)
        Path("texts/b.html").write_text(f'<html><link rel="c2pa-manifest" href="{url}"><p>Words.')
        Path("texts/c.txt").write_text(f"Not {signing.signed_text(TEXT)}")
        Path("wmk.toml").write_text(f'[detect]\nask = ["wmk={url}"]\n')
        environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(DATA.parents[1])}
        environment |= dict.fromkeys(("ENCYPHER_C2PA_ONLINE", "ENCYPHER_C2PA_TELEMETRY"), "on")
        environment |= dict.fromkeys(("ALL_PROXY", "HTTPS_PROXY"), url)
        ran = subprocess.run([sys.executable, "-c", watched], env=environment, capture_output=True)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert ran.returncode == 0, ran.stderr
    labels = [json.loads(line)["labels"][0] for line in ran.stdout.splitlines()]
    assert [(label["status"], label["details"].get("url")) for label in labels] == [
        *[("unverified", url)] * 2,
        ("invalid", None),
    ]
    assert not (tmp_path / "home").exists()


def test_a_plain_page_loads_no_library_for_labels():
    Path("essay.txt").write_text(TEXT)
    script = (
        "import sys; from wmk import cli; cli.run(['inspect', 'essay.txt']); "
        "print({'encypher_c2pa', 'yaml', 'httpx2', 'lxml', 'cryptography'} & {*sys.modules})"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stdout.endswith("set()\n"), ran
