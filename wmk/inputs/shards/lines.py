"""Cuts a large file of JSON Lines or events at line ends, without parsing it."""

import codecs
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np

from wmk.core.errors import WmkError
from wmk.inputs import limits
from wmk.inputs.containers import container_of
from wmk.inputs.containers.compression import decompressed
from wmk.inputs.containers.file import Budget, File
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import unreadable
from wmk.inputs.record_files import chosen_format, may_be_a_models_json
from wmk.inputs.shards.kinds import DiskFile, Documents, Lines, Shard

# A cut after one of these seldom leaves a stream open, which would make the next shard wait.
_STREAM_ENDS = (
    *(b"[DONE]", b'"message_stop"', b'"response.completed"', b'"done":true', b'"done": true'),
    *(b'"finish_reason":"', b'"finish_reason": "', b'"finishReason"'),
)
_HEAD_BYTES = 1 << 20
_TAIL_BYTES = 1 << 14
_LONGEST_CHARACTER = 4  # in bytes

_Cut = Callable[[bytes], int]


class _Block(NamedTuple):
    """A run of whole lines."""

    data: bytes | None  # None if a worker can read it from the file
    size: int  # in the file's text
    lines: int
    tail: bytes  # its last few lines


def line_shards(
    file: DiskFile, stream: BinaryIO, options: ReadOptions, shard_bytes: int
) -> Iterator[Shard] | None:
    """None for a file of another kind, which is left for the reader to judge."""

    def read(size: int) -> bytes:
        data = stream.read(size)
        budget.submitted += len(data)
        return data

    budget = Budget()
    try:
        outer = File(file.name, file.name, read, options.encoding, budget)
        inner = decompressed(outer) or outer
        if codecs.lookup(options.encoding).name != "utf-8" or container_of(inner):
            return None
        text = inner.stream()
        head = text.read(_HEAD_BYTES)
        source = TextSource(io.BytesIO(head), options.encoding)
        kind = chosen_format(source, inner.name, options)
    except (WmkError, OSError):
        return None
    if kind not in ("jsonl", "events") or source.is_binary or "{" not in source.head:
        return None
    named_as_prose = may_be_a_models_json(inner.name, kind, options)
    first = Lines(file=file, kind=kind, named_as_prose=named_as_prose, is_last=False, size=0)
    ends = [end for end in _STREAM_ENDS if end in head][:1]
    cut = partial(_cut, stream_ends=ends, events=kind == "events")
    if inner is outer:
        return _shards(first, _blocks_in_place(stream, shard_bytes, cut), None)
    return _shards(first, _blocks(head, text, shard_bytes, cut), stream)


def _shards(shard: Lines, blocks: Iterator[_Block], packed: BinaryIO | None) -> Iterator[Shard]:
    """`packed` is the file, if it is compressed, so that a worker cannot seek in its text."""
    position = 0
    try:
        for data, size, lines, tail in blocks:
            end = packed.tell() if packed else position + size
            yield replace(shard, start=position, size=end - position, data=data)
            shard = replace(shard, first_line=shard.first_line + lines, lines_before=tail)
            position = end
        failure = []
    except (WmkError, OSError) as error:
        failure = [unreadable(shard.file.name, error)]
    yield replace(shard, is_last=True, data=b"", size=max(shard.file.size - position, 0))
    if failure:
        yield Documents(read=failure, size=0)


def _blocks_in_place(file: BinaryIO, size: int, cut_of: _Cut) -> Iterator[_Block]:
    """Workers read the file for themselves, so this only looks at it, and copies nothing."""
    file.seek(start := 0)
    while data := file.read(size):
        if cut := cut_of(data):
            block = _Block(None, cut, _lines_in(data, cut), _tail(data, cut))
        else:
            block = next(_blocks(data, file, size, cut_of))
        yield block
        file.seek(start := start + block.size)


def _blocks(held: bytes, text: BinaryIO, size: int, cut_of: _Cut) -> Iterator[_Block]:
    """Of a line past the limit, only enough is kept for the reader to refuse it."""
    while more := text.read(size):
        parts, kept, skipped = [held], len(held), 0
        while more and not (cut := cut_of(more)):
            if kept > _LONGEST_CHARACTER * limits.MAX_CHARACTERS and not _lines_in(more):
                skipped += len(more)
            else:
                parts.append(more)
                kept += len(more)
            more = text.read(size)
        data = b"".join([*parts, memoryview(more)[:cut]])
        yield _Block(data, len(data) + skipped, _lines_in(data), _tail(data, len(data)))
        held = more[cut:]
    if held:
        yield _Block(held, len(held), _lines_in(held), b"")


def _tail(data: bytes, end: int) -> bytes:
    if end <= _TAIL_BYTES:
        return data[:end]
    return data[end - _TAIL_BYTES : end].partition(b"\n")[2]


def _cut(data: bytes, stream_ends: list[bytes], *, events: bool) -> int:
    """Where the next shard may start, late in `data`; or 0."""
    boundary = b"\ndata:" if events else b"\n"  # prose between events stays whole
    for end in stream_ends:
        if (at := data.rfind(end, 0, len(data) - 4096)) >= 0 and (
            cut := data.find(boundary, at) + 1
        ):
            return cut
    # A final CR may be half of a CRLF.
    return data.rfind(boundary) + 1 or data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


def _lines_in(data: bytes, end: int | None = None) -> int:
    """LF, CRLF and CR each end one. NumPy counts several times faster than `bytes.count`."""
    values = np.frombuffer(data, np.uint8)[:end]
    feeds = values == ord("\n")
    if b"\r" not in data:
        return int(np.count_nonzero(feeds))
    returns = values == ord("\r")
    return int(np.count_nonzero(feeds | returns) - np.count_nonzero(returns[:-1] & feeds[1:]))
