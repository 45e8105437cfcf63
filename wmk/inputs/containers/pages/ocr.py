"""A picture's lines of type, as Tesseract reads them."""

import io
import os
import re
import shutil
import subprocess
from statistics import mean, median
from typing import Any

import numpy as np
from lxml import etree
from PIL import Image, ImageOps

from wmk.core.errors import WmkError, first_line
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.containers.pages.lines import Line, Page
from wmk.inputs.containers.unreadable import Unreadable
from wmk.text.restoring.hyphenation import UNSPACED

LANGUAGES_VARIABLE = "WMK_OCR_LANGUAGES"
READ_BY_OCR = caveat(
    "read_by_ocr",
    "The text was read from a picture by OCR, which misreads some words. That weakens a mark, and "
    "quoted words may differ from those in the picture.",
)
ILLEGIBLE = Note(
    "illegible",
    "OCR could not make out the words in a picture; get a sharper one",
    f"for a language other than English, set {LANGUAGES_VARIABLE}, as to deu+fra",
)
_ENLARGED_PIXELS = 8_000_000  # a screen's type is too small for Tesseract, unless it is doubled
_LEAST_CONFIDENCE = 65  # of 100. Clean English gets over 90, and another alphabet about 40.
_FEWEST_WORDS = 20  # fewer illegible ones are a photograph's shapes, or a logo
_SAME_SIZE = 1.3  # Tesseract's estimates of one size of type differ by up to this factor
_LINES = ("ocr_line", "ocr_header", "ocr_caption", "ocr_textfloat")
_Found = list[tuple[Any, list[Any]]]  # hOCR's element for each line, and those for its words
_TURN = re.compile(rb"Rotate: ([1-9]\d+)")  # degrees clockwise
# Tesseract parts the words of Chinese, Japanese and Thai, which are written with no spaces.
# A list's marker keeps its own.
_BESIDE_UNSPACED = re.compile(f"(?<={UNSPACED.pattern}) |(?<![-.\u2022]) (?={UNSPACED.pattern})")
_MISREAD_BULLET = re.compile("^[e\xa2\xab\xbb\xb0\xa9\xae+*=] (?=[A-Z])")
_MISREAD_I = re.compile(r"(?<!\S)\|(?= [a-z]|['\u2019][a-z]|$)")


def require_tesseract() -> None:
    if not shutil.which("tesseract"):
        raise WmkError(
            "--ocr needs Tesseract, which is not on the PATH; install it, as with "
            "apt install tesseract-ocr or brew install tesseract"
        )


def page_of(picture: Image.Image, height: float) -> Page:
    """Its top is at 0, and its bottom at -`height`. It has no lines if the picture has no words."""
    prepared = _prepared(picture)
    scale, found = height / prepared.height, _recognised(prepared)
    boxes = [_numbers(line, "bbox") for line, _ in found]
    is_sideways = sum(bottom - top - (right - left) for left, top, right, bottom in boxes) > 0
    if is_sideways or _doubtful_words(found):
        if turn := _TURN.search(_tesseract(prepared, "--psm", "0").stdout):
            found = _recognised(prepared.rotate(-int(turn[1]), expand=True))
        if (doubtful := _doubtful_words(found)) >= _FEWEST_WORDS:
            raise Unreadable(ILLEGIBLE)
        found = [] if doubtful else found
    lines = [_line(line, words, scale) for line, words in found]
    usual = median(line.size for line in lines) if lines else 0
    for line in lines:
        line.size = usual if line.size < _SAME_SIZE * usual else line.size
    # No line is taken to lie in the margin, since a screenshot has none.
    return Page(lines, -np.inf, np.inf, [], is_picture=False)


def _doubtful_words(found: _Found) -> int:
    """All of them, or none."""
    confidences = [_numbers(word, "x_wconf")[0] for _, words in found for word in words]
    return len(confidences) if confidences and mean(confidences) < _LEAST_CONFIDENCE else 0


