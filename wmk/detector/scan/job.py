"""A scan's work on one shard: read it, judge it, count it and encode it, wherever that runs."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

import numpy as np

from wmk.core.batch import TokenBatch
from wmk.core.cores import use_cores
from wmk.core.errors import WmkError
from wmk.core.kernel_choice import repeated
from wmk.core.subprocesses import can_fork
from wmk.detector.gate.rules import Gate
from wmk.detector.gate.summary import Summary
from wmk.detector.hypotheses import Setup
from wmk.detector.pipeline import batch_tokens, examine
from wmk.detector.result import Finding, Kind, Result, count_kinds, is_unanswered
from wmk.detector.scan.concealing import conceal_in_labels, conceal_labels
from wmk.detector.scorer.dispatch import Scorer
from wmk.inputs.assembly import Pending
from wmk.inputs.document import FURTHER_PARTS, Document
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader
from wmk.inputs.shards.batching import BYTES_PER_TOKEN, batches
from wmk.inputs.shards.kinds import Documents, Shard

Piece = TypeVar("Piece")
Out = TypeVar("Out", covariant=True)

LISTED_ERRORS = 20
# A search of so many is nearly all of the work, and one process can keep up with it.
_KEYS_THAT_FILL_THE_CORES, _KEYS_THAT_FILL_A_CARD = 1000, 100_000
_SAMPLE_TOKENS = 64


class ShardJob(Protocol[Out]):
    """Any work that is done a shard at a time. It is pickled for workers."""

    @property
    def device(self) -> str: ...

    def batch_tokens(self) -> int: ...

    def suits_workers(self, expected_tokens: int) -> bool: ...

    def before_workers(self, first: Shard, expected_tokens: int) -> None:
        """Download and load once what every worker of this machine would."""

    def reader(self) -> Reader: ...

    def run(self, shard: Shard, pending: Pending, expected_tokens: int) -> Iterator[Out]: ...

    def read_by(self, reader: Reader) -> Out: ...


@dataclass
class Scanned(Generic[Piece]):
    """What comes back: a piece of the report, if there is one, and counts to merge in order."""

    piece: Piece | None
    summary: Summary
    errors: list[Result] = field(default_factory=list)  # the first few
    kinds: dict[Kind, int] = field(default_factory=dict)  # for metrics
    size: int = 0  # the bytes of input that are now done
    stalled: bool = False  # the input is a pipe that has nothing more for now
    prompt: bytes | None = None  # a digest, if this is a prompt that another shard may report too


@dataclass(frozen=True)
class Job(Generic[Piece]):
    setup: Setup
    read_options: ReadOptions
    gate: Gate
    encode: Callable[[Sequence[Finding]], Piece]
    needs_digests: bool = False

    @property
    def device(self) -> str:
        return self.setup.settings.device

    def batch_tokens(self) -> int:
        return batch_tokens(self.setup)

    def suits_workers(self, expected_tokens: int) -> bool:
        """A model is loaded only once, and another's detector gets one request at a time."""
        settings, keys = self.setup.settings, self.setup.searched_keys
        if settings.model or self.setup.remotes or keys >= _KEYS_THAT_FILL_A_CARD:
            return False
        return keys < _KEYS_THAT_FILL_THE_CORES or Scorer(settings).searches_on_card(
            keys * expected_tokens
        )

    def before_workers(self, first: Shard, expected_tokens: int) -> None:
        for tokenizer in self.setup.by_tokenizer:
            _ = tokenizer.is_available
        if can_fork():
            characters = first.text_share(self.reader()) * expected_tokens * BYTES_PER_TOKEN
            _preload(self.setup, expected_tokens, int(characters))

    def reader(self) -> Reader:
        if self.needs_digests:
            return Reader(self.read_options, digests={}, hashes_members=True)
        return Reader(self.read_options)

    def run(self, shard: Shard, pending: Pending, expected_tokens: int) -> Iterator[Scanned[Piece]]:
        """`pending` is as `Shard.documents` takes it."""
        reader = self.reader()
        for batch in batches(shard.documents(reader, pending), batch_tokens(self.setup)):
            conceal_labels(batch, self.setup.keys)
            yield from self.reported(examine(self.setup, batch, expected_tokens))
        last = self.read_by(reader)
        last.size = shard.size
        last.stalled = isinstance(shard, Documents) and not shard.read
        yield last

    def reported(self, findings: Sequence[Finding]) -> Iterator[Scanned[Piece]]:
        """A record's other strings are results only where something is found in them."""
        results: list[Finding] = []
        counted: list[Finding] = []
        for finding in findings:
            part = finding.result.part
            if part in FURTHER_PARTS and not _has_something(finding.result):
                counted.append(finding)
            elif part == "prompt":
                yield self.scanned(results)
                yield replace(self.scanned([finding]), prompt=_digest(finding.document))
                results = []
            else:
                results.append(finding)
        last = self.scanned(results)
        last.summary.add_unreported(counted)
        yield last

    def scanned(self, findings: Sequence[Finding]) -> Scanned[Piece]:
        summary, kinds = Summary(self.gate), count_kinds(findings)
        findings = summary.without_failed_calls(findings)
        summary.add(findings)
        if summary.counts["labelled"]:
            conceal_in_labels(findings, self.setup.keys)
        errors = []
        if summary.errors:
            errors = [f.result for f in findings if f.result.error or is_unanswered(f.result)]
        return Scanned(self.encode(findings), summary, errors[:LISTED_ERRORS], kinds)

    def read_by(self, reader: Reader) -> Scanned[Piece]:
        """What a reader has seen besides documents."""
        summary = Summary(self.gate, passed_over=reader.passed_over, digests=reader.digests or {})
        return Scanned(None, summary)


def _has_something(result: Result) -> bool:
    verdicts = {result.verdict, *(answer.verdict for answer in result.detectors)}
    return bool(result.labels or verdicts & {"detected", "error"})


def _digest(prompt: Document) -> bytes:
    """Identify a prompt by its file, its text, and its field, which its notes name."""
    return hashlib.sha256(ascii((prompt.source, prompt.notes, prompt.text)).encode()).digest()


def _preload(setup: Setup, expected_tokens: int, expected_characters: int) -> None:
    """Load once, before workers are forked, what each would otherwise load for itself."""
    sample = TokenBatch.of([np.arange(_SAMPLE_TOKENS, dtype=np.uint32)])
    # With one core, no library starts threads, which would rule out forking.
    with use_cores(1), repeated(expected_tokens / _SAMPLE_TOKENS):
        for hypothesis in setup.hypotheses[:1]:
            hypothesis.scored(sample)
        for tokenizer in setup.by_tokenizer:
            with suppress(WmkError):  # a worker reports it, if it needs that tokenizer
                tokenizer.expect(expected_characters)
