import io
import shutil
import textwrap
from functools import cache
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import wmk
from tests.inputs.files import pdf, typeset
from tests.inputs.test_containers import JOINED, LINES, PROSE, error_of, read
from tests.service.serving import Server
from tests.support import KEY, MARKED
from wmk.inputs import limits
from wmk.inputs.containers.pages import ocr
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")


@cache
def picture(text=PROSE, ink="black", ground="white"):
    lines = "\n".join(textwrap.fill(line, 80) for line in text.split("\n"))
    image = Image.new("RGBA", (720, 50 + 24 * lines.count("\n") + 24), ground)
    ImageDraw.Draw(image).multiline_text(
        (20, 20), lines, ink, ImageFont.load_default(17), spacing=7
    )
    return image


def saved(image, kind="PNG", **options):
    (image if kind == "PNG" else image.convert("L")).save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def drawn(image, place):
    """A PDF's commands for a picture."""
    header = f"/W {image.width} /H {image.height} /BPC 8 /CS /G /F /AHx"
    return f"q {place} cm BI {header} ID {image.convert('L').tobytes().hex()}> EI Q\n"


def is_like(text, expected):
    words = expected.split()
    return sum(word in text.split() for word in words) > 0.85 * len(words)


def only_error(name, content):
    (document,) = read(name, content, ocr=True, unreadable_is_error=True)
    return str(document.error)


@needs_tesseract
@pytest.mark.parametrize(("ink", "ground"), [("black", "white"), ("#ececec", "#212121")])
def test_a_screenshot_keeps_its_mark_and_the_result_says_how_it_was_read(ink, ground, run):
    Path("a.png").write_bytes(saved(picture(MARKED[0]["text"][:500], ink, ground)))
    (record,) = run("detect", "a.png", "--key", KEY, "--ocr", "--format", "jsonl").records
    assert (record["verdict"], "by OCR" in record["notes"][0]) == ("detected", True)


def test_without_the_flag_or_tesseract_the_message_says_what_to_do(run, monkeypatch):
    Path("a.png").write_bytes(saved(picture()))
    for path in ("a.png", "."):
        ran = run("detect", path, "--key", KEY)
        assert (ran.status, "give --ocr" in ran.out + ran.err) == (2, True)
    monkeypatch.setenv("PATH", "")
    for command in (["detect", "a.png"], ["serve"]):
        ran = run(*command, "--key", KEY, "--ocr")
        assert (ran.status, "install tesseract" in ran.err) == (2, True)


@needs_tesseract
def test_the_library_reads_type_on_a_clear_ground_and_a_phones_turned_photo():
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown a quarter turn clockwise
    Path("a.jpg").write_bytes(saved(picture().rotate(90, expand=True), "JPEG", exif=exif))
    Path("b.png").write_bytes(saved(picture(PROSE, "white", (255, 255, 255, 0))))
    results = wmk.Detector(key=KEY).scan(".", ocr=True)
    assert [result.scored_tokens > 30 for result in results] == [True, True]


@needs_tesseract
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_photo_that_does_not_say_how_it_lies_is_turned_upright(degrees):
    text = f"{PROSE}\n\n{JOINED}"
    (document,) = read("a.png", saved(picture(text).rotate(degrees, expand=True)), ocr=True)
    assert is_like(document.text[: len(PROSE)], PROSE)
    assert document.text.count("\n") == 2


def test_words_are_joined_as_their_script_is_written():
    def joined(words):
        spans = "".join(f'<i title="bbox 0 0 9 9">{word}</i>' for word in words.split())
        line = etree.fromstring(f'<p title="bbox 0 0 99 9">{spans}</p>')
        return ocr._line(line, list(line), 1).text

    assert joined("1. 老人 在 2023 年 读 了 New York 。") == "1. 老人在2023年读了New York。"
    assert joined("오늘 날씨가 좋다") == "오늘 날씨가 좋다"


@needs_tesseract
def test_a_scanned_page_takes_its_place_among_the_others():
    data = pdf(typeset(LINES), drawn(picture(), "600 0 0 102 6 600"))
    (document,) = read("a.pdf", data, ocr=True, unreadable_is_error=True)
    assert document.text.startswith(JOINED)
    assert is_like(document.text[document.page_starts[1] :], PROSE)
    assert [note.code for note in document.notes] == ["read_by_ocr"]


@needs_tesseract
def test_a_picture_that_cannot_be_made_out_never_reads_as_unmarked():
    mirrored = picture(f"{PROSE} {JOINED}").transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert "could not make out" in only_error("a.png", saved(mirrored))
    blank = saved(picture().filter(ImageFilter.GaussianBlur(30)))
    assert "no words" in only_error("a.png", blank)
    reader = Reader(ReadOptions(ocr=True, unreadable_is_error=True))
    assert list(reader.read_bytes("a.png", blank, named=False)) == []
    assert reader.passed_over.files == {"binary_files": ["a.png"]}


@needs_tesseract
def test_damaged_and_oversized_pictures_are_errors(monkeypatch):
    png = saved(picture())
    assert "damaged" in only_error("a.png", png[:20])
    assert "damaged" in only_error("a.png", png[: len(png) // 2])
    assert "JPEG" in only_error("a.heic", b"\0\0\0\x18ftypheic" + bytes(20))
    assert "on a side" in only_error("a.png", saved(Image.new("1", (1, 40_000))))
    monkeypatch.setattr(limits, "MAX_OCR_SECONDS", 0)
    assert "seconds" in only_error("a.png", png)
    monkeypatch.setattr(limits, "MAX_OCR_PICTURES", 1)
    pages = saved(picture(), "TIFF", save_all=True, append_images=[picture().convert("L")])
    assert "pictures and scanned pages" in only_error("a.tif", pages)
    monkeypatch.setattr(limits, "MAX_PIXELS", 1000)
    assert "pixels" in only_error("a.png", png)


@needs_tesseract
def test_a_language_that_is_not_installed_is_an_error(monkeypatch):
    monkeypatch.setenv("WMK_OCR_LANGUAGES", "eng+none")
    assert "lacks a language" in only_error("a.png", saved(picture()))


def test_a_scanned_pdf_points_to_the_flag():
    assert "--ocr" in error_of("a.pdf", saved(picture(), "PDF"))


@needs_tesseract
def test_the_service_reads_a_screenshot_under_the_flag(tmp_path):
    server = Server(tmp_path, "--key", KEY, "--ocr")
    try:
        files = {"file": ("a.png", saved(picture(MARKED[0]["text"][:500])))}
        answer = server.http.post(f"{server.wait().url}/v1/statement", files=files)
    finally:
        server.stop()
    assert "carries a watermark" in answer.text
    assert "by OCR" in answer.text
