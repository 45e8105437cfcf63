"""One pass over the logs, on the shards and the workers of a scan."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.detector import LISTED_ERRORS, Execution, shard_runner
from wmk.inputs.assembly import Pending
from wmk.inputs.document import Document
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.reader import Reader
from wmk.inputs.shards.batching import BATCH_TOKENS, batches
from wmk.inputs.shards.kinds import Shard
from wmk.tracing.closest import Closest, closest_in
from wmk.tracing.result import Traced, traced
from wmk.tracing.sources import Holders
from wmk.tracing.suspects import Suspects

MAX_SUSPECTS, MAX_SUSPECT_CHARACTERS = 10_000, 5_000_000
_PAIRS_AT_ONCE = 2_000_000  # of a record and a suspect
_BATCH_TOKENS = BATCH_TOKENS // 4  # its characters and words then stay in the cache
_ONLY_IDS = Note(
    "only_ids", "it has only token ids, and a trace compares words; decode them to text first"
)
_OVERLOOKED = Note(
    "overlooked", "This is text that the file holds beside its main text, such as a footer."
)
_NO_WORDS = Note("no_words", "it has no words to look for")


@dataclass
class Searched:
    """Of some of the logs, or of all."""

    closest: list[Closest] = field(default_factory=list)  # for each suspect
    holders: Holders = field(default_factory=Holders.none)
    records: int = 0
    errors: int = 0
    unreadable: list[Document] = field(default_factory=list)  # the first few
    passed_over: PassedOver = field(default_factory=PassedOver)
    digests: dict[str, str] = field(default_factory=dict)  # of files, for a statement
    size: int = 0  # in bytes

    def merge(self, later: "Searched", most: int) -> None:
        for own, other in zip(self.closest, later.closest, strict=False):
            own.merge(other, most)
        self.holders.merge(later.holders)
        self.digests |= later.digests
        self.records += later.records
        self.errors += later.errors
        self.unreadable += later.unreadable[: LISTED_ERRORS - len(self.unreadable)]
        self.passed_over.merge(later.passed_over)


@dataclass(frozen=True)
class _Job:
    """A `ShardJob`."""

    suspects: Suspects
    read_options: ReadOptions
    most: int
    needs_digests: bool
    device: str = "cpu"

    def batch_tokens(self) -> int:
        return BATCH_TOKENS

    def suits_workers(self, expected_tokens: int) -> bool:
        return True

    def before_workers(self, first: Shard, expected_tokens: int) -> None:
        """It needs no tokenizer."""

    def reader(self) -> Reader:
        return Reader(self.read_options, digests={} if self.needs_digests else None)

    def run(self, shard: Shard, pending: Pending, expected_tokens: int) -> Iterator[Searched]:
        reader, at_once = self.reader(), _PAIRS_AT_ONCE // len(self.suspects)
        for batch in batches(_texts(shard.documents(reader, pending)), _BATCH_TOKENS):
            read, unreadable = [d for d in batch if not d.error], [d for d in batch if d.error]
            yield Searched(errors=len(unreadable), unreadable=unreadable[:LISTED_ERRORS])
            for first in range(0, len(read), at_once):
                part = read[first : first + at_once]
                texts = sum(document.part != "prompt" for document in part)
                yield Searched(*closest_in(part, self.suspects, self.most), texts)
        yield Searched(
            passed_over=reader.passed_over, digests=reader.digests or {}, size=shard.size
        )

    def read_by(self, reader: Reader) -> Searched:
        return Searched(passed_over=reader.passed_over, digests=reader.digests or {})


def _texts(documents: Iterable[Document]) -> Iterator[Document]:
    """What a file's layout leaves out of its text comes after it, as a text of its own."""
    for document in documents:
        if not (document.text or document.error or document.token_ids is None):
            document.error = _ONLY_IDS if len(document.token_ids) else None
        yield document
        for rendering in document.renderings:
            if rendering.is_overlooked:
                yield replace(document, text=rendering.text, notes=(_OVERLOOKED,))


def read_suspects(reader: Reader, paths: Sequence[str]) -> list[Document]:
    suspects, characters = [], 0
    for document in _texts(reader.read(paths)):
        suspects.append(document)
        characters += len(document.text or "")
        if len(suspects) > MAX_SUSPECTS or characters > MAX_SUSPECT_CHARACTERS:
            raise WmkError(
                f"a trace takes at most {MAX_SUSPECTS:,} suspects, of {MAX_SUSPECT_CHARACTERS:,} "
                "characters in all; give the logs to --in, or trace fewer at a time"
            )
    if not suspects:
        raise WmkError("found no suspect to trace; check the paths")
    return suspects


class Search:
    """Iterate over it once, for the bytes that are done. `searched` is then whole."""

    def __init__(
        self,
        suspects: Sequence[Document],
        logs: Sequence[str],
        read_options: ReadOptions,
        most: int,
        execution: Execution,
        *,
        needs_digests: bool,
    ) -> None:
        """A suspect that has no words is given an error."""
        indexed = Suspects([suspect.text or "" for suspect in suspects])
        for suspect, length in zip(suspects, indexed.lengths, strict=True):
            if not (length or suspect.error):
                suspect.error = _NO_WORDS
        job = _Job(indexed, read_options, most, needs_digests)
        self._runner = shard_runner(job, logs, execution)
        self._most, self.size = most, self._runner.size
        self.searched = Searched([Closest() for _ in suspects], Holders.none(indexed.offsets[-1]))
        self._suspects, self._offsets = suspects, indexed.offsets

    def __iter__(self) -> Generator[int]:
        for later in self._runner.run():
            self.searched.merge(later, self._most)
            yield later.size

    def traces(self) -> Iterator[Traced]:
        searched = self.searched
        for number, words in enumerate(pairwise(self._offsets.tolist())):
            closest, held = searched.closest[number], list(searched.holders.among(*words))
            yield traced(self._suspects[number], closest, held, searched.errors)
