"""Layout may only add evidence: prose that a container holds and no reading has is scored too.

A reading drops running heads, menus and the like, and each such guess can drop the marked text. So
every container also gives a plain extraction, which guesses nothing, and it is checked here.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wmk.core.arrays import Array, Bools
from wmk.inputs.containers import markdown
from wmk.inputs.containers.file import Picture
from wmk.inputs.document import Document, Outside, Rendering
from wmk.inputs.records.prose import SHORTEST_PROSE
from wmk.labels.in_text import without_labels

_LONGEST_WORD = 40  # on average, as some scripts put spaces only between phrases
_RUN = 20  # letters that must stand together in a reading to count as read
_CONTEXT = 200  # characters on each side, since a guess may cut a passage in two
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_WORD_BREAK = re.compile("[ \n\u3001\u3002\uff0c]+")
_CODE = "{}<>=\0-\x08\x0e-\x1f\x7f\ufffd"
_BETWEEN_CODE = re.compile(f"(?<![^{_CODE}])[^{_CODE}]{{{SHORTEST_PROSE},}}+")
_NARROW_WORDS = re.compile(rb"(?<![!-~])(?:[!-~]{1,30}+ ){8,}+")
_NAME = "the file's other text"
_CAVEAT = (
    "The match is strongest in text that the file holds beside its main text, such as a running "
    "head, a footer or a part that is not shown. The passages are quoted from that."
)


class Piece(NamedTuple):
    """A line or a paragraph, with the space or the line ends that follow it."""

    text: str
    outside: Outside | None = None  # where the file itself says that it is not the body


@dataclass(frozen=True)
class Extracted:
    """What a container holds besides its members."""

    document: Document | None
    plain: Sequence[Piece]
    in_members: str = ""  # the text of `plain` that is read as members instead
    pictures: Sequence[Picture] = ()


def checked(extracted: Extracted) -> Document | None:
    """The document, with one more reading if its own leave prose out."""
    document = extracted.document
    readings = [extracted.in_members, *(_readings(document) if document else ())]
    if not (overlooked := _overlooked(extracted.plain, readings)):
        return document
    rendering = markdown.best_guess(_NAME, overlooked, _CAVEAT)
    if document is None or not document.text:
        document = document or Document(container="other")
        return replace(document.written_as(rendering), renderings=())
    omitted = markdown.body_length(Rendering("", document.text, asides=document.asides))
    omitted = max(omitted - markdown.body_length(rendering), 0)
    rendering = replace(rendering, omitted=omitted, is_overlooked=True)
    return replace(document, renderings=(*document.renderings, rendering))


def _readings(document: Document) -> Iterator[str]:
    """A file's source is none, since its markup would drown a mark."""
    if not document.whole_file:
        yield document.text or ""
    yield from (each.text for each in document.renderings if not each.whole_file)


def _overlooked(pieces: Sequence[Piece], readings: Iterable[str]) -> str:
    """The pieces that no reading has, each once and with its neighbours; or nothing."""
    letters = [_letters(piece.text) for piece in pieces]
    ends = np.cumsum([0, *map(len, letters)])
    unread = np.cumsum(~_is_read("".join(letters), set(map(_letters, readings))))
    counts = np.diff(np.concatenate([[0], unread])[ends]).tolist()
    # Less than a run differs where a reading only reordered the pieces, or put a label between.
    missed = [n for n, count in enumerate(counts) if count > min(len(letters[n]) / 2, _RUN)]
    firsts = {letters[number]: number for number in reversed(missed)}
    text = "".join(pieces[number].text for number in firsts.values())
    if not is_prose(text) and without_labels(text) == text:
        return ""
    near = {other for number in firsts.values() for other in _around(number, pieces)}
    written, is_missed = [], set(missed)
    for number in sorted(near):
        text, outside = pieces[number]
        text = markdown.without_controls(text)
        kind = outside or ("other" if number in is_missed else None)
        is_apart = number + 1 not in near and not text.endswith("\n")
        written.append(markdown.set_aside(text, kind) + ("\n\n" if is_apart else ""))
    return "".join(written)


def _around(number: int, pieces: Sequence[Piece]) -> Iterator[int]:
    yield number
    for step in (-1, 1):
        other, room = number + step, _CONTEXT
        while 0 <= other < len(pieces) and (room := room - len(pieces[other].text) - 10) >= 0:
            yield other
            other += step


def _letters(text: str) -> str:
    """Spaces, hyphens, quotes, numbers and markup are what a reading may rightly change."""
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKC", text))


def _is_read(letters: str, readings: set[str]) -> Bools:
    """For each letter, whether it lies in a run that some reading has too."""
    if letters in readings or len(letters) < _RUN:
        return np.full(len(letters), any(letters in reading for reading in readings))
    runs = _run_hashes(letters)
    is_known = np.zeros(len(runs), np.bool_)
    for reading in readings:
        if len(reading) >= _RUN and not is_known.all():
            is_known |= np.isin(runs, _run_hashes(reading))
    is_read = np.zeros(len(letters), np.bool_)
    for offset in range(_RUN):
        is_read[offset : offset + len(runs)] |= is_known
    return is_read


def _run_hashes(letters: str) -> Array:
    codes = np.frombuffer(letters.encode("utf-32-le"), "<u4")
    hashes = np.zeros(len(codes) - _RUN + 1, np.uint64)
    for offset in range(_RUN):
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes += codes[offset : offset + len(hashes)]
    return hashes


def is_prose(text: str) -> bool:
    breaks = len(_WORD_BREAK.findall(text))
    return len(text) >= SHORTEST_PROSE and breaks * _LONGEST_WORD >= len(text)


def paragraphs_of(text: str, outside: Outside | None = None) -> list[Piece]:
    """A piece for each line of a text whose line ends are its writer's."""
    lines = re.findall(r"[^\n]++\n*+", text.replace("\r\n", "\n").replace("\r", "\n") + "\n\n")
    return [Piece(line, outside) for line in lines]


def prose_in(code: str, outside: Outside | None = None) -> list[Piece]:
    """The stretches of words in a script, a field or a binary file."""
    pieces = []
    for stretch in _BETWEEN_CODE.findall(code):
        wordy = len(_NOT_LETTERS.sub("", stretch)) + len(_WORD_BREAK.findall(stretch))
        if is_prose(stretch.strip()) and wordy >= 0.85 * len(stretch):
            pieces += paragraphs_of(stretch.strip(), outside)
    return pieces


def prose_in_bytes(data: bytes) -> list[Piece]:
    """Office's binary formats store text in one byte a letter or in two, at any offset."""
    narrow = data.decode("utf-8", "replace"), data.decode("cp1252", "replace")
    # Read two bytes at a time, such words would be Chinese nonsense that no reading has.
    rest = _NARROW_WORDS.sub(lambda words: bytes(len(words[0])), data)
    wide = (rest[start:].decode("utf-16-le", "replace") for start in (0, 1))
    is_utf8 = "\ufffd" not in narrow[0]
    texts = narrow[:1] if is_utf8 and b"\0" not in data else (narrow[1], *wide)
    return [piece for text in texts for piece in prose_in(text.replace("\r\n", "\n"))]
