"""A message in Unicode's tag characters, which mirror ASCII from U+E0000 and are never drawn."""

import re

from wmk.labels.label import Label, Range, detail

_TAGS = re.compile("[\U000e0000-\U000e007f]+")
_TO_ASCII = {0xE0000 + code: chr(code) if 0x20 <= code < 0x7F else None for code in range(0x80)}
_TO_ASCII[0xE000A] = "\n"
# A region's flag, such as Scotland's, is a black flag and the region's code in tags.
_BLACK_FLAGS = ("\U0001f3f4", "\U0001f3f4\ufe0f")
_REGION = re.compile("[a-z0-9]{1,7}")


def ranges(text: str) -> list[Range]:
    places = [run.span() for run in _TAGS.finditer(text) if not _is_flag(run)]
    # One tag, however often it comes, spells nothing. It is only an invisible character.
    return places if len(set(_message(text, places)) - {" "}) > 1 else []


def _message(text: str, places: list[Range]) -> str:
    return "".join(text[start:end] for start, end in places).translate(_TO_ASCII)


def _is_flag(run: re.Match[str]) -> bool:
    follows_flag = run.string.endswith(_BLACK_FLAGS, 0, run.start())
    return follows_flag and bool(_REGION.fullmatch(run[0].translate(_TO_ASCII)))


def in_text(text: str) -> list[Label]:
    if not (places := ranges(text)):
        return []
    details = {"text": detail(_message(text, places)), "count": len(places), "start": places[0][0]}
    return [Label("hidden-text", "unsigned", "text", None, details)]
