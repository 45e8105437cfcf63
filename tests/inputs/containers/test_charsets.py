import base64
from pathlib import Path

import pytest

from tests.inputs.files import zipped
from tests.inputs.test_containers import PROSE, error_of, read, text_of
from tests.support import KEY, MARKED


def page(label, data):
    return f'<meta charset="{label}"><p>'.encode() + data


def message(label, data):
    headers = f"Content-Type: text/plain; charset={label}\nContent-Transfer-Encoding: base64\n\n"
    return headers.encode() + base64.encodebytes(data)


FORMS = pytest.mark.parametrize(("name", "form"), [("a.html", page), ("a.eml", message)])


@FORMS
@pytest.mark.parametrize(
    ("label", "text", "codec"),
    [
        ("Shift_JIS", "\u2460\u9ad9", "cp932"),
        ("iso-8859-8-i", "\u05e9\u05dc\u05d5\u05dd", "iso8859-8"),
        ("ks_c_5601-1987", "\ub620", "cp949"),
        ("gb2312", "\u20ac\U00020000", "gb18030"),
        ("tis-620", "\u0e01\u20ac", "cp874"),
        ("us-ascii", "caf\xe9 \u2014", "cp1252"),
        ("us-ascii", "caf\xe9 \u2014", "utf-8"),
        ("latin1", "caf\xe9\x9d.", "latin-1"),
        ("cp850", "caf\xe9", "cp850"),
        ("unknown-8bit", "caf\xe9", "utf-8"),
    ],
)
def test_a_label_means_what_it_means_to_a_browser(name, form, label, text, codec):
    assert text_of(name, form(label, text.encode(codec))) == text


@FORMS
def test_a_given_encoding_overrides_a_label(name, form):
    text = "\u043c\u043e\u0440\u0435"
    mislabelled = form("utf-8", text.encode("koi8-r"))
    assert "--encoding" in error_of(name, mislabelled)
    assert read(name, mislabelled, encoding="koi8-r")[0].text == text


@FORMS
def test_even_utf8_overrides_a_label(name, form, run):
    Path(name).write_bytes(form("euc-kr", f"{MARKED[0]['text']} \u201d".encode()))
    assert run("detect", name, "--key", KEY).status == 2
    ran = run("detect", name, "--key", KEY, "--encoding", "utf-8", "--format", "jsonl")
    assert ran.records[0]["verdict"] == "detected"


def test_a_wide_encoding_for_other_files_does_not_garble_a_mail():
    assert read("a.eml", message("utf-8", PROSE.encode()), encoding="utf-16")[0].text == PROSE


def test_base64_in_stretches_or_with_a_stray_character_is_read_whole():
    headers = message("utf-8", b"")
    stretches = base64.encodebytes(PROSE[:100].encode()) + base64.encodebytes(PROSE[100:].encode())
    assert text_of("a.eml", headers + stretches) == PROSE
    whole = base64.encodebytes(PROSE.encode())
    assert text_of("a.eml", headers + whole[:100] + b"!" + whole[100:]) == PROSE


@pytest.mark.parametrize(
    "stored", ["caf\xe9".encode(), "cafe\u0301".encode(), "caf\xe9".encode("cp437")]
)
def test_names_in_a_zip_by_info_zip_macos_or_windows(stored):
    stand_in = "x" * len(stored)
    data = zipped({f"{stand_in}.txt": PROSE}).replace(stand_in.encode(), stored)
    assert [document.source for document in read("a.zip", data)] == ["a.zip/caf\xe9.txt"]
