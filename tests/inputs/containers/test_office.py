"""The files in data/documents/office are by LibreOffice 7.4, and the EPUB by pandoc 2.17."""

import random
import subprocess
import sys

import pytest

import wmk
from tests.inputs.files import epub, odt, pptx, zipped
from tests.inputs.test_containers import DOCUMENTS, JOINED, PROSE, error_of, original, read, text_of
from tests.support import KEY
from wmk.inputs import limits

OFFICE = DOCUMENTS / "office"
ESSAY = original("synthid-17").strip()
KINDS = ["doc", "odt", "rtf", "epub", "pptx", "odp", "xls", "xlsx", "ods"]


def saved(kind):
    return (OFFICE / f"essay.{kind}").read_bytes()


@pytest.mark.parametrize("kind", [*KINDS, "tex"])
def test_what_the_model_wrote_is_given_back_as_one_document(kind):
    assert text_of(f"a.{kind}", saved(kind)) == ESSAY


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_told_by_its_bytes(kind):
    assert text_of("upload", saved(kind)) == ESSAY


def test_old_slides_and_an_old_header_keep_their_mark():
    results = wmk.Detector(key=KEY).scan([OFFICE / "essay.ppt.xz", OFFICE / "header.doc"])
    assert [result.log10_p < -9 for result in results] == [True, True]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_short_is_an_error_even_in_an_archive(kind):
    data = saved(kind)
    assert "damaged" in error_of("a.zip", zipped({f"a.{kind}": data[: len(data) // 2]}))


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_never_a_crash(kind):
    chance = random.Random(0)
    for _ in range(10):
        data = bytearray(saved(kind))
        for at in chance.sample(range(len(data)), 5):
            data[at] = chance.randrange(256)
        assert read(f"a.{kind}", data, unreadable_is_error=True)


@pytest.mark.parametrize("kind", ["doc", "odt", "xls", "xlsx"])
def test_a_locked_file_says_so(kind):
    assert "locked" in error_of(f"a.{kind}", (OFFICE / f"locked.{kind}").read_bytes())


def test_a_book_is_locked_only_if_its_chapters_are():
    def book(scrambled):
        listed = f'<encryption><CipherReference URI="{scrambled}"/></encryption>'
        return epub([f"<p>{PROSE}</p>"], {"META-INF/encryption.xml": listed})

    assert "DRM" in error_of("a.epub", book("0.xhtml"))
    assert text_of("a.epub", book("font.otf")) == PROSE


def test_a_file_past_a_limit_is_refused(monkeypatch):
    for limit in ("MAX_TAGS", "MAX_SHEET_TAGS", "MAX_OFFICE_BYTES"):
        monkeypatch.setattr(limits, limit, 20)
    for kind in KINDS:
        assert "limit" in error_of(f"a.{kind}", saved(kind))


def test_a_small_file_that_repeats_its_cells_is_refused():
    cell = '<table:table-cell table:number-columns-repeated="1000"><text:p>a</text:p>'
    row = f'<table:table-row table:number-rows-repeated="2000">{cell}</table:table-cell>'
    assert "limit" in error_of("a.odt", odt(f"<table:table>{row}</table:table-row></table:table>"))


def test_a_comment_is_not_taken_for_the_body():
    comment = f"<office:annotation><text:p>{PROSE}</text:p></office:annotation>"
    (document,) = read("a.odt", odt(f"<text:p>{JOINED}{comment}</text:p>"))
    (other,) = document.renderings
    assert document.text == JOINED
    assert [(a.kind, other.text[a.start : a.end].strip()) for a in other.asides] == [
        ("comment", PROSE)
    ]


def test_slides_of_pictures_do_not_pass_for_text():
    pictures = {f"ppt/media/{n}.png": b"\x89PNG" + bytes(30_000) for n in range(3)}
    assert "--ocr" in error_of("a.pptx", pptx("", pictures))
    titled = pptx("<a:p><a:r><a:t>My essay</a:t></a:r></a:p>", pictures)
    document, unread = read("a.pptx", titled, unreadable_is_error=True)
    assert (document.notes[0].code, unread.source) == ("pictures", "a.pptx/pictures")


def test_each_library_loads_with_its_first_file():
    script = (
        "import sys; from wmk.inputs.reader import Reader;"
        "list(Reader().read_bytes('a.zip', sys.stdin.buffer.read()));"
        "print(*{'anydoc', 'PIL', 'mammoth', 'lxml', 'webencodings'} & set(sys.modules))"
    )
    archive = zipped({"a.txt": PROSE, "b.png": b"\x89PNG\0"})
    assert subprocess.check_output([sys.executable, "-c", script], input=archive).strip() == b""
