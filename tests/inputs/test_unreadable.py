import io
import pickle
import random
import sqlite3
import tarfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader

PROSE = "The tide went out, and the boats lay on their sides in the mud.\n" * 20
NOISE = random.Random(0).randbytes(4000)


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table answers (text)")
    return connection.serialize()


def tar():
    with tarfile.open(fileobj=(saved := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return saved.getvalue()


MAY_HOLD_TEXT = {
    "letter.msg": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + NOISE, "save it as .docx"),
    "essay.wpd": (b"\xffWPC" + NOISE, "save it as .docx"),
    "case.7z": (b"7z\xbc\xaf\x27\x1c" + NOISE, "unpack it"),
    "case.tar": (tar(), "unpack it"),
    "answers": (database(), "export its text"),
    "answers.pkl": (pickle.dumps([PROSE]), "export its text"),
    "server": (PROSE.encode() + b"\0" + PROSE.encode(), "zero bytes"),
    "rotated.log.1": (bytes(10_000) + PROSE.encode(), "zero bytes"),
    "wide": (PROSE.encode("utf-16-le"), "--encoding"),
    "wide-russian": (("\u043c\u043e\u0440\u0435 " * 50).encode("utf-16-be"), "--encoding"),
}
HOLDS_NO_TEXT = {
    "photo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + PROSE.encode(),
    "model.safetensors": safetensors.numpy.save({f"layer.{n}": np.ones(1) for n in range(300)}),
    "model.pt": b"PK\x03\x04\0\0" + NOISE,
    "program": b"\x7fELF\2\1\1\0" + PROSE.encode(),
    "noise.bin": b"\0" + NOISE,
}


@pytest.mark.parametrize("name", MAY_HOLD_TEXT)
def test_a_file_that_may_hold_text_is_named_or_an_error(name):
    content, remedy = MAY_HOLD_TEXT[name]
    Path(name).write_bytes(content)
    reader = Reader()
    assert list(reader.read(["."])) == []
    assert reader.passed_over.files == {"unreadable_files": [name]}
    for strict in (Reader().read([name]), Reader(ReadOptions(unreadable_is_error=True)).read(".")):
        (document,) = strict
        assert remedy in str(document.error)
    assert list(Reader(ReadOptions(unreadable_is_error=True, exclude=[name])).read(".")) == []


@pytest.mark.parametrize("name", HOLDS_NO_TEXT)
def test_other_binary_files_are_an_error_only_if_named(name):
    Path(name).write_bytes(HOLDS_NO_TEXT[name])
    reader = Reader(ReadOptions(unreadable_is_error=True))
    assert list(reader.read(["."])) == []
    assert reader.passed_over.files == {"binary_files": [name]}
    assert next(Reader().read([name])).error.code in ("binary", "needs_ocr")