def _recognised(picture: Image.Image) -> _Found:
    languages = os.environ.get(LANGUAGES_VARIABLE) or "eng"
    done = _tesseract(picture, "-l", languages, "-c", "tessedit_create_hocr=1")
    complaint = done.stderr.decode(errors="replace")
    if "Failed loading language" in complaint:
        raise WmkError(
            f"Tesseract lacks a language of {languages}; install it, as with "
            f"apt install tesseract-ocr-eng, or change {LANGUAGES_VARIABLE}"
        )
    if done.returncode or not done.stdout:
        raise WmkError(f"Tesseract failed ({first_line(OSError(complaint))}); install it again")
    tree: Any = etree.fromstring(done.stdout, etree.HTMLParser())
    lines = (element for element in tree.iter("span") if element.get("class") in _LINES)
    return [(line, words) for line in lines if (words := list(filter(_text, line)))]


def _prepared(picture: Image.Image) -> Image.Image:
    """Dark type on white, large enough to read."""
    if picture.mode.startswith(("I", "F")):  # more than eight bits, which converting would clip
        levels = np.asarray(picture, np.float32)
        picture = Image.fromarray((levels * (255 / max(levels.max(), 1))).astype(np.uint8))
    if picture.has_transparency_data:
        gray, alpha = picture.convert("RGBA").convert("LA").split()
        has_light_type = (
            np.average(np.arange(256), weights=np.add(gray.histogram(alpha), 1e-9)) > 200
        )
        is_mostly_clear = np.median(np.asarray(alpha)) == 0
        ground = Image.new("L", gray.size, 0 if has_light_type and is_mostly_clear else 255)
        picture = Image.composite(gray, ground, alpha)
    gray = picture.convert("L")
    if np.median(np.asarray(gray)) < 110:
        gray = ImageOps.invert(gray)
    if (
        4 * gray.width * gray.height <= _ENLARGED_PIXELS
        and 2 * max(gray.size) <= limits.MAX_PICTURE_SIDE
    ):
        gray = gray.resize((2 * gray.width, 2 * gray.height), Image.Resampling.LANCZOS)
    return gray


def _tesseract(picture: Image.Image, *flags: str) -> subprocess.CompletedProcess[bytes]:
    """It is given bare pixels. Anything that it cannot decode, it takes for a list of files."""
    require_tesseract()
    picture.save(pixels := io.BytesIO(), "PPM")
    try:
        return subprocess.run(
            ["tesseract", "stdin", "stdout", *flags],
            input=pixels.getvalue(),
            capture_output=True,
            timeout=limits.MAX_OCR_SECONDS,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # its threads spin, and are slower
        )
    except subprocess.TimeoutExpired:
        raise WmkError(
            f"OCR took more than the limit of {limits.MAX_OCR_SECONDS} seconds for a picture; "
            "crop it to the text"
        ) from None


def _line(line: Any, words: list[Any], scale: float) -> Line:
    left, top, right, bottom = _numbers(line, "bbox")
    size = (_numbers(line, "x_size") or [bottom - top])[0]
    baseline = bottom + (_numbers(line, "baseline") or [0])[-1]
    first_left, _, first_right, _ = _numbers(words[0], "bbox")
    text = _BESIDE_UNSPACED.sub("", " ".join(map(_text, words)))
    text = _MISREAD_I.sub("I", _MISREAD_BULLET.sub("\u2022 ", text))
    place = (left, right, -baseline, size, first_right - first_left)
    return Line([(text, "")], *(scale * each for each in place))


def _text(word: Any) -> str:
    return "".join(word.itertext()).strip()


def _numbers(element: Any, name: str) -> list[float]:
    """One of the properties that hOCR lists in a title, as in "bbox 1 2 3 4; x_size 20"."""
    properties = (each.split() for each in element.get("title").split(";"))
    return next((list(map(float, each[1:])) for each in properties if each[:1] == [name]), [])
