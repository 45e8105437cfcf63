"""A reply's field that holds its text piece by piece, in chunks of no known API."""

import re
from typing import Any

from wmk.core.notes import caveat
from wmk.inputs.records.extracted import Found, documents_in
from wmk.inputs.records.field_names import is_of_a_prompt
from wmk.inputs.records.leaves import Leaves
from wmk.inputs.records.literals import LIST_STARTS, holds_literal, python_literal
from wmk.inputs.records.prose import bring_spaces, is_prose, joined_pieces
from wmk.inputs.records.raw_streams import EVENT_STARTS, leading_objects, streamed_body
from wmk.inputs.records.turns.reply import Reply

_REASONING = re.compile("think|reason|thought")
_NOTE = caveat("joined", "A list of short strings was read as the pieces of one text.")


def deltas_found(value: Any) -> Found | None:
    """`value` is a list of strings or of objects, or such a list as it was printed."""
    if isinstance(value, str):
        return _printed_found(value)
    if not isinstance(value, list):
        return None
    answer, thoughts = Leaves(), Leaves()
    for delta in value:
        is_thought = isinstance(delta, dict) and _REASONING.search(str(delta.get("type")))
        (thoughts if is_thought else answer).add(delta)
    return _found(answer, thoughts)


def _printed_found(saved: str) -> Found | None:
    if not (saved.startswith((*LIST_STARTS, *EVENT_STARTS)) and holds_literal(saved)):
        return None
    objects, rest = leading_objects(saved)
    if saved.startswith("[{'"):
        objects, rest = python_literal(saved) or [], ""
    leaves = Leaves()
    if is_prose(leaves.add_contents(saved)) or (objects and is_prose(rest)):
        return None
    found = streamed_body(objects) or deltas_found(objects) or _found(leaves, Leaves())
    if not found:
        return None
    if any(map(bring_spaces, leaves.columns.values())):
        return found
    return found + Reply([saved]).found()  # a model may have written a list of bare words


def _found(answer: Leaves, thoughts: Leaves) -> Found | None:
    for path in list(filter(_REASONING.search, answer.columns)):
        thoughts.columns[f"{path} in an answer"] = answer.columns.pop(path)
    written = [pieces for path, pieces in answer.columns.items() if _may_be_text(path, pieces)]
    text = next(filter(None, map(joined_pieces, written)), "")
    reasoning = next(filter(None, map(joined_pieces, thoughts.columns.values())), "")
    if not (text or reasoning):
        return None
    if not text:  # beside reasoning in pieces, an answer may be too short to show itself
        alike = [answer.columns[p] for p in thoughts.columns if answer.columns.get(p) in written]
        text = "".join(next(iter(alike or filter(bring_spaces, written)), []))
    found = Reply([text], [reasoning]).found()
    for document in documents_in(found):
        document.notes += (_NOTE,)
    return found


def _may_be_text(path: str, pieces: list[str]) -> bool:
    return len(set(pieces)) > 1 and not is_of_a_prompt(path.removeprefix("[]"))
