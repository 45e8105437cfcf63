"""Gives back what a model wrote, after changes that alter its tokens but not its words.

The text alone decides what is restored, never the key, so each copy's p-value stays valid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.text.restoring import lost_markup, spacing, typography, wrapping
from wmk.text.restoring.ascii import beyond_ascii
from wmk.text.restoring.edits import Edits, edited, edited_origin, is_worth_a_reading
from wmk.text.restoring.prefilter import MAYBE_A_DISGUISE, has_signs_of_handling, has_spaced_dashes

Kind: TypeAlias = Literal[
    "look-alike letters",
    "invisible characters",
    "formatting characters",  # soft hyphens, break points, and a few stray marks
    "odd spaces",
    "hard wrapping",
    "mail quoting",
    "ligatures",
    "styled letters",
    "decomposed letters",
    "curly quotes",
    "dashes",
    "lost blank lines",
    "lost list markup",
]
TAMPERING: tuple[Kind, ...] = ("look-alike letters", "invisible characters")  # the rest is ordinary
NEVER_BY_A_MODEL: frozenset[Kind] = frozenset(
    {*TAMPERING, "formatting characters", "odd spaces", "hard wrapping", "styled letters"}
)
MAX_COPIES = 3

_SIGNS_OF_COPYING: tuple[Kind, ...] = ("lost blank lines", "lost list markup", "mail quoting")


@dataclass(frozen=True)
class Restored:
    text: str
    origin: Array  # each character's position in the text as given, then that text's length
    signs: dict[Kind, Ints]

    def repaired(self, kind: Kind, find: Callable[[str], Edits]) -> "Restored":
        if not (edits := find(self.text)):
            return self
        signs = self.origin[sorted(edits)]
        if kind in self.signs:
            signs = np.union1d(self.signs[kind], signs)
        origin = edited_origin(self.origin, edits)
        return Restored(edited(self.text, edits), origin, self.signs | {kind: signs})


def restorations(text: str) -> list[Restored]:
    """The copies to score beside `text`, the most cautious first. Most texts have none."""
    rare = beyond_ascii(text)
    is_everyday = not MAYBE_A_DISGUISE.search(rare)
    if is_everyday and not has_signs_of_handling(text, rare):
        return []
    given = Restored(text, np.arange(len(text) + 1, dtype=np.int32), {})
    legible = given if is_everyday else _undisguised(given)
    legible = legible.repaired("odd spaces", spacing.doubled_spaces)
    legible = legible.repaired("odd spaces", spacing.tabs_for_spaces)
    cautious = legible.repaired("hard wrapping", wrapping.hard_wrapping)
    is_slight = cautious.signs.keys() == {"formatting characters"} and not _is_worthwhile(
        cautious, beside=given
    )
    copies = {} if is_slight else {cautious.text: cautious}
    for guess in _guesses(legible if is_everyday else _in_whole_letters(legible), cautious):
        copies.setdefault(guess.text, guess)
    return [copy for copy in copies.values() if copy.text != text][:MAX_COPIES]


def unhidden(text: str) -> list[Restored]:
    """A copy with no invisible characters, and no rare spaces before words, however few."""
    if not MAYBE_A_DISGUISE.search(beyond_ascii(text)):
        return []
    given = Restored(text, np.arange(len(text) + 1, dtype=np.int32), {})
    return [_undisguised(given).repaired("odd spaces", spacing.rare_spaces)]


def as_it_reads(text: str) -> Restored:
    """In the ordinary characters that a reader takes it for."""
    given = Restored(text, np.arange(len(text) + 1, dtype=np.int32), {})
    return given if text.isascii() else _in_whole_letters(_undisguised(given))


def _undisguised(copy: Restored) -> Restored:
    from wmk.text.restoring import unicode_disguises as disguises

    if invisible := disguises.invisible_characters(copy.text):
        ordinary = disguises.left_by_handling(copy.text, invisible)
        by_kind: dict[Kind, list[int]] = {
            "formatting characters": sorted(ordinary),
            "invisible characters": [at for at in invisible if at not in ordinary],
        }
        signs = {kind: copy.origin[places] for kind, places in by_kind.items() if places}
        origin = edited_origin(copy.origin, invisible)
        copy = Restored(edited(copy.text, invisible), origin, copy.signs | signs)
    copy = copy.repaired("styled letters", typography.styled_letters)
    copy = copy.repaired("look-alike letters", disguises.look_alikes)
    return copy.repaired("odd spaces", spacing.odd_spaces)


def _in_whole_letters(copy: Restored) -> Restored:
    copy = copy.repaired("ligatures", typography.ligatures)
    return copy.repaired("decomposed letters", typography.decomposed_letters)


def _guesses(legible: Restored, cautious: Restored) -> list[Restored]:
    """Copies that undo what a model might also have written itself, the likeliest first."""
    laid_out = legible
    if "\n" in laid_out.text:
        laid_out = (
            laid_out.repaired("mail quoting", wrapping.mail_quoting)
            .repaired("lost list markup", lost_markup.drawn_markers)
            .repaired("hard wrapping", wrapping.page_breaks)
            .repaired("hard wrapping", wrapping.wrapping)
            .repaired("lost blank lines", lost_markup.lost_blank_lines)
        )
    straight = laid_out.repaired("curly quotes", typography.curly_quotes)
    listed = _with_lists(straight)
    guesses = listed[:2]
    if straight is not laid_out and _is_worthwhile(straight, beside=laid_out):
        guesses.append(_with_lists(laid_out)[0])
    guesses += listed[2:]
    if "curly quotes" in guesses[0].signs or has_spaced_dashes(straight.text):
        guesses.append(guesses[0].repaired("dashes", typography.dashes))
    return [guess for guess in guesses if guess.signs and _is_worthwhile(guess, beside=cautious)]


def _with_lists(copy: Restored) -> list[Restored]:
    if "\n" not in copy.text:
        return [copy]
    copied = not copy.signs.keys().isdisjoint(_SIGNS_OF_COPYING)
    marks = partial(lost_markup.lost_list_marks, copied=copied)
    bold = copy.repaired("lost list markup", partial(marks, bold=True))
    if bold is copy:
        return [copy]
    others = partial(marks, bold=False), partial(marks, bold=True, with_colon=True)
    return [bold, *(copy.repaired("lost list markup", other) for other in others)]


def _is_worthwhile(copy: Restored, *, beside: Restored) -> bool:
    places = sum(map(len, copy.signs.values())) - sum(map(len, beside.signs.values()))
    return is_worth_a_reading(places, len(copy.text))
