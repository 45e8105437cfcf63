"""A container's paragraphs, written out as a model would have written them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import get_args

from msgspec.structs import replace

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs import limits
from wmk.inputs.document import Aside, Document, Outside, Rendering
from wmk.text.restoring import spacing, typography
from wmk.text.restoring.edits import Edits, edited, is_worth_a_reading, places_of
from wmk.text.restoring.lost_markup import BULLETS, is_loose

# Control characters stand for the markup, so that it is told from the text's own * and #.
BOLD, ITALIC, CODE, _HASH, _AFTER_HASHES, NEW_PAGE = "\1\2\3\4\5\6"
_AS_MARKDOWN = {BOLD: "**", ITALIC: "*", CODE: "`", _HASH: "#", _AFTER_HASHES: " "}
_MARKUP = re.compile(f"[{''.join(_AS_MARKDOWN)}]")
# Others say where the text leaves the body, and where it comes back.
_BACK_IN_BODY = "\x0e"
_OUTSIDE: dict[str, Outside] = {chr(0x0F + n): kind for n, kind in enumerate(get_args(Outside))}
_SWITCH_TO = {None: _BACK_IN_BODY} | {kind: mark for mark, kind in _OUTSIDE.items()}
_PLACE_MARK = re.compile(f"([{NEW_PAGE}{_BACK_IN_BODY}{''.join(_OUTSIDE)}])")
LETTER = re.compile(r"[^\W\d_]")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f]")
_ITEM = re.compile(rf"{NEW_PAGE}*+(?:[-*]|\d{{1,3}}[.)]) ")
_BULLET = re.compile(f"^({NEW_PAGE}*+)[{BULLETS}] *")
_BOLD_NUMBER = re.compile(rf"^({NEW_PAGE}*+){BOLD}(\d{{1,3}}\.)(?:{BOLD} | (?=[^{BOLD}]*+{BOLD}.))")
_AS_GOOD_AS_EMPTY = re.compile(
    r"(?:\s*+[\u200b\u200c\u2060\ufeff]){1,3}\s*+"
)  # as editors leave one

StyledRun = tuple[str, str]  # text, and the marks of its style
_IN_THE_SOURCE = (
    "The match is in the file's source code, which also holds text that a reader does not see. "
    "The share and the passages refer to that code."
)


@dataclass
class Block:
    """A paragraph, a heading, a table's row, or a list's item with its marker."""

    text: str
    depth: int = 0  # how many items it is nested in
    tight: bool = False  # known to follow the block before it with no blank line


def without_controls(text: str) -> str:
    return _CONTROL.sub(" ", text)


def switched(text: str, kind: Outside | None) -> str:
    """From its first letter on, the text is of this kind. Before that, it would hide a bullet."""
    return LETTER.sub(lambda letter: _SWITCH_TO[kind] + letter.group(), text, count=1)


def back_in_body(text: str) -> str:
    return text + _BACK_IN_BODY


def set_aside(text: str, kind: Outside | None) -> str:
    return back_in_body(switched(text, kind)) if kind else text


def styled(runs: Iterable[StyledRun]) -> str:
    pieces = []
    for marks, group in groupby(runs, lambda run: run[1]):
        text = "".join(text for text, _ in group)
        if marks and (words := text.strip()):
            text = text.replace(words, f"{marks}{words}{marks[::-1]}", 1)
        pieces.append(text)
    return "".join(pieces)


def heading(level: int, text: str) -> str:
    return _HASH * level + _AFTER_HASHES + text


def trimmed(text: str) -> str:
    return "" if _AS_GOOD_AS_EMPTY.fullmatch(text) else text.strip(" \n\xa0")


def written_out(blocks: Sequence[Block]) -> str:
    """With its markup still as control characters."""
    for block in blocks:
        block.text = _BOLD_NUMBER.sub(_number_before_bold, _BULLET.sub(r"\1- ", block.text))
    pieces: list[str] = []
    for is_list, group in groupby(
        blocks, lambda block: bool(block.depth or _ITEM.match(block.text))
    ):
        run = list(group)
        lengths = [0]
        for block in run:
            lengths += [0] * (block is not run[0] and not block.depth)
            lengths[-1] += len(block.text)
        loose = not is_list or is_loose(lengths)
        for block in run:
            tight = block.tight or (block is not run[0] and (block.depth or not loose))
            pieces += ("\n" if tight else "\n\n", "   " * block.depth, block.text)
    return "".join(pieces[1:])


def _number_before_bold(found: re.Match[str]) -> str:
    page, number = found.groups()
    return f"{page}{number} " + ("" if found.group().endswith(f"{BOLD} ") else BOLD)


def _rendering(name: str, written: str, edits: Edits) -> Rendering:
    """The text with its markup spelled out and these edits made, and the way back from both."""
    if len(written) > limits.MAX_CHARACTERS:
        raise WmkError(limits.TOO_LONG)
    edits = {mark.start(): _AS_MARKDOWN[mark[0]] for mark in _MARKUP.finditer(written)} | edits
    split = _PLACE_MARK.split(edited(written, edits))
    pieces, marks = split[::2], split[1::2]
    starts: list[int] = []
    asides: list[Aside] = []
    position, kind, goes_on = len(pieces[0]), None, False
    for mark, piece in zip(marks, pieces[1:], strict=True):
        if mark == NEW_PAGE:
            starts.append(position)
        else:
            kind = _OUTSIDE.get(mark)
        if kind:
            start = asides.pop().start if goes_on and asides[-1].kind == kind else position
            asides.append(Aside(start, position + len(piece), kind))
        goes_on = bool(kind) or (goes_on and not LETTER.search(piece))
        position += len(piece)
    own = _own_characters(written, edits)
    return Rendering(name, "".join(pieces), tuple(starts), asides=tuple(asides), own_characters=own)


def _own_characters(written: str, edits: Edits) -> dict[int, str]:
    own: dict[int, str] = {}
    shift = 0
    for at in sorted({*edits, *(mark.start() for mark in _PLACE_MARK.finditer(written))}):
        old, new = written[at], _PLACE_MARK.sub("", edits.get(at, ""))
        own |= dict.fromkeys(range(at + shift, at + shift + len(new)), "")
        if new and not _CONTROL.match(old):
            own[at + shift + max(new.find(old), 0)] = old
        shift += len(new) - 1
    return own


def _spelled_out(written: str, keep: str = "") -> Edits:
    edits = typography.ligatures(written)
    for typeset, typed in (("\xad", ""), ("\xa0", " ")):
        edits |= dict.fromkeys([] if typeset in keep else places_of(typeset, written), typed)
    return edits


def best_guess(name: str, written: str, caveat: str = "", edits: Edits | None = None) -> Rendering:
    """`edits` are further guesses at what a model wrote."""
    guesses = _spelled_out(written) | typography.curly_quotes(written) | (edits or {})
    return replace(_rendering(name, written, guesses), caveat=caveat)


def body_length(rendering: Rendering) -> int:
    return len(rendering.text) - sum(aside.end - aside.start for aside in rendering.asides)


def document(
    kind: str, written: str, *, others: Sequence[Rendering] = (), notes: Sequence[Note] = ()
) -> Document:
    """`others` are the container's own renderings, which come before those that any text has."""
    # What could be tampering stays in the text, to be found and undone as in any other.
    keep = "\xad\xa0" if spacing.odd_spaces(written) else "\xad"
    quotes, markup = (
        typography.curly_quotes(written),
        [m.start() for m in _MARKUP.finditer(written)],
    )
    best, renderings = _rendering("", written, _spelled_out(written, keep) | quotes), list(others)
    if is_worth_a_reading(len(quotes), len(written)):
        name = "the text with its curly quotes"
        renderings.append(_rendering(name, written, _spelled_out(written)))
    if is_worth_a_reading(len(markup), len(written)):
        name = "the text without markup"
        renderings.append(best_guess(name, written, edits=dict.fromkeys(markup, "")))
    different = {each.text: each for each in reversed(renderings) if each.text != best.text}
    return Document(
        best.text,
        container=kind,
        page_starts=best.page_starts,
        renderings=tuple(reversed(different.values()))[:2],
        notes=tuple(notes),
        asides=best.asides,
        own_characters=best.own_characters,
    )


def with_source(
    kind: str, source: str, written: str, is_named_so: bool, others: Sequence[Rendering] = ()
) -> Document:
    """A file whose markup a model may have written too, so that its source is also scored."""
    if not written:
        return Document(source, whole_file=True)
    if not is_named_so:  # named as text or code, and so first of all what a model wrote
        shown = best_guess("the text that its markup shows", written)
        return Document(source, whole_file=True, renderings=(shown,))
    name = "the page's source" if kind == "html" else "the file's source"
    as_it_is = Rendering(name, source, whole_file=True, caveat=_IN_THE_SOURCE)
    return document(kind, written, others=[as_it_is, *others])
