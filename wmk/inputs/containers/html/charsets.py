"""What a page's or a mail's charset label means: the same as to a browser (WHATWG)."""

import codecs

import webencodings

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.inputs.options import ReadOptions

# Browsers' decoders accept more than Python's of the same name.
_WIDER = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext", "x-user-defined": "cp1252"}
# Python leaves five bytes of windows-1252 undefined, and browsers read them as Latin-1.
_WINDOWS_1252 = {n: bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(0x80, 0xA0)}


def encoding_of(data: bytes, label: str | None, options: ReadOptions) -> str | None:
    """The codec for bytes that are labelled so. None if neither they nor --encoding name one."""
    given = options.given_encoding
    # With --encoding utf-16 for other files, any mail would decode, to nonsense.
    if given and (b"\0" in data or b"as is".decode(given, "replace") == "as is"):
        return given
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8"
    name = _codec(label) if label else None
    if name == "cp1252" and _is_utf8(data):  # programs label UTF-8 as ASCII or Latin-1
        return "utf-8"
    is_marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_marked and name in ("utf-16-le", "utf-16-be") else name


def decoded(data: bytes, encoding: str) -> str:
    if encoding == "cp1252":
        return data.decode("latin-1").translate(_WINDOWS_1252)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise WmkError(
            Note("not_decoded", f"it is not {encoding} text", "give --encoding its own")
        ) from None


def _codec(label: str) -> str | None:
    known = webencodings.lookup(label)
    if known and known.name != "replacement":
        return _WIDER.get(known.codec_info.name, str(known.codec_info.name))
    try:  # mail programs know some that browsers refuse, such as UTF-7
        b"a".decode(label, "replace")
    except (LookupError, ValueError):
        return None
    return label


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True
