"""A picture is part of its document, and what a desktop leaves in a folder is nobody's."""

import base64
import io
import json
from pathlib import Path

import pytest
from PIL import Image

from tests.inputs.containers.test_ocr import drawn, is_like, needs_tesseract, picture, saved
from tests.inputs.containers.test_office import OFFICE
from tests.inputs.files import (
    docx,
    docx_with_picture,
    epub,
    mail,
    odt,
    paragraph,
    pdf,
    pptx,
    shown_in_word,
    typeset,
    xlsx,
    zipped,
)
from tests.inputs.test_containers import JOINED, LINES, PROSE, read
from tests.support import KEY, MARKED, UNMARKED
from wmk.inputs.containers.unreadable import OLE
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader

KINDS = ["docx", "pptx", "xlsx", "odt", "epub", "rtf", "pdf", "html", "eml"]
LOGO = Image.new("RGB", (90, 40), "navy")


def showing(kind, image):
    png, width, height = saved(image), *(side / 120 for side in image.size)
    if kind == "eml":
        message = mail(JOINED, f'<p>{JOINED}<img src="cid:a">')
        message.get_body().add_related(png, "image", "png", cid="<a>")
        return bytes(message)
    data = {
        "docx": docx_with_picture(paragraph(JOINED) + shown_in_word(width, height), png),
        "pptx": pptx(f"<a:p><a:r><a:t>{JOINED}</a:t></a:r></a:p>", {"ppt/media/a.png": png}),
        "xlsx": xlsx([["text"], [JOINED]], others={"xl/media/a.png": png}),
        "odt": odt(f"<text:p>{JOINED}</text:p>", others={"Pictures/a.png": png}),
        "epub": epub([f"<p>{JOINED}</p>"], {"a.png": png}),
        "rtf": f"{{\\rtf1 {JOINED}{{\\pict\\pngblip {png.hex()}}}}}",
        "pdf": pdf(typeset(LINES) + drawn(image, f"{72 * width} 0 0 {72 * height} 72 300")),
        "html": f'<p>{JOINED}<img src="data:image/png;base64,{base64.b64encode(png).decode()}">',
    }[kind]
    return data.encode() if isinstance(data, str) else data


def with_ledger(name, data, **options):
    reader = Reader(ReadOptions(unreadable_is_error=True, **options))
    return list(reader.read_bytes(name, data)), reader.passed_over


@pytest.mark.parametrize("kind", KINDS)
def test_an_unread_picture_is_counted_and_named_if_it_could_hold_a_paragraph(kind):
    (document,), ledger = with_ledger(f"a.{kind}", showing(kind, LOGO))
    assert (document.notes, ledger.counts, ledger.files) == ((), {"pictures": 1}, {})
    (document,), ledger = with_ledger(f"a.{kind}", showing(kind, picture()))
    ((name,),) = ledger.files.values()
    assert ledger.counts == {"pictures": 1}
    assert kind == "xlsx" or name.removeprefix(f"a.{kind}/") in document.notes[0].for_layperson


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_each_kind_of_workbook_names_its_picture(kind):
    _, ledger = with_ledger("a", (OFFICE / f"table.{kind}").read_bytes())
    assert len(ledger.files["pictures"]) == 1


@pytest.mark.parametrize(
    ("body", "is_named", "fails_a_gate"),
    [
        (paragraph(PROSE) + shown_in_word(6, 8), True, True),
        (paragraph(PROSE) + shown_in_word(6, 2) * 3, True, True),
        (paragraph(PROSE), True, True),
        (paragraph(PROSE) * 20 + shown_in_word(6, 4), True, False),
        (paragraph(PROSE) + shown_in_word(1, 1), False, False),
    ],
    ids=["a page", "strips", "no size", "a figure", "a logo"],
)
def test_a_word_file_goes_by_the_size_that_it_shows(body, is_named, fails_a_gate):
    data = docx_with_picture(body, saved(Image.new("1", (1600, 1200))))
    (_, *errors), ledger = with_ledger("a.docx", data)
    assert ("pictures" in ledger.files, [e.source for e in errors]) == (
        is_named,
        ["a.docx/pictures"] * fails_a_gate,
    )


