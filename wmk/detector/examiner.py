"""The one engine behind the library's `Detector`, every command and the service."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from wmk.config.selection import Selection
from wmk.core.errors import WmkError
from wmk.core.files import refuse_overwriting
from wmk.core.notes import Note
from wmk.detector.gate.reference import read_reference
from wmk.detector.gate.rules import Gate
from wmk.detector.gate.summary import Summary
from wmk.detector.gate.watch import Watch
from wmk.detector.hypotheses import Setup
from wmk.detector.pipeline import batch_tokens, examine, model_score_name
from wmk.detector.pool import Pool
from wmk.detector.result import Finding, Result
from wmk.detector.scan.job import Job, Piece
from wmk.detector.scan.run import Execution, Run
from wmk.inputs.document import Document
from wmk.inputs.options import ReadOptions
from wmk.inputs.shards.batching import batches
from wmk.schemes.tenants import require_tenant_scheme

_FEW_KEYS = 20


@dataclass(frozen=True, eq=False)
class Examiner:
    """Takes documents or paths to findings, under settings that were fixed when it was made."""

    setup: Setup
    selection: Selection | None = None  # where the watermarks came from, unless from code

    def __post_init__(self) -> None:
        for hypothesis in filter(self.setup.takes_named_tenant, self.setup.hypotheses):
            require_tenant_scheme(hypothesis.scheme.name)
            if hypothesis.tenant is not None:
                raise WmkError("give --tenant or --tenant-field, not both")

    def changed(self, **settings: Any) -> "Examiner":
        """Make a second examiner that shares this one's tokenizers and background."""
        return replace(self, setup=self.setup.changed(**settings))

    @cached_property
    def assumptions(self) -> list[Note]:
        chosen = self.selection.assumptions() if self.selection else []
        return [*chosen, *self.setup.assumptions()]

    def findings(self, documents: Iterable[Document]) -> Iterator[Finding]:
        for batch in batches(documents, batch_tokens(self.setup)):
            yield from examine(self.setup, batch)

    def pooled(self, documents: Iterable[Document]) -> Result:
        """Judge the documents as one text. Raises `WmkError` if any cannot be read."""
        pool = Pool(self.setup)
        for batch in batches(documents):
            for unreadable in pool.add(batch):
                raise_if_error(unreadable.result)
        if finding := pool.finding():
            return raise_if_error(finding.result)
        raise WmkError("there is nothing to pool; give at least one text")

    def scan(
        self,
        paths: Sequence[str],
        read_options: ReadOptions,
        gate: Gate,
        encode: Callable[[Sequence[Finding]], Piece],
        execution: Execution,
        *,
        needs_digests: bool = False,
    ) -> Run[Piece]:
        """Plan a scan of files. `encode` makes a piece of the report from each batch's findings."""
        setup, own_files = self.setup, list(read_options.own_files)
        if selection := self.selection:
            own_files += selection.own_files
            kept = [path for path in selection.own_files if path != selection.config.baseline]
            refuse_overwriting(gate.new_baseline, kept, "--write-baseline")
        read_options = replace(read_options, own_files=own_files, trust=setup.settings.trust)
        read_options = gate.applied_to(read_options)
        if gate.expect == "watermarked" and setup.settings.locate is None:
            setup = setup.changed(locate=False)  # one marked passage does not make a marked answer
        job = Job(setup, read_options, gate, encode, needs_digests)
        summary = self.empty_summary(gate, grouped=read_options.group_by is not None)
        if gate.healthy:
            if execution.pool:
                raise WmkError("--healthy follows replies one by one; drop --pool")
            refuse_overwriting(gate.new_baseline, [gate.healthy], "--write-baseline")
            reference = read_reference(gate.healthy, gate, setup, model_score_name)
            summary.watch = Watch(reference, gate.alpha, grouped=summary.grouped)
        return Run(job, paths, execution, summary)

    def empty_summary(self, gate: Gate, *, grouped: bool = False) -> Summary:
        """Create the summary that each shard's counts merge into."""
        setup = self.setup
        # A key that marked nothing has a count too, so that a rotation that did not happen shows.
        names = [] if setup.is_keyless else [tried.name for tried in setup.tried]
        return Summary(
            gate,
            self.assumptions,
            list(setup.by_tokenizer),
            grouped,
            warned=setup.warnings(),
            scope=setup.scope(),
            has_model=bool(setup.settings.model),
            watermarks=Counter(dict.fromkeys(names if 1 < len(names) <= _FEW_KEYS else (), 0)),
        )


def raise_if_error(result: Result) -> Result:
    if result.error:
        raise WmkError(result.error)
    return result
