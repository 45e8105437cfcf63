"""Where the scan of `wmk detect` runs: as a pool, on this machine's cores, or on Ray."""

from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

from wmk.core.cores import core_count
from wmk.core.errors import WmkError, require_extra
from wmk.detector.scan.job import Job, Scanned
from wmk.detector.scan.pooled import scan_pooled
from wmk.detector.scan.runner import ShardRunner, Workers


def planned_scan(
    job: Job[Any], paths: Sequence[str], *, pool: bool, jobs: int | None, ray: str | None
) -> tuple[Generator[Scanned[Any]], int | None]:
    """The scan, not yet started; and its size in bytes, if that is known."""
    gate, settings = job.gate, job.setup.settings
    if jobs is not None and (jobs < 1 or ray):
        raise WmkError("--jobs takes 1 or more cores of this machine, and does not go with --ray")
    if pool and (ray or gate.fail_on_repetition or gate.baseline or gate.writes_baseline):
        raise WmkError(
            "--pool gives one verdict on one machine; drop --ray, --fail-on-repetition and any "
            "baseline"
        )
    if pool:
        return scan_pooled(job, paths), None
    if ray:
        require_extra("ray", "--ray")
        from wmk.detector.scan.cluster import Cluster

        runner = ShardRunner(job, paths, partial(Cluster, ray), always_on_workers=True)
    else:
        # A model or a GPU is not loaded once for each core: torch spreads its own work.
        count = 1 if settings.model or settings.device != "cpu" else jobs or core_count()
        runner = ShardRunner(job, paths, partial(_processes, count) if count > 1 else None)
    return runner.run(), runner.size


def _processes(count: int, job: Job[Any], tokens: int | None) -> Workers:
    from wmk.detector.scan.processes import Processes

    return Processes(count, job, tokens)