@needs_tesseract
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "xlsx"])
def test_under_ocr_a_pictures_words_are_a_reading_of_its_document(kind):
    (document,), ledger = with_ledger(f"a.{kind}", showing(kind, picture()), ocr=True)
    assert (document.text, ledger.counts) == (JOINED, {})
    assert is_like(document.renderings[-1].text, PROSE)


@needs_tesseract
def test_a_mark_in_one_picture_is_the_essays_and_a_logo_is_no_text(run):
    logo, essay = saved(picture("Harbour Street School")), paragraph(JOINED)
    shots = [saved(picture(rows[0]["text"][:500])) for rows in (UNMARKED, MARKED)]
    media = {f"word/media/{n}.png": png for n, png in enumerate([logo, *shots])}
    Path("a.docx").write_bytes(docx(essay, media))
    Path("b.docx").write_bytes(docx(essay, {"word/media/a.png": logo}))
    Path("c.docx").write_bytes(docx("", media))
    Path("d.xlsx").write_bytes(xlsx([["text"], [JOINED]], others={"xl/media/a.png": logo}))
    report = json.loads(run("detect", ".", "--key", KEY, "--ocr", "--format", "json").out)
    results = report["results"]
    assert [r["verdict"] == "detected" for r in results] == [True, False, True, False]
    assert "word/media/2.png" in results[0]["notes"][-1]
    assert (results[1]["notes"], report["summary"]["passed_over"]) == ([], {})


@needs_tesseract
def test_a_picture_that_cannot_be_made_out_is_an_unread_part():
    mirrored = picture(f"{PROSE} {JOINED}").transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    reader = Reader(ReadOptions(ocr=True))
    (document,) = reader.read_bytes("a.docx", data := showing("docx", mirrored))
    assert (document.notes[0].code, len(reader.passed_over.parts)) == ("pictures", 1)
    assert read("a.docx", data, ocr=True, unreadable_is_error=True)[1].error.code == "illegible"


def thumbs_db():
    LOGO.save(thumbnail := io.BytesIO(), "JPEG")
    return OLE + b"\xa1\xb1\x1a\xe1" + bytes(504) + thumbnail.getvalue()


LEFT_BY_DESKTOPS = {
    ".DS_Store": b"\0\0\0\1Bud1" + bytes(6000),
    "._essay.txt": b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(200),
    "Thumbs.db": thumbs_db(),
    "desktop.ini": "[.ShellClassInfo]\r\nIconResource=shell32.dll,4\r\n".encode("utf-16"),
    "~$essay.docx": b"\5Alice" + bytes(48) + "\5Alice".encode("utf-16-le") + bytes(96),
    ".~lock.essay.odt#": b",alice,laptop,29.12.2026 10:00,file:///home/alice/.config/libreoffice/4;",
}


@pytest.mark.parametrize("zips", [False, True], ids=["folder", "zip"])
def test_what_desktops_leave_is_counted_and_fails_no_gate(zips):
    files = LEFT_BY_DESKTOPS | {"essay.txt": PROSE.encode()}
    for name, data in ({"class.zip": zipped(files)} if zips else files).items():
        Path(name).write_bytes(data)
    reader = Reader(ReadOptions(unreadable_is_error=True))
    assert [document.text for document in reader.read(["."])] == [PROSE]
    assert reader.passed_over.counts == {"system_files": len(LEFT_BY_DESKTOPS)}


@pytest.mark.parametrize("name", LEFT_BY_DESKTOPS)
def test_an_essay_cannot_hide_behind_such_a_name(name):
    for data in (PROSE, docx(paragraph(PROSE))):
        assert [document.text for document in read("a.zip", zipped({name: data}))] == [PROSE]
