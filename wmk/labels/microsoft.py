"""The four invisible characters that Windows' AI text APIs and Edge put in what they write."""

import re

from wmk.labels.label import Label, Range

_MARK = re.compile("\u200b\u034f\u2060\u200b")


def ranges(text: str) -> list[Range]:
    return [found.span() for found in _MARK.finditer(text)]


def in_text(text: str) -> list[Label]:
    if not (places := ranges(text)):
        return []
    details = {"count": len(places), "start": places[0][0]}
    return [Label("microsoft", "unsigned", "text", True, details)]
