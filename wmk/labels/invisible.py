"""Labels in characters that are never drawn: Microsoft's mark, and a message that is spelled in
tag characters or in variation selectors."""

import re
from collections.abc import Iterator
from contextlib import suppress

from wmk.labels.label import Label, Range, detail

# Windows' AI text APIs and Edge put this in what they write.
_MICROSOFT = re.compile("\u200b\u034f\u2060\u200b")

# Tags mirror ASCII from U+E0000.
_TAGS = re.compile("[\U000e0000-\U000e007f]+")
_TO_ASCII = {0xE0000 + code: chr(code) if 0x20 <= code < 0x7F else None for code in range(0x80)}
_TO_ASCII[0xE000A] = "\n"
# A region's flag, such as Scotland's, is a black flag and the region's code in tags.
_BLACK_FLAGS = ("\U0001f3f4", "\U0001f3f4\ufe0f")
_REGION = re.compile("[a-z0-9]{1,7}")

# There are 256 variation selectors, so each can stand for a byte.
SELECTORS = [chr(0xFE00 + byte if byte < 16 else 0xE0100 + byte - 16) for byte in range(256)]
_TO_BYTE = {selector: byte for byte, selector in enumerate(SELECTORS)}
# A lone one after an emoji or an ideograph chooses its form, and so does an emoji's first.
_SELECTOR = "[\ufe00-\ufe0f\U000e0100-\U000e01ef]"
_SPELLING = re.compile(f"(?![\ufe0e\ufe0f])(?:{_SELECTOR}{{2,}}+|(?<![^\0-\u024f]){_SELECTOR})")


def ranges(text: str) -> list[Range]:
    marks = [found.span() for found in _MICROSOFT.finditer(text)]
    return marks + [place for _, places in _messages(text) for place in places]


def in_text(text: str) -> list[Label]:
    labels = []
    if marks := [found.start() for found in _MICROSOFT.finditer(text)]:
        labels.append(
            Label("microsoft", "unsigned", "text", True, {"count": len(marks), "start": marks[0]})
        )
    for message, places in _messages(text):
        details = {"text": detail(message), "count": len(places), "start": places[0][0]}
        labels.append(Label("hidden-text", "unsigned", "text", None, details))
    return labels


def _messages(text: str) -> Iterator[tuple[str, list[Range]]]:
    """What spells nothing, as one tag does however often it comes, is only invisible characters."""
    for message, runs in (_in_tags(text), _in_selectors(text)):
        if len(set(message) - {" "}) > 1:
            yield message, [run.span() for run in runs]


def _in_tags(text: str) -> tuple[str, list[re.Match[str]]]:
    runs = [run for run in _TAGS.finditer(text) if not _is_flag(run)]
    return "".join(run[0] for run in runs).translate(_TO_ASCII), runs


def _is_flag(run: re.Match[str]) -> bool:
    follows_flag = run.string.endswith(_BLACK_FLAGS, 0, run.start())
    return follows_flag and bool(_REGION.fullmatch(run[0].translate(_TO_ASCII)))


def _in_selectors(text: str) -> tuple[str, list[re.Match[str]]]:
    spelled = {run: bytes(map(_TO_BYTE.__getitem__, run[0])) for run in _SPELLING.finditer(text)}
    runs = [run for run, data in spelled.items() if b"C2PATXT\0" not in data]
    with suppress(UnicodeError):
        message = b"".join(spelled[run] for run in runs).decode()
        if "".join(message.split()).isprintable():
            return message, runs
    return "", []
