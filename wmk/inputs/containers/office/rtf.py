"""The plain extraction of RTF. anydoc leaves out its headers, comments and hidden text."""

import re

from wmk.core.errors import WmkError
from wmk.inputs.containers.plain import Piece, prose_in
from wmk.inputs.containers.unreadable import CUT_SHORT

_TOKEN = re.compile(
    r"\\u(?P<unicode>-?\d{1,5}) ?(?:\\'..|[^\\{}])?|\\'(?P<byte>[0-9a-fA-F]{2})"
    r"|\\(?P<word>[a-zA-Z]++)-?\d*+ ?|\\(?P<symbol>.)|[{}\r\n]",
    re.DOTALL,
)
_WORDS = {"par": "\n\n", "line": "\n", "tab": " ", "cell": " ", "emdash": "\u2014"}
_WORDS |= {"lquote": "'", "rquote": "'", "ldblquote": '"', "rdblquote": '"', "endash": "\u2013"}
# These start a table or data. An equals sign parts that from the prose around it, as in code.
_WORDS |= dict.fromkeys(("fcharset", "sbasedon", "snext", "leveltext", "lsdlocked"), "=")
_WORDS |= dict.fromkeys(("pict", "fldinst", "fldrslt", "info", "themedata", "datastore"), "=")
_SYMBOLS = {"\n": "\n\n", "\r": "\n\n", "~": " ", "_": "-", "*": "="}


def plain(data: bytes) -> list[Piece]:
    if not data.rstrip(b"\0 \t\r\n").endswith(b"}") or _open_groups(data) > 0:
        raise WmkError(CUT_SHORT)
    return prose_in(_TOKEN.sub(_text, data.decode("cp1252", "replace")))


def _open_groups(data: bytes) -> int:
    if b"\\bin" in data:  # raw bytes follow, which may be braces
        return 0
    unescaped = data.replace(b"\\\\", b"").replace(b"\\{", b"").replace(b"\\}", b"")
    return unescaped.count(b"{") - unescaped.count(b"}")


def _text(token: re.Match[str]) -> str:
    if token["unicode"]:
        code = int(token["unicode"]) % 0x10000
        return "" if 0xD800 <= code < 0xE000 else chr(code)
    if token["byte"]:
        return bytes.fromhex(token["byte"]).decode("cp1252", "ignore")
    return _WORDS.get(token["word"]) or _SYMBOLS.get(token["symbol"], "")
