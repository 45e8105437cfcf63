"""`--pool`: paths to one finding for each group."""

from collections.abc import Generator, Iterator, Sequence

from wmk.detector.gate.summary import Summary
from wmk.detector.pipeline import batch_tokens, examine
from wmk.detector.pool import Pool, refuse_oversized
from wmk.detector.scan.concealing import conceal_labels
from wmk.detector.scan.job import Job, Piece, Scanned
from wmk.inputs.document import FURTHER_PARTS, Document
from wmk.inputs.shards.batching import batches, size_in_bytes


def scan_pooled(job: Job[Piece], paths: Sequence[str]) -> Generator[Scanned[Piece]]:
    """The errors, and then one finding for each group's other documents."""
    reader, setup, gate = job.reader(), job.setup.changed(locate=False), job.gate
    pools: dict[str | None, Pool] = {}
    # A pool is detected if a few of its documents are marked, which must not meet these.
    has_shares = (gate.min_rate, gate.min_judged, gate.max_run) != (None, None, None)
    grouped = job.read_options.group_by is not None
    alone = Summary(gate, grouped=grouped) if gate.expect and has_shares else None
    tests_each = gate.expect == "unwatermarked" and gate.min_rate is None
    covered = (d for d in reader.read(paths) if d.error or gate.covers(d.part))
    for batch in batches(covered, batch_tokens(setup)):
        conceal_labels(batch, setup.keys)
        # A prompt's mark is its own, and would be drowned among the answers.
        if further := [document for document in batch if document.part in FURTHER_PARTS]:
            yield from job.reported(examine(setup, further))
            batch = [document for document in batch if document.part not in FURTHER_PARTS]
        by_group: dict[str | None, list[Document]] = {}
        for document in batch:
            by_group.setdefault(document.group, []).append(document)
        for group, documents in by_group.items():
            if group not in pools:
                pools[group] = Pool(job.setup, group, tests_each=tests_each)
            if errors := pools[group].add(documents):
                yield job.scanned(errors)
        refuse_oversized(sum(pool.size for pool in pools.values()))
        if alone and batch:
            alone.add(examine(setup, batch))
        yield Scanned(None, Summary(gate), size=size_in_bytes(batch))
    for pool in pools.values():
        yield from _verdicts(job, pool)
    last = job.read_by(reader)
    last.summary.pooled_alone = alone
    last.summary.counts["pools"] = len(pools)
    yield last


def _verdicts(job: Job[Piece], pool: Pool) -> Iterator[Scanned[Piece]]:
    """The pool's finding. If it shows no mark, then also those of its documents that do."""
    if not (whole := pool.finding()):
        return
    yield job.scanned([whole])
    for findings in () if whole.result.watermark else pool.members():
        scanned = job.scanned([f for f in findings if f.result.watermark or f.error])
        scanned.summary.count_chances([f for f in findings if not f.result.watermark])
        yield scanned
