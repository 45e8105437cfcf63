"""A trace in plain words, once. The terminal, the page and the statement only lay it out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import asdict, replace

from wmk.core.secrets import concealed
from wmk.reports.escaping import inert_line, inert_text
from wmk.reports.signing.signature import sha256
from wmk.reports.wording.result_wording import counted, place
from wmk.text.restoring.unicode_disguises import latin_twin
from wmk.text.sentences import sentence_ranges
from wmk.tracing import notes
from wmk.tracing.changes import Change
from wmk.tracing.result import Common, Match, Source, Traced, place_of, records_among

_HEADLINES = {
    "copy": "Copy found",
    "edited": "Edited copy found",
    "none": "No copy found",
    None: "Could not be read",
}
_CHANGES = {"inserted": "Put in", "deleted": "Taken out", "replaced": "Replaced"}
_CONTEXT, _BEYOND, _OUTSIDE, _OF_A_LEAD = 30, 200, 2000, 4000  # in characters

Piece = tuple[str, str]  # a style, which is "same", "outside", "del", "ins" or "mark", and text
_Span = tuple[int, int]


class Difference(NamedTuple):
    label: str
    logged: list[Piece]
    suspect: list[Piece]


@dataclass
class Entry:
    """One record, or one stretch of the suspect."""

    title: str
    sentences: Sequence[str] = ()
    quote: str = ""  # the stretch
    differences: list[Difference] = field(default_factory=list)
    sides: tuple[list[Piece], list[Piece]] | None = None  # the record's text and the suspect's
    record: dict[str, object] = field(default_factory=dict)  # its place and its text's `sha256`


@dataclass
class Account:
    headline: str
    place: str
    sha256: str  # of the suspect's text
    records: list[Entry] = field(default_factory=list)
    coverage: str = ""  # introduces the map, if there is one
    map: list[Piece] = field(default_factory=list)
    stretches: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def account(traced: Traced, *, to_hand_over: bool = False) -> Account:
    """Other people's replies stay out: only the closest copy is shown, and leads if there is no
    better. An account that is handed over names neither leads nor further copies."""
    record, text = traced.record, concealed(traced.text)
    found = list(zip(record.matches, traced.of_matches, strict=True))
    copies = [pair for pair in found if pair[0].kind != "similar"]
    closest = copies[0][0] if copies else None
    told = Account(_headline(traced, closest), place(record), traced.text and sha256(traced.text))
    told.records = [_copy(match, logged, text) for match, logged in copies[:1]]
    if closest and closest.span and record.finding != "put_together":  # or else the map has it
        other = _beyond("Other text", text, closest.span, "ins")
        told.records[0].differences += [Difference(label, [], pieces) for label, pieces in other]
    has_leads = record.finding in ("shared", "none") and not to_hand_over
    if closest and to_hand_over:
        told.records[0].title = f"The record is {_named(closest)}"
    elif not to_hand_over:
        named = list(map(place_of, record.sources))
        for match, logged in found if has_leads else copies[1:]:
            told.records.append(entry := Entry(_title(match), match.notes))
            if record.finding == "none" and (not named or place_of(match) in named):
                entry.sides = _opening(concealed(logged)), _opening(text)
    if records_among([*record.sources, *filter(None, [closest])]) > 1 or not closest:
        _add_map(told, traced, closest, text)

    of_leads = [notes.ONLY_A_LEAD]
    if record.matches and not closest:
        of_leads.append(notes.EQUAL_MATCHES.format(record.matches[0].equal_matches))
    sentences = [note for note in record.notes if has_leads or note not in of_leads]
    if record.in_prompt_of and not to_hand_over:
        call = replace(record.in_prompt_of, index=None, part="answer")  # not what it prompted
        sentences.append(f"The first prompt with these words is at {place(call)}.")
    told.notes = [record.error] if record.error else sentences
    return told


def _headline(traced: Traced, closest: Match | None) -> str:
    record = traced.record
    if record.finding == "put_together":
        return f"Put together from {records_among(record.sources):,} records"
    if record.finding == "shared":
        passages = counted(len(record.sources) + len(record.common), "shared passage")
        return f"No copy found, but {passages}"
    if closest and closest.equal_matches > 1:
        return f"{closest.equal_matches:,} records match equally"
    is_partial = closest and closest.other_words
    return _HEADLINES[record.finding] + (", among other text" if is_partial else "")


def _named(found: Match | Source) -> str:
    group = "" if found.group is None else f", group {found.group}"
    equals = f", one of {found.equal_matches:,} equals" if found.equal_matches > 1 else ""
    return inert_line(f"{place(found)}{group}{equals}")


def _title(match: Match) -> str:
    similarity = match.similarity if match.similarity == 1 else min(match.similarity, 0.99)
    return f"{match.kind:<7}  {similarity:.2f}  {_named(match)}"  # only a whole copy rounds to 1


def _cited(found: Match | Source, logged: str) -> dict[str, object]:
    return asdict(place_of(found)) | {"sha256": sha256(logged)}


def _copy(match: Match, saved: str, text: str) -> Entry:
    assert match.span and match.logged_span
    logged, (start, end) = concealed(saved), match.logged_span
    if match.equal_matches > 1:  # the rest of it may be anyone's
        logged = " " * start + logged[start:end]
    entry = Entry(_title(match), match.notes, record=_cited(match, saved))
    entry.differences = _changes(match, logged, text) + _left_out(logged, (start, end))
    taken_out = [(change.logged_start, change.logged_end) for change in match.changes]
    put_in = [(change.start, change.end) for change in match.changes]
    entry.sides = (
        list(_marked(logged, match.logged_span, taken_out, "del")),
        list(_marked(text, match.span, put_in, "ins")),
    )
    return entry


def _add_map(told: Account, traced: Traced, closest: Match | None, text: str) -> None:
    record = traced.record
    logged = dict(zip((s.start for s in record.sources), traced.of_sources, strict=True))
    stretches: list[Source | Common] = [*record.sources, *record.common]
    stretches.sort(key=lambda stretch: stretch.start)
    for number, found in enumerate(stretches, 1):
        title = f"{number}. characters {found.start:,} to {found.end:,}: "
        entry = Entry(title, quote=_on_one_line(text[found.start : found.end]))
        if isinstance(found, Common):
            entry.title += f"in {found.records:,} records, so none of them is named"
        else:
            entry.title += _named(found)
            entry.record = _cited(found, logged[found.start])
            if not closest or place_of(found) != place_of(closest):  # or else they are given above
                entry.sentences = found.notes
                own = concealed(logged[found.start])
                entry.differences = _changes(found, own, text)
                # A phrase that is shared by chance is no reason to quote anyone's reply.
                is_spliced = record.finding == "put_together" and found.equal_matches == 1
                if is_spliced and notes.CUTS_A_SENTENCE in found.notes:
                    entry.differences += _rest_of_sentences(own, *found.logged_span)
        told.stretches.append(entry)
    if stretches:
        spans = [(found.start, found.end) for found in stretches]
        told.map = list(_marked(text, (0, len(text)), spans, "mark"))
        records = counted(records_among(record.sources), "record")
        told.coverage = f"{int(100 * record.covered)}% of its words stand in {records}:"


def _changes(found: Match | Source, logged: str, text: str) -> list[Difference]:
    """Their context keeps to what was compared."""
    start, end = found.logged_span or (0, 0)
    compared = " " * start + logged[start:end]
    return [
        Difference(
            _label(c),
            _in_context(compared, (c.logged_start, c.logged_end), "del"),
            _in_context(text, (c.start, c.end), "ins"),
        )
        for c in found.changes
    ]


def _label(change: Change) -> str:
    old, new = ([latin_twin(c) or c for c in text] for text in (change.logged, change.suspect))
    if old == new:
        return "Replaced (by letters that look alike)"
    moved = " (most of these words stand elsewhere in the other text)" * change.moved
    return _CHANGES[change.kind] + moved


def _rest_of_sentences(logged: str, start: int, end: int) -> list[Difference]:
    cut = [(a, b) for a, b in sentence_ranges(logged) if a < end and start < b]
    first, last = min(start, cut[0][0]), max(end, cut[-1][1])
    return _left_out(logged[first:last], (start - first, end - first))


def _left_out(logged: str, span: _Span) -> list[Difference]:
    return [Difference(*side, []) for side in _beyond("Left out", logged, span, "del")]


def _beyond(label: str, text: str, span: _Span, style: str) -> Iterator[tuple[str, list[Piece]]]:
    for side, words in zip(("before", "after"), _around(text, span, _BEYOND), strict=True):
        if any(map(str.isalnum, words)):
            yield f"{label} {side} it", [(style, words.strip())]


def _on_one_line(text: str) -> str:
    return inert_line(" ".join(f"|{text}|".split())[1:-1])


def _around(text: str, span: _Span, most: int) -> tuple[str, str]:
    """So many characters on each side, but for a word that this would cut."""
    start, end = span
    first, last = max(start - most, 0), end + most
    before, after = _on_one_line(text[first:start]).lstrip(), _on_one_line(text[end:last])
    if text[:first].strip():
        before = "..." + re.sub(r"^\S{,20} ", "", before)
    if text[last:].strip():
        after = re.sub(r" \S{,20}$", "", after) + "..."
    return before, after


def _in_context(text: str, span: _Span, style: str) -> list[Piece]:
    before, after = _around(text, span, _CONTEXT)
    return [("same", before), (style, _on_one_line(text[slice(*span)])), ("same", after)]


def _opening(text: str) -> list[Piece]:
    return [("same", inert_text(text[:_OF_A_LEAD]) + "..." * (len(text) > _OF_A_LEAD))]


def _marked(text: str, span: _Span, marks: Sequence[_Span], style: str) -> Iterator[Piece]:
    done, end = span
    first, last = max(done - _OUTSIDE, 0), end + _OUTSIDE
    yield "outside", "..." * (first > 0) + inert_text(text[first:done].lstrip())
    for start, stop in marks:
        yield "same", inert_text(text[done:start])
        yield style, inert_text(text[max(start, done) : stop])
        done = stop
    yield "same", inert_text(text[done:end])
    yield "outside", inert_text(text[end:last]) + "..." * (last < len(text))
