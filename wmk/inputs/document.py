"""One completion, as a reader found it."""

from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import Any, Literal, TypeAlias

import msgspec

from wmk.core.arrays import TokenIds
from wmk.core.notes import Note
from wmk.labels.label import Label

Prompt: TypeAlias = str | list[dict[str, str]]  # text, or a chat's earlier turns
Part: TypeAlias = Literal["answer", "reasoning", "tool_call", "history", "prompt", "other"]
# A record's strings that no shape reads. They are results only where they are detected.
FURTHER_PARTS = ("prompt", "other")
Outside: TypeAlias = Literal["deleted", "comment", "header", "hidden", "menu", "other"]


class Aside(msgspec.Struct, frozen=True):
    """A stretch of a text that is not its body, and so may not be its author's."""

    start: int
    end: int
    kind: Outside


class SavedLogprobs(msgspec.Struct, frozen=True):
    """The log probability that the generator gave each token it wrote."""

    values: list[float]
    pieces: list[bytes] | None = None  # the tokens' text, where the record spells them


class Rendering(msgspec.Struct, frozen=True):
    """Another way to write out a Word file, PDF, page or e-mail, which a model may have used."""

    name: str  # as a note calls it, such as "the page's source"
    text: str
    page_starts: tuple[int, ...] = ()  # where each page starts in `text`
    whole_file: bool = False
    asides: tuple[Aside, ...] = ()
    caveat: str = ""  # what a statement must say of a mark that is found in it
    omitted: int = 0  # characters of the document's body that it leaves out
    is_overlooked: bool = False  # it has what the other readings lack, and is no version of them
    # By position, what the file has where `text` differs: nothing for our Markdown, or its own
    # quotation mark or ligature.
    own_characters: dict[int, str] | None = None


class Document(msgspec.Struct, gc=False):
    """Text, token ids or both; or else the `error` that kept them from being read."""

    text: str | None = None
    token_ids: TokenIds | None = None
    prompt: Prompt | None = None
    source: str | None = None
    line: int | None = None
    id: Any = None
    index: int | None = None
    row: int | None = None
    end: tuple[int, int] | None = None  # the record's last line, and the column after its end
    whole_file: bool = False  # so positions in `text` are positions in the file
    after_bom: bool = False  # its file starts with one, which `text` leaves out
    model: str | None = None
    logprobs: SavedLogprobs | None = None
    notes: tuple[Note, ...] = ()
    error: Note | None = None
    part: Part = "answer"
    sharing_alpha: int = 1  # how many strings of its record, with this one, share one alpha
    group: str | None = None
    container: str | None = None  # the kind of file that `text` was taken out of, such as "pdf"
    page_starts: tuple[int, ...] = ()
    renderings: tuple[Rendering, ...] = ()
    asides: tuple[Aside, ...] = ()
    own_characters: dict[int, str] | None = None  # as a rendering's
    read_as: Rendering | None = None  # in a finding, the rendering that `text` now is
    tenant: str | None = None  # by --tenant-field
    hit_limit: bool | None = None  # by its finish reason, if it has one, the reply was cut off
    labels: tuple[Label, ...] = ()  # in its file's metadata; the detector finds those in a text
    pooled: int = 0  # of a pool, which has no text: how many documents it joins,
    choice: float = 1  # and how much choice they left the sampler, for `power`

    def written_as(self, rendering: Rendering) -> "Document":
        fields = ("text", "page_starts", "whole_file", "asides", "own_characters")
        return msgspec.structs.replace(self, **{name: getattr(rendering, name) for name in fields})

    @property
    def size(self) -> int:
        """About how many tokens it holds, with those of its prompt."""
        own = len(self.text or "") // 4 if self.token_ids is None else len(self.token_ids)
        if not self.prompt:
            return own
        return (
            own
            + len(self.prompt if isinstance(self.prompt, str) else self.prompt[-1]["content"]) // 4
        )


def nonempty_by_index(field: str, documents: Sequence[Document]) -> dict[int, Any]:
    """Its values, by the document's number, where it is set. Far quicker than a loop in Python."""
    values = list(map(attrgetter(field), documents))
    return dict(compress(enumerate(values), values)) if any(values) else {}
