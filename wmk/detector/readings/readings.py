"""Documents as token ids under one tokenizer, and the way back to their saved characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from wmk.core.arrays import Ints
from wmk.core.batch import TokenBatch
from wmk.inputs.document import Document, Prompt, Rendering
from wmk.labels.in_text import with_labels, without_labels
from wmk.text.line_ends import normalised, saved_positions
from wmk.text.restoring.copies import NEVER_BY_A_MODEL, Restored
from wmk.text.tokenizer import Tokenizer


@dataclass(frozen=True, slots=True)
class Alternative:
    """A reading beside a document's first. With no `origin`, it is the text beside saved ids."""

    owner: int
    origin: Restored | Rendering | None = None


@dataclass(frozen=True)
class Readings:
    """`batch` has each document's first reading, in order, and then the `alternatives` ones.

    A first reading is the saved ids where `from_ids` says so, and else the text. In a pool, each
    reading is a run of the batch's sequences, and `pooled_prompts` has one for each of those.
    """

    tokenizer: Tokenizer
    documents: Sequence[Document]
    batch: TokenBatch
    from_ids: Sequence[bool]
    alternatives: Sequence[Alternative] = ()
    pooled_prompts: Sequence[Prompt | None] = ()

    @cached_property
    def owners(self) -> Ints:
        """Each reading's document."""
        later = np.array([reading.owner for reading in self.alternatives], np.int64)
        return np.concatenate([np.arange(len(self.documents)), later])

    @property
    def prompts(self) -> Sequence[Prompt | None]:
        """One for each sequence of the batch."""
        return self.pooled_prompts or [self.documents[owner].prompt for owner in self.owners]

    def origin(self, reading: int) -> Restored | Rendering | None:
        later = reading - len(self.documents)
        return self.alternatives[later].origin if later >= 0 else None

    def likeliest(self) -> Ints:
        """For each document, the one reading to use where only one can be.

        That is its first, unless the text was disguised, which would leave no mark in it.
        """
        chosen = np.arange(len(self.documents))
        for reading, alternative in reversed(
            list(enumerate(self.alternatives, len(self.documents)))
        ):
            restored = isinstance(alternative.origin, Restored) and _was_disguised(
                alternative.origin
            )
            if restored and not self.from_ids[alternative.owner]:
                chosen[alternative.owner] = reading
        return chosen

    def document_as_read(self, reading: int) -> Document:
        """The document, with the text that this reading's positions refer to."""
        document, origin = self.documents[int(self.owners[reading])], self.origin(reading)
        if not isinstance(origin, Rendering):
            return document
        return replace(document.written_as(origin), read_as=origin)

    def character_ranges(self, reading: int) -> tuple[Ints, Ints] | None:
        """Where each token starts and ends in `document_as_read`'s text, if it has any."""
        saved, ids = self.document_as_read(reading).text, self.batch[reading]
        if not saved:
            return None
        text = without_labels(saved)
        if isinstance(copy := self.origin(reading), Restored):
            starts, ends = self.tokenizer.character_ranges(copy.text, ids)
            starts, ends = copy.origin[starts], copy.origin[np.maximum(ends, 1) - 1] + 1
        else:
            starts, ends = self.tokenizer.character_ranges(normalised(text), ids)
        return with_labels(saved, saved_positions(text, starts), saved_positions(text, ends))


def _was_disguised(copy: Restored) -> bool:
    """Whether every repair undoes what no model writes. Others, such as of quotes, are guesses."""
    return copy.signs.keys() <= NEVER_BY_A_MODEL
