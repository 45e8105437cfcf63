"""A copy of a file from which anydoc loses nothing.

anydoc drops or flattens some invisible characters and spaces, of which labels and tampering are
made. In the copy, each is one of Unicode's noncharacters, which are set aside for such use. Nor
does anydoc tell hidden text, so in the copy that text, and no other, is struck through.
"""

import re
from html import unescape

_LOST = "\xad\u200b\ufeff\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_STAND_INS = {ord(lost): 0xFDD0 + number for number, lost in enumerate(_LOST)}
_ORIGINALS = {stand_in: lost for lost, stand_in in _STAND_INS.items()}
TELLS_HIDDEN_TEXT = ("doc", "odt", "odp", "rtf")  # anydoc's names

_XML_TEXT = re.compile(r"(?<=>)[^<]++")
_REFERENCE = re.compile(r"&#?\w{2,12};")
_TEXT_STYLE = re.compile(r"<style:text-properties\s[^<>]*+")
_LINE_THROUGH = re.compile(r"""\sstyle:text-line-through-[\w-]++=["'][^"']*+["']""")
_DISPLAY = re.compile(r"""text:display=["'](none|true)["']""")

_RTF_CONTROL = re.compile(rb"\\(?:([a-z]++)(-?\d{1,10})? ?|(.))", re.DOTALL)
_RTF_CHARACTERS = {b"-": 0xAD, b"~": 0xA0, b"zwbo": 0x200B, b"enspace": 0x2002, b"emspace": 0x2003}

_WIDE_RUN = re.compile(b"(?:%s)++" % b"|".join(re.escape(c.encode("utf-16-le")) for c in _LOST))
_NEIGHBOURS = 4  # characters, which show that such bytes lie in a binary file's text
# A .doc file's switches for struck and for hidden text (sprmCFStrike and sprmCFVanish), when on.
_STRUCK_IN_DOC, _HIDDEN_IN_DOC = rb"\x37\x08[\x01\x81]", rb"\x3c\x08([\x01\x81])"


def originals(text: str) -> str:
    return text.translate(_ORIGINALS)


def in_xml(xml: bytes) -> bytes:
    def reference(found: re.Match[str]) -> str:
        character = unescape(found[0])
        return character if len(character) == 1 and character in _LOST else found[0]

    def text(found: re.Match[str]) -> str:
        return _REFERENCE.sub(reference, found[0]).translate(_STAND_INS)

    def style(found: re.Match[str]) -> str:
        return _DISPLAY.sub(struck_if_hidden, _LINE_THROUGH.sub("", found[0]))

    def struck_if_hidden(display: re.Match[str]) -> str:
        return f'style:text-line-through-style="{"solid" if display[1] == "none" else "none"}"'

    copy = _TEXT_STYLE.sub(style, _XML_TEXT.sub(text, xml.decode(errors="surrogateescape")))
    return copy.encode(errors="surrogateescape")


def in_rtf(data: bytes) -> bytes:
    raw_until = 0

    def control(found: re.Match[bytes]) -> bytes:
        nonlocal raw_until
        word, number = found[1] or found[3], found[2] or b""
        if found.start() < raw_until:
            return found[0]
        if word == b"bin":  # so many bytes of a picture follow
            raw_until = found.end() + int(number or 0)
        if word == b"u" and (stand_in := _STAND_INS.get(int(number or 0) % 0x10000)):
            return b"\\u%d " % (stand_in - 0x10000)
        if word in _RTF_CHARACTERS:
            return b"{\\uc0\\u%d}" % (_STAND_INS[_RTF_CHARACTERS[word]] - 0x10000)
        if word in (b"strike", b"striked"):
            return b"\\ul0 "  # which parts what stands before and after it, and changes nothing
        return b"\\strike%s " % number if word == b"v" else found[0]

    return _RTF_CONTROL.sub(control, data)


def in_binary(data: bytes, text: str) -> bytes:
    """A .doc or .ppt file, whose `text` anydoc has given. It stores such characters in UTF-16."""

    def bare(characters: str) -> str:
        return "".join(characters.translate(dict.fromkeys(_STAND_INS)).split())

    def run(found: re.Match[bytes]) -> bytes:
        start, end, reach = *found.span(), 2 * 10 * _NEIGHBOURS
        before = bare(data[max(start - reach, 0) : start].decode("utf-16-le", "replace"))
        after = bare(data[end : end + reach].decode("utf-16-le", "replace"))
        if known.isdisjoint((before[-_NEIGHBOURS:], after[:_NEIGHBOURS])):
            return found[0]
        return found[0].decode("utf-16-le").translate(_STAND_INS).encode("utf-16-le")

    text = bare(text)
    known = {text[at : at + _NEIGHBOURS] for at in range(len(text) - _NEIGHBOURS + 1)}
    data = re.sub(_STRUCK_IN_DOC, b"\x37\x08\x00", _WIDE_RUN.sub(run, data))
    return re.sub(_HIDDEN_IN_DOC, b"\x37\x08\\1", data)
