"""A container gives every character of its text, and tells what is hidden from what is shown."""

import lzma
import random
import re
from html import escape
from pathlib import Path

import pytest

from tests.inputs.containers.test_office import OFFICE
from tests.inputs.containers.test_planted_marks import drawing, html, open_text, paragraphs, word
from tests.inputs.files import docx, epub, mail, odt, paragraph, pptx, run_of, xlsx
from tests.inputs.test_containers import JOINED, PROSE, read
from tests.labels import signing
from tests.labels.test_in_text import tags
from tests.support import KEY, UNMARKED
from wmk.inputs.places import Places

MICROSOFT = "\u200b\u034f\u2060\u200b"


def rtf(text):
    def spelled(line):
        units = memoryview(line.encode("utf-16-le")).cast("h")
        return "".join(
            chr(u) if 0 < u < 128 and chr(u) not in "\\{}" else f"\\u{u}?" for u in units
        )

    return "{\\rtf1\\ansi " + "".join(f"{spelled(line)}\\par " for line in paragraphs(text)) + "}"


def as_references(markup):
    return markup.encode("ascii", "xmlcharrefreplace").decode()


def slide(chance, text):
    box = f"<drawing:text-box>{open_text(chance, text)}</drawing:text-box>"
    page = f"<drawing:page><drawing:frame>{box}</drawing:frame></drawing:page>"
    return odt(page, kind="presentation")


def sheet(chance, text):
    cell = "".join(f"<text:p>{escape(line)}</text:p>" for line in text.split("\n"))
    cell = f'<table:table-cell office:value-type="string">{cell}</table:table-cell>'
    table = f'<table:table table:name="A"><table:table-row>{cell}</table:table-row></table:table>'
    return odt(table, kind="spreadsheet")


CONTAINERS = {
    "docx": lambda chance, text: docx(word(chance, text)),
    "odt": lambda chance, text: odt(as_references(open_text(chance, text))),
    "pptx": lambda chance, text: pptx(drawing(chance, text)),
    "odp": slide,
    "xlsx": lambda chance, text: xlsx([["text"], [text]]),
    "ods": sheet,
    "epub": lambda chance, text: epub([html(chance, text)]),
    "rtf": lambda chance, text: rtf(text),
    "html": lambda chance, text: as_references(html(chance, text)),
    "eml": lambda chance, text: mail(text, cte="base64"),
    "mht": lambda chance, text: mail(html(chance, text), subtype="html"),
    "srt": lambda chance, text: "1\n00:00:01,000 --> 00:00:02,000\n" + "\n".join(paragraphs(text)),
    "tex": lambda chance, text: f"\\begin{{document}}\n{text}\n\\end{{document}}",
}


def at_an_edge_or_within(chance, text, label):
    at = chance.choice([0, len(text), text.index("\n"), chance.randrange(len(text))])
    return text[:at] + label + text[at:]


def between_letters(chance, text, characters):
    return re.sub(r"(?<=\w)(?=\w)", lambda _: chance.choice([*characters, *[""] * 30]), text)


def at_spaces(chance, text, spaces):
    return re.sub(" ", lambda _: chance.choice(spaces), text)


CHANGES = {
    "microsoft": lambda c, text: at_an_edge_or_within(c, text, MICROSOFT),
    "tags": lambda c, text: at_an_edge_or_within(c, text, tags("made by a model")),
    "c2pa": lambda c, text: signing.signed_text(text.replace("'", "\u2019")),
    "zero-width": lambda c, text: between_letters(c, text, "\u200b\u200c\u200d\u2060\ufeff"),
    "soft hyphens": lambda c, text: between_letters(c, text, "\xad"),
    "look-alikes": lambda c, text: text.replace(c.choice("aeo"), "\u043e"),
    "odd spaces": lambda c, text: at_spaces(c, text, " \xa0\u2004\u2008\u2009\u202f\u205f"),
}
TEXTS = [
    row["text"] for row in UNMARKED if re.fullmatch(r"(?a)[\w ,.']+(\n\n[\w ,.']+)+", row["text"])
]


def finding(record):
    repairs = [*record["tampering"], *record["reformatting"]]
    return (
        [(own["kind"], own["status"], own["details"].get("text")) for own in record["labels"]],
        [(own["kind"], own["count"]) for own in repairs if own["kind"] != "curly quotes"],
    )


