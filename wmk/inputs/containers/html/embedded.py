"""Files that are spelled out inside a text: a page's frames, and base64 pasted into a mail."""

import binascii
import mimetypes
import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from wmk.core.errors import WmkError
from wmk.inputs.containers.file import Member
from wmk.inputs.containers.html.charsets import encoding_of
from wmk.inputs.containers.unreadable import CUT_SHORT
from wmk.inputs.options import ReadOptions

# Mail in HTML may make a paragraph of each line.
_BASE64_LINES = re.compile(
    r"^(?:[A-Za-z0-9+/]{40,}+ *+\n\n?)++(?:[A-Za-z0-9+/]*+={0,2}+$)?|^[A-Za-z0-9+/]{80,}+={0,2}$",
    re.MULTILINE,
)
# Lines of its alphabet alone, or long ones with a stray character that a decoder skips.
_LEADING_BASE64 = re.compile(
    r"\A(?:\s*+(?:[A-Za-z0-9+/=]++[ \t\r]*+$|(?=.*[A-Za-z0-9+/]{36}).++))*+", re.MULTILINE
)
_MEDIA_TYPE = re.compile(r"(?:data|content-type): *+([\w.+-]++/[\w.+-]++)", re.IGNORECASE)
_CHARSET = re.compile(r'charset="?([\w-]++)', re.IGNORECASE)
_SAYS_BASE64 = re.compile(r"encoding: *+base64", re.IGNORECASE)
_LONGEST_HEADERS = 1000  # characters
_BROKEN = "its base64 is damaged; save it again"


def in_frames(inline_frames: Sequence[str]) -> list[Member]:
    return [
        Member.of(f"frame-{number}.html", html.encode(errors="replace"), "utf-8")
        for number, html in enumerate(inline_frames, 1)
        if html.strip()
    ]


def in_urls(stem: str, data_urls: Sequence[str], options: ReadOptions) -> list[Member]:
    members = []
    for number, url in enumerate(data_urls, 1):
        header, _, spelled = url.partition(",")
        name, data = f"{stem}-{number}", unquote_to_bytes(spelled)
        decoded = _from_base64(data) if header.rstrip().lower().endswith("base64") else data
        if decoded is None:
            members.append(Member.unreadable(name, _BROKEN))
        elif decoded.strip():
            members.append(_member(name, decoded, header, options))
    return members


def pasted_base64(text: str, first_number: int, options: ReadOptions) -> tuple[str, list[Member]]:
    """The text without what is encoded in it, and that as members. A signature is left in."""
    kept: list[str] = []
    members: list[Member] = []
    done = looked_at = 0
    for found in _BASE64_LINES.finditer(text):
        headers = text[max(looked_at, found.start() - _LONGEST_HEADERS) : found.start()]
        lines = _without_what_follows(found.group().split())
        looked_at = found.start() + found.group().rindex(lines[-1]) + len(lines[-1])
        data, name = _from_base64("".join(lines).encode()), f"pasted-{first_number + len(members)}"
        if data and (_SAYS_BASE64.search(headers) or _is_utf8(data)):
            members.append(_member(name, data, headers, options))
        elif _SAYS_BASE64.search(headers):
            members.append(Member.unreadable(name, _BROKEN))
        else:
            continue
        kept.append(text[done : found.start()])
        done = looked_at
    return "".join([*kept, text[done:]]), members


def leading_base64(body: bytes) -> tuple[bytes, bytes]:
    """A base64 body, decoded, and what follows it: mailing lists append their footers as text."""
    spelled = body.decode("latin-1")
    lines = _LEADING_BASE64.findall(spelled)[0].split()
    is_followed = len(lines) < len(spelled.split())
    if is_followed or "=" in "".join(lines[-2:-1]):
        lines = lines if "".join(lines).endswith("=") else _without_what_follows(lines)
    # Some programs encode each stretch by itself, and a decoder stops at the first padding.
    stretches = [_from_base64(each.encode("latin-1")) for each in re.split("=+", "".join(lines))]
    if None in stretches:
        raise WmkError(CUT_SHORT)
    end = 0
    for line in lines:
        end = spelled.index(line, end) + len(line)
    return b"".join(filter(None, stretches)), body[end:]


def _without_what_follows(lines: list[str]) -> list[str]:
    """Only base64's last line is short, and it has whole groups of four. "Thanks" does not."""
    has_ended = len(lines) > 2 and len(lines[-2]) < len(lines[0])
    return lines[:-1] if has_ended or (len(lines) > 1 and len(lines[-1]) % 4) else lines


def _from_base64(spelled: bytes) -> bytes | None:
    try:
        return binascii.a2b_base64(spelled + b"==")  # its padding may have been left off
    except binascii.Error:
        return None


def _is_utf8(data: bytes) -> bool:
    return b" " in data and "\ufffd" not in data.decode(errors="replace")


def _member(stem: str, data: bytes, headers: str, options: ReadOptions) -> Member:
    kinds, charsets = _MEDIA_TYPE.findall(headers), _CHARSET.findall(headers)
    suffix = mimetypes.guess_extension(kinds[-1].lower()) if kinds else None
    encoding = encoding_of(data, charsets[-1] if charsets else None, options)
    return Member.of(stem + (suffix or ""), data, encoding)
