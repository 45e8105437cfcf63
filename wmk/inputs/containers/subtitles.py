"""Subtitles and transcripts (SubRip, WebVTT, SBV, SubStation), as running text."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import groupby, pairwise

from wmk.inputs.containers import markdown, plain
from wmk.inputs.containers.file import File
from wmk.inputs.containers.plain import Extracted
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.text.line_ends import normalised
from wmk.text.restoring.hyphenation import Hyphenation

_SUFFIXES = (".srt", ".vtt", ".sbv", ".ass", ".ssa")
_TIME = r"\d++(?::\d\d){1,2}[.,]\d++"
_CUE = re.compile(
    rf"^ *+{_TIME}(?: *+--> *+|,){_TIME}.*+\n((?:(?!\d++ *+\n *+{_TIME} *+-->).++\n)*+)"
    r"|^Dialogue:(?:[^,\n]*+,){9}(.*+)",
    re.MULTILINE,
)
_STYLE = re.compile(r"</?[a-zA-Z\d][^<>\n]{0,200}+>|\{\\[^{}\n]{0,200}+\}")
_BLANK_LINE = re.compile(r"(?<=\S)  ++")  # tools that wrap a text make a space of each line end


def read(file: File, options: ReadOptions) -> Iterator[Extracted]:
    source = TextSource(file.stream(), file.encoding).whole()
    text = markdown.without_controls(normalised(source)) + "\n"
    cues = ("".join(groups).replace("\\N", "\n") for groups in _CUE.findall(text))
    lines = (unescape(line).strip() for cue in cues for line in _STYLE.sub("", cue).split("\n"))
    # Captions that roll show each line twice.
    spoken = _BLANK_LINE.sub("\n\n", _joined([line for line, _ in groupby(filter(None, lines))]))
    document = markdown.with_source("subtitles", source, spoken, file.suffix in _SUFFIXES)
    between_cues = plain.prose_in(_CUE.sub("=", text), "comment")
    yield Extracted(document, plain.paragraphs_of(spoken) + between_cues)


def _joined(lines: list[str]) -> str:
    hyphenation = Hyphenation([], "")
    joints = ("".join(hyphenation.joint(line, following)) for line, following in pairwise(lines))
    return "".join([*joints, *lines[-1:]])