@pytest.mark.parametrize(
    "command", [["detect", "--key", KEY], ["inspect"]], ids=["detect", "inspect"]
)
@pytest.mark.parametrize("change", CHANGES)
def test_each_container_gets_the_finding_of_the_plain_text(change, command, run):
    chance = random.Random(f"{change} {command}")
    names = []
    for suffix, contain in CONTAINERS.items():
        text = CHANGES[change](chance, chance.choice(TEXTS).strip())
        data = contain(chance, text)
        Path(f"a.{suffix}").write_bytes(data.encode() if isinstance(data, str) else bytes(data))
        Path(f"{suffix}.txt").write_bytes(text.encode())
        names += [f"{suffix}.txt", f"a.{suffix}"]
    found = list(map(finding, run(*command, *names, "--format", "jsonl").records))
    assert all(any(plain) for plain in found[::2])
    if change == "c2pa":  # a cue cannot hold the blank lines that were signed
        found[names.index("srt.txt")] = [("c2pa", "unverified", None)], []
    assert dict(zip(CONTAINERS, found[1::2], strict=True)) == dict(
        zip(CONTAINERS, found[::2], strict=True)
    )


@pytest.mark.parametrize("kind", ["doc", "ppt"])
def test_libreoffices_binary_files_keep_their_invisible_characters(kind):
    (document,) = read("a", lzma.decompress((OFFICE / f"unseen.{kind}.xz").read_bytes()))
    assert document.text.count(MICROSOFT) == 2
    assert "t\u200bhe\u2009bo\ufeff\u200c\u200d\u2062a\U000e0041" in document.text


STYLES = "".join(
    f'<style:style style:name="{name}" style:family="text">'
    f"<style:text-properties {look}/></style:style>"
    for name, look in {
        "h": 'text:display="none"',
        "s": 'style:text-line-through-style="solid"',
    }.items()
)
WITH_HIDDEN_TEXT = {
    "doc": lzma.decompress((OFFICE / "unseen.doc.xz").read_bytes()),
    "rtf": f"{{\\rtf1 {PROSE}\\par Struck {{\\strike words}} stay. \\v {JOINED}\\v0  The end.}}",
    "odt": odt(
        f'<text:p>{PROSE}</text:p><text:p>Struck <text:span text:style-name="s">words</text:span> '
        f'stay. <text:span text:style-name="h">{JOINED}</text:span> The end.</text:p>',
        automatic_styles=STYLES,
    ),
}


@pytest.mark.parametrize("kind", WITH_HIDDEN_TEXT)
def test_hidden_text_is_not_the_body(kind):
    (document,) = read("a", WITH_HIDDEN_TEXT[kind])
    ((start, end, outside),) = [(own.start, own.end, own.kind) for own in document.asides]
    assert (outside, document.text[start:end].strip()) == ("hidden", JOINED)
    assert "hidden text" in document.notes[0].for_layperson


def test_a_hidden_section_is_not_the_body():
    section = f'<text:section text:display="none"><text:p>{PROSE}</text:p></text:section>'
    (document,) = read("a.odt", odt(f"<text:p>{JOINED}</text:p>{section}"))
    assert (document.text, PROSE in document.renderings[0].text) == (JOINED, True)


def test_a_picture_in_rtf_is_left_as_it_is():
    data = b"{\\rtf1 {\\pict\\pngblip\\bin8 \x89PNG\\v\\~}" + rtf(MICROSOFT + PROSE).encode()[6:]
    assert read("a.rtf", data)[0].text == MICROSOFT + PROSE


def quoted(document):
    versions = [document, *map(document.written_as, document.renderings)]
    return {Places(each).characters(0, len(each.text)) for each in versions}


def test_a_quotation_has_the_files_own_characters_in_every_reading():
    typed = f"\u201cIt\u2019s \ufb01ne\u2026\u201d 2*3, `x` and **stars**. {PROSE}"
    (document,) = read("a.docx", docx(f"<w:p>{run_of('Bold ', '<w:b/>')}</w:p>{paragraph(typed)}"))
    assert document.text.startswith('**Bold**\n\n"It\'s fine..." 2*3')
    assert (len(document.renderings), quoted(document)) == (2, {f"Bold\n\n{typed}"})


def test_a_forwarded_mails_headers_are_not_quoted_as_a_numbered_list():
    body = f"See below:\n\nDate: Mon, 28 Dec 2026\nSubject: Look at this\n\n{PROSE}"
    (document,) = read("a.eml", mail(body))
    assert "1. **Date" in document.renderings[0].text
    assert quoted(document) == {body}
