"""JSON Lines parsed straight from UTF-8, which spares decoding and splitting them as text."""

import codecs
import io
from collections.abc import Iterator
from itertools import count

import msgspec
import numpy as np
from numpy.typing import NDArray

from wmk.inputs import limits
from wmk.inputs.formats.json import parse_line, read_json_lines
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.records.record import Record
from wmk.inputs.records.repeated_keys import check_repeated_keys

_decode = msgspec.json.Decoder().decode
_SPACE, _QUOTE = ord(" "), ord('"')  # JSON's other white space comes before both


def read_json_block(data: bytes, encoding: str, first_line: int) -> Iterator[Record]:
    """Just what `read_json_lines` gives. `encoding` is a name for UTF-8."""
    is_plain = data.endswith(b"\n") and b"\r" not in data and not data.startswith(codecs.BOM_UTF8)
    if not is_plain or len(data) > limits.MAX_CHARACTERS:
        yield from read_json_lines(TextSource(io.BytesIO(data), encoding, first_line=first_line))
        return
    lines, as_text = io.BytesIO(data).readlines(), TextSource(io.BytesIO(), encoding)
    for number, line, end, keys, lists in zip(count(first_line), lines, *_measured(data, lines)):
        try:
            value = _decode(line)
            if keys + lists >= limits.MAX_NESTING:
                limits.check_nesting(value, line)
            if type(value) is not dict or len(value) < keys:
                check_repeated_keys(value, line)
        except (ValueError, RecursionError):
            if (text := line[:-1].decode(errors="surrogateescape")).strip():
                yield parse_line(as_text, number, text)
        else:
            yield Record(value, number, (number, end))


def _measured(data: bytes, lines: list[bytes]) -> list[list[int]]:
    """Of each line: its characters, and the most keys and lists that it can have."""
    sizes = np.array(list(map(len, lines)))

    def in_each_line(positions: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.diff(np.searchsorted(positions, sizes.cumsum()), prepend=0)

    values = np.frombuffer(data, np.int8)
    continuations = np.flatnonzero(values < -0x40)
    colons = np.flatnonzero(values == ord(":"))
    last, earlier = (values.take(colons - back, mode="clip") for back in (1, 2))
    # A key's quote stands before its colon, perhaps with white space between, which "a : b" lacks.
    after_keys = colons[(last == _QUOTE) | ((last <= _SPACE) & (earlier <= _QUOTE))]
    lists = np.flatnonzero(values == ord("["))
    counts = sizes - in_each_line(continuations), in_each_line(after_keys), in_each_line(lists)
    return [each.tolist() for each in counts]
