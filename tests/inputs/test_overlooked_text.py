"""Text that is easy to overlook is read, or named as unread. It never passes as unmarked."""

import base64
import quopri
from html import escape
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.inputs.files import (
    PICTURE,
    deletion,
    docx,
    mail,
    pdf,
    run_of,
    typeset,
    with_words_replaced,
    zipped,
)
from tests.inputs.test_containers import JOINED, LINES, PROSE, SAMPLES, read, text_of
from tests.support import KEY, MARKED
from wmk.inputs.reader import Reader

ESSAY = f"{PROSE} {JOINED}"


def outcome(name, content):
    """Each document's text, and each part that a gate fails on, by its name within the file."""
    documents = read(name, content, unreadable_is_error=True)
    texts = {d.source.removeprefix(name): d.text.strip() for d in documents if not d.error}
    return texts, [d.source.removeprefix(name) for d in documents if d.error]


def test_a_scan_under_a_few_typed_lines_is_scanned():
    data = pdf(typeset(LINES, y=780) + PICTURE)
    assert outcome("a.pdf", data) == ({"": JOINED}, ["/scanned-pages"])
    assert "Page 1 is scanned" in str(read("a.pdf", data)[0].notes[0])


@pytest.mark.parametrize(
    "page",
    [
        PICTURE + "3 Tr\n" + typeset(LINES),
        PICTURE + "3 Tr\n" + typeset(LINES[:1]),
        PICTURE.replace("500 0 0 700", "400 0 0 300") + typeset(LINES),
        PICTURE.replace("500 0 0 700", "500 0 0 450") + typeset(LINES * 4),
    ],
    ids=["OCR", "a short page's OCR", "a figure", "a large figure"],
)
def test_ocr_and_figures_are_read_as_text(page):
    (document,) = read("a.pdf", pdf(page), unreadable_is_error=True)
    notes = [] if "3 Tr" in page else ["pictures"]
    assert (document.text[:30], [note.code for note in document.notes]) == (JOINED[:30], notes)


@pytest.mark.parametrize("spacing", [0, 1.3, 2, 5, 12])
def test_spaced_type_is_read_as_words(spacing):
    lines = ["The boats lay on their sides in a", "harbour."]
    spaced = [f") {-100 * spacing} (".join(line) for line in lines]
    page = typeset(spaced, x=20).replace("Td (", "Td [(").replace(") Tj", ")] TJ")
    assert text_of("a.pdf", pdf(page)).split() == " ".join(lines).split()


def test_short_words_and_cells_are_not_joined():
    lines = ["it is as if he is to go on as we do", "1 2 3 4 5 6 7 8 9 0"]
    page = typeset(lines) + typeset(["1 2"], x=300, y=688)
    assert text_of("a.pdf", pdf(page)).split() == [*" ".join(lines).split(), "1", "2"]


def test_tracked_changes_do_not_hide_a_marked_original(run):
    Path("a.docx").write_bytes(docx(with_words_replaced(MARKED[0]["text"], every=3)))
    ran = run("detect", "a.docx", "--key", KEY, "--expect", "unwatermarked", "--format", "jsonl")
    assert (ran.status, "tracked changes rejected" in ran.out) == (1, True)


def test_every_kind_of_tracked_change_is_rejected():
    body = (
        f"<w:p><w:pPr><w:rPr><w:ins/></w:rPr></w:pPr>{run_of('One ')}</w:p>"
        f"<w:p><w:moveFrom>{run_of('two ')}</w:moveFrom>{run_of('three.')}</w:p>"
        f"<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{run_of('Four. ')}</w:p>"
        f"<w:p><w:moveTo>{run_of('two ')}</w:moveTo><w:ins>{deletion('Five.')}</w:ins></w:p>"
        f"<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc><w:p>{deletion('Six.')}</w:p></w:tc></w:tr>"
        "</w:tbl>"
    )
    (document,) = read("a.docx", docx(body))
    assert document.text == "One\n\nthree.\n\nFour. two"
    assert document.renderings[0].text == "One two three.\n\nFour.\n\nFive.\n\nSix."
    assert text_of("a.docx", docx(f"<w:p>{deletion(PROSE)}</w:p>")) == PROSE


@pytest.mark.parametrize("name", ["1.emlx", "nameless"])
def test_apple_mail_is_read(name):
    message = SAMPLES["a.eml"]
    assert text_of(name, b"%-10d\n%s<?xml?><plist/>" % (len(message), message)) == PROSE


def test_an_attachment_that_apple_mail_keeps_elsewhere_is_named():
    message = mail(PROSE, attachments={"a.docx": b""})
    message.get_payload()[1]["X-Apple-Content-Length"] = "900"
    assert outcome("1.partial.emlx", message) == ({"": PROSE}, ["/a.docx"])


