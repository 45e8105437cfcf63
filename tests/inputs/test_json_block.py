import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmk.inputs.formats.json import read_json_block, read_json_lines
from wmk.inputs.formats.text_source import TextSource

LINES = [
    *('{"text": "é€😀"}'.encode(), b'{"text": "plain"} ', b'{"p": -Infinity}', b'"\\ud83d"'),
    *(b"", b" \t", "\u2028".encode(), b"{oh", b'"\xff"', b'"\0"', b"\xef\xbb\xbf{}", b"{}\r"),
    b"[" * 101 + b"]" * 101,
    b":",
]


@given(st.lists(st.sampled_from(LINES), max_size=6), st.booleans())
def test_it_gives_the_records_of_the_text_reader(lines, is_ended):
    data = b"\n".join(lines) + b"\n" * is_ended
    expected = read_json_lines(TextSource(io.BytesIO(data), "utf-8", first_line=7))
    assert list(read_json_block(data, "utf-8", 7)) == list(expected)


@pytest.mark.parametrize("gap", ["", " ", "\t", "   ", " \t"])
def test_a_repeated_key_is_seen_whatever_precedes_its_colon(gap):
    line = f'{{"text"{gap}: "{"word " * 30}", "text": ""}}\n'
    (record,) = read_json_block(line.encode(), "utf-8", 1)
    assert "is repeated" in str(record.error)
