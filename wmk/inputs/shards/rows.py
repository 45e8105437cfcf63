"""Cuts a large Parquet file at its row groups, or where those are huge, between Arrow batches."""

from collections.abc import Iterator
from pathlib import Path

from wmk.core.errors import WmkError
from wmk.inputs.formats.parquet import parquet_batches, row_group_sizes
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import unreadable
from wmk.inputs.shards.kinds import DiskFile, Documents, Rows, Shard

_HUGE = 8  # times a shard: a worker holds all the results of one


def row_shards(file: DiskFile, options: ReadOptions, shard_bytes: int) -> Iterator[Shard] | None:
    """None for a file that is damaged or has no rows, which is left for the reader to report."""
    try:
        sizes = row_group_sizes(Path(file.path))
        if next(parquet_batches(Path(file.path), options), None) is None:
            return None
    except (WmkError, OSError):
        return None
    return _shards(file, options, sizes, shard_bytes)


def _shards(
    file: DiskFile, options: ReadOptions, sizes: list[int], shard_bytes: int
) -> Iterator[Shard]:
    share, failure = file.size / sum(sizes), []  # on disk, of each byte when unpacked
    try:
        for groups, size in _runs(sizes, shard_bytes):
            if size < _HUGE * shard_bytes:
                yield Rows(file=file, is_last=False, row_groups=groups, size=int(size * share))
                continue
            held, held_bytes = [], 0
            for batch in parquet_batches(Path(file.path), options, groups):
                held.append(batch)
                held_bytes += batch.rows.nbytes
                if held_bytes >= shard_bytes:
                    yield Rows(file=file, is_last=False, batches=held, size=int(held_bytes * share))
                    held, held_bytes = [], 0
            yield Rows(file=file, is_last=False, batches=held, size=int(held_bytes * share))
    except (WmkError, OSError) as error:
        failure = [unreadable(file.name, error)]
    yield Rows(file=file, is_last=True, batches=[], size=0)
    if failure:
        yield Documents(read=failure, size=0)


def _runs(sizes: list[int], shard_bytes: int) -> Iterator[tuple[range, int]]:
    first = held = 0
    for group, size in enumerate(sizes, 1):
        held += size
        if held >= shard_bytes or group == len(sizes):
            yield range(first, group), held
            first, held = group, 0
