"""One scan from start to end: where it runs, what it adds up to, and its baseline."""

from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic

from wmk.core.cores import use_cores
from wmk.core.errors import WmkError, require_extra
from wmk.core.files import refuse_overwriting
from wmk.detector.gate.baseline import refuse_unwritable, write_baseline
from wmk.detector.gate.summary import Summary
from wmk.detector.scan.in_order import ShardRunner, Workers
from wmk.detector.scan.job import Job, Piece, Scanned, ShardJob
from wmk.detector.scan.pooled import scan_pooled


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Where a scan runs. By default it stays in this process, with a thread for each core."""

    jobs: int | None = None  # cores, each with a worker process if the input is large
    ray: str | None = None
    pool: bool = False  # all documents are one text, so there are no shards to hand out

    def __post_init__(self) -> None:
        if self.jobs is not None and (self.jobs < 1 or self.ray):
            raise WmkError(
                "--jobs takes 1 or more cores of this machine, and does not go with --ray"
            )


class Run(Generic[Piece]):
    """Iterate over it once. Each batch is in `summary` by the time that it is given."""

    def __init__(
        self, job: Job[Piece], paths: Sequence[str], execution: Execution, summary: Summary
    ) -> None:
        if path := job.gate.new_baseline:
            refuse_overwriting(path, paths, "--write-baseline")
            refuse_unwritable(path)
        self.summary, self._jobs = summary, execution.jobs
        self._batches, self.size = _planned(job, paths, execution)  # in bytes, if that is known

    def __iter__(self) -> Generator[Scanned[Piece]]:
        with closing(self._batches):
            while scanned := self._next():
                self.summary.merge(scanned.summary)
                yield scanned
                if self.summary.gate.fail_fast and self.summary.cannot_pass(scanned.summary.groups):
                    self.summary.stopped_early = True
                    return

    def _next(self) -> Scanned[Piece] | None:
        with use_cores(self._jobs) if self._jobs else nullcontext():
            return next(self._batches, None)

    def save_baseline(self) -> bool:
        """A run with errors has not seen every breach, and must not replace a baseline that has."""
        path = self.summary.gate.new_baseline
        if not path or self.summary.exit_status == 2:
            return False
        write_baseline(path, self.summary.known)
        return True


def _planned(
    job: Job[Piece], paths: Sequence[str], execution: Execution
) -> tuple[Generator[Scanned[Piece]], int | None]:
    gate = job.gate
    if execution.pool:
        if gate.fail_fast:
            raise WmkError("--pool gives its verdict only when the input ends; drop --fail-fast")
        is_about_each = gate.fail_on_repetition or gate.fail_on_label
        if execution.ray or is_about_each or gate.baseline or gate.new_baseline:
            raise WmkError(
                "--pool gives one verdict on one machine; drop --ray, --fail-on-repetition, "
                "--fail-on-label and any baseline"
            )
        return scan_pooled(job, paths), None
    runner = shard_runner(job, paths, execution)
    return _with_each_prompt_once(runner.run()), runner.size


def _with_each_prompt_once(in_order: Generator[Scanned[Piece]]) -> Generator[Scanned[Piece]]:
    """A prompt that recurs is reported once, though each shard finds it anew."""
    prompts: set[bytes] = set()
    with closing(in_order):
        for scanned in in_order:
            if scanned.prompt not in prompts:
                yield scanned
            if scanned.prompt:
                prompts.add(scanned.prompt)


def shard_runner(
    job: ShardJob[Piece], paths: Sequence[str], execution: Execution
) -> ShardRunner[Piece]:
    if execution.ray:
        require_extra("ray", "--ray")
        from wmk.detector.scan.cluster import Cluster

        return ShardRunner(job, paths, partial(Cluster, execution.ray), always_on_workers=True)
    jobs = execution.jobs or 1
    return ShardRunner(job, paths, partial(_processes, jobs) if jobs > 1 else None)


def _processes(count: int, job: ShardJob[Any], tokens: int | None) -> Workers:
    from wmk.detector.scan.processes import Processes

    return Processes(count, job, tokens)