@pytest.mark.parametrize("length", range(330, 390, 7))
@pytest.mark.parametrize("form", ["plain", "quoted", "html", "bare"])
def test_base64_pasted_into_a_mail_is_decoded(form, length):
    text = ESSAY[:length].strip()
    source = mail(text, cte="base64").as_string()
    source = source.partition("\n\n")[2] if form == "bare" else source
    lines = f"See below.\n\n{source}\nThanks".split("\n")
    body = "\n".join("> " * (form == "quoted") + line for line in lines)
    message = mail(body)
    if form == "html":
        message = mail("".join(f"<div>{escape(line)}</div>" for line in lines), subtype="html")
    texts, unread = outcome("m.eml", message)
    body, pasted = texts.values()
    assert (pasted, body.endswith("Thanks"), unread) == (text, True, [])


def test_other_encodings_pasted_into_a_mail():
    encoded = quopri.encodestring(PROSE.encode()).decode()
    pasted = f"Content-Transfer-Encoding: quoted-printable\n\n{encoded}"
    assert PROSE in text_of("m.eml", mail(f"See below.\n\n{pasted}"))
    signature = base64.encodebytes(bytes(range(256))).decode()
    assert text_of("m.eml", mail(f"{PROSE}\n\n{signature}")).startswith(PROSE)
    assert outcome("m.eml", mail(f"-----BEGIN PGP MESSAGE-----\n\n{signature}"))[1] == [
        "/encrypted-1"
    ]


@pytest.mark.parametrize("place", ["preamble", "epilogue"])
def test_prose_between_a_mails_parts_is_read(place):
    message = mail("Hello.", "<p>Hello.")
    setattr(message, place, "This is a multi-part message in MIME format, as your program knows.")
    assert read("m.eml", message)[0].renderings == ()
    setattr(message, place, PROSE)
    (document,) = read("m.eml", message)
    assert (document.text, PROSE in document.renderings[0].text) == ("Hello.", True)


def test_all_that_a_zip_holds_is_read_or_named():
    first, second = zipped({"a.txt": PROSE}), zipped({"b.txt": JOINED})
    assert outcome("z", first + second) == ({"/b.txt": JOINED, "/earlier.zip/a.txt": PROSE}, [])
    assert outcome("z", zipped({"a/": PROSE, "empty/": ""})) == ({"/a/": PROSE}, [])
    assert outcome("z", second + PROSE.encode()) == ({"/b.txt": JOINED, "/comment": PROSE}, [])
    unlisted = first[: first.index(b"PK\1\2")]
    assert outcome("z", unlisted + second) == ({"/b.txt": JOINED}, ["/unlisted-data"])


@pytest.mark.parametrize(
    "tag",
    [
        f'<iframe src="data:text/html;base64,{base64.b64encode(SAMPLES["a.html"]).decode()}">',
        f'<iframe src="data:text/html,{quote(f"<p>{PROSE}")}">',
        f'<iframe srcdoc="{escape(f"<p>{PROSE}")}">',
        f'<embed src="data:application/pdf;base64,{base64.b64encode(SAMPLES["a.pdf"]).decode()}">',
    ],
    ids=["base64", "percent", "srcdoc", "PDF"],
)
def test_what_a_page_embeds_is_read(tag):
    page = f'<p>Hello.<img src="data:image/png;base64,AAAA">{tag}'
    for name, content in (("a.html", page), ("m.eml", mail(page, subtype="html"))):
        texts, unread = outcome(name, content)
        assert (list(texts.values()), unread) == (["Hello.", PROSE], [])


def test_a_file_named_as_a_secret_is_told_by_its_bytes():
    files = {
        "essay.key": SAMPLES["a.docx"],
        "notes.key": f"{ESSAY} {ESSAY}".encode(),
        "slides.key": zipped({"Index/Document.iwa": ""}),
        "a.key": f"{KEY}\n".encode(),
        "b.key": f"{ESSAY} {ESSAY}\n654, 400, 836".encode(),
        "c.pem": f"{ESSAY} {ESSAY}\n-----BEGIN PRIVATE KEY-----".encode(),
        "d.key": f"# {ESSAY} {ESSAY}\ncorrect horse battery staple".encode(),
    }
    Path("case").mkdir()
    for name, data in files.items():
        Path("case", name).write_bytes(data)
    Path("case.zip").write_bytes(zipped(files))
    for root in ("case", "case.zip"):
        reader = Reader()
        assert [Path(d.source).name for d in reader.read([root])] == ["essay.key", "notes.key"]
        assert reader.passed_over.counts == {"wmk_files": 4, "unreadable_files": 1}
