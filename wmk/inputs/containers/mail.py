"""An e-mail or a mailbox: each body, and as members each attachment and forwarded message."""

import email
import email.errors
import io
import mimetypes
import quopri
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.header import decode_header, make_header
from email.message import Message
from typing import cast

from wmk.core.errors import WmkError
from wmk.core.notes import Note, caveat
from wmk.inputs import limits
from wmk.inputs.containers import markdown, picture
from wmk.inputs.containers.file import File, Member, Picture
from wmk.inputs.containers.html import charsets, embedded, page
from wmk.inputs.containers.plain import Extracted, Piece, paragraphs_of, prose_in
from wmk.inputs.containers.unreadable import CUT_SHORT, Unreadable, damaged
from wmk.inputs.document import Document, Rendering
from wmk.inputs.formats.text_source import TextSource
from wmk.inputs.options import ReadOptions
from wmk.text.line_ends import normalised
from wmk.text.restoring import lost_markup, wrapping
from wmk.text.restoring.edits import edited, is_worth_a_reading

_NEXT_IN_MAILBOX = re.compile(rb"^From [^\n]*+\n(?=[\w-]++:)", re.MULTILINE)
_CONTENT_HEADER = re.compile(rb"^content-[\w-]++:.*+(?:\n[ \t].*+)*+", re.IGNORECASE | re.MULTILINE)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_ANY_QUOTE_MARKS = re.compile(r"^(?:[ \xa0]?>)++[ \xa0]?", re.MULTILINE)
_FLOWED_LINE = re.compile(r"(?<=\S )\n(?=\S)")
_APPLE_LENGTH = re.compile(rb"(\d{1,12}+) *+\r?\n")
_PASTED_QUOTED_PRINTABLE = re.compile(
    r"^Content-Transfer-Encoding: *+quoted-printable$", re.IGNORECASE | re.MULTILINE
)
_ARMOURED = "-----BEGIN PGP MESSAGE-----"
_SEALED = "it is encrypted or sealed; open it in a mail program, and save its text"
_TYPES_OF_CONTAINERS = {"text/html": ".html", "text/vtt": ".vtt", "text/x-tex": ".tex"}
_QUOTES = caveat(
    "mail_quotes",
    "The mail quotes other text, which was checked with it. Someone else may have written that.",
)
_IN_THE_PLAIN_VERSION = (
    "The match is strongest in the mail's plain-text version, which may differ from what a mail "
    "program shows. The share and the passages refer to that version."
)
_DAMAGE = (
    email.errors.StartBoundaryNotFoundDefect,
    email.errors.CloseBoundaryNotFoundDefect,
    email.errors.NoBoundaryInMultipartDefect,
)


@dataclass
class _Contents:
    best: list[str] = field(default_factory=list)  # the body's parts, from HTML where there is any
    plain: list[str] = field(default_factory=list)  # the same, from plain text where there is any
    members: list[Member] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)  # that the body shows
    notes: set[Note] = field(default_factory=set)
    pieces: list[Piece] = field(default_factory=list)  # the plain extraction


def read(file: File, options: ReadOptions) -> Iterator[Extracted | Member]:
    saved = file.whole()
    data = _without_apple_wrapping(saved.removeprefix(b"\xef\xbb\xbf").lstrip())
    if data.count(b"\n") > limits.MAX_MAIL_LINES:
        raise WmkError(f"it has more than the limit of {limits.MAX_MAIL_LINES:,} lines; split it")
    if data.startswith(b"From ") and len(messages := _NEXT_IN_MAILBOX.split(data)[1:]) > 1:
        file.budget.add_members(len(messages))
        for number, each in enumerate(messages, 1):
            yield Member.of(f"message-{number}.eml", each)
        return
    if b"\0" in data[:100]:
        raise Unreadable("it is not an e-mail as mail programs save one; save it again as .eml")
    if any(len(header) > limits.MAX_MAIL_HEADER for header in _CONTENT_HEADER.findall(data)):
        raise WmkError(
            f"a header is longer than the limit of {limits.MAX_MAIL_HEADER:,}; save its text"
        )
    file.budget.add_members(data.count(b"\n--"))  # no fewer than its parts
    contents = _Contents()
    try:
        message = email.message_from_bytes(data)
        _gather(message, contents, options)
    except WmkError:
        raise
    except (RecursionError, ValueError, LookupError, email.errors.MessageError) as error:
        raise damaged(error) from None
    if any(isinstance(fault, _DAMAGE) for part in message.walk() for fault in part.defects):
        yield Extracted(Document(error=Note("cut_short", CUT_SHORT)), [])
    best, plain = ("\n\n".join(filter(None, parts)) for parts in (contents.best, contents.plain))
    document = None
    if file.suffix in (".txt", ".md"):  # and so first of all what a model wrote
        body = (markdown.best_guess("the body of the mail", best or plain),)
        source = TextSource(io.BytesIO(saved), file.encoding).whole()
        document = Document(source, whole_file=True, renderings=body, notes=tuple(contents.notes))
    elif best or plain or not contents.members:
        others = _renderings(best or plain, plain)
        document = markdown.document(
            "eml", best or plain, others=others, notes=list(contents.notes)
        )
    yield Extracted(document, contents.pieces, pictures=contents.pictures)
    file.budget.add_members(max(len(contents.members) - data.count(b"\n--"), 0))
    yield from contents.members


def _without_apple_wrapping(data: bytes) -> bytes:
    """An .emlx file is the message's length, the message, and a list of Apple Mail's flags."""
    if not (length := _APPLE_LENGTH.match(data)):
        return data
    message, size = data[length.end() :], int(length.group(1))
    return message[:size] if message[size:].lstrip().startswith(b"<?xml") else message


def _renderings(best: str, plain: str) -> list[Rendering]:
    if best != plain:
        version = markdown.best_guess("the plain-text version", plain, _IN_THE_PLAIN_VERSION)
        return [version] if plain else []
    # What is pasted into a plain mail loses its bold, and nothing in the text shows that.
    marks = lost_markup.lost_list_marks(plain, copied=True, bold=True)
    if not is_worth_a_reading(len(marks), len(plain)):
        return []
    return [markdown.best_guess("the text with bold labels", plain, edits=marks)]


def _gather(part: Message, contents: _Contents, options: ReadOptions) -> None:
    kind, name = part.get_content_type(), _header_text(part.get_filename("")[:1000])
    number = len(contents.members) + 1
    children = cast(list[Message], part.get_payload()) if part.is_multipart() else []
    if kind in _ENCRYPTED:
        contents.members.append(Member.unreadable(name or f"encrypted-{number}", _SEALED))
    elif "X-Apple-Content-Length" in part and not children and not str(part.get_payload()).strip():
        why = "Apple Mail keeps it in another file; save the message from Mail as .eml"
        contents.members.append(Member.unreadable(name or f"attachment-{number}", why))
    elif kind in ("message/rfc822", "message/global") and children:
        name = (name or f"message-{number}").removesuffix(".eml") + ".eml"
        contents.members.append(Member.of(name, _forwarded(part, children[0], contents)))
    elif kind == "multipart/alternative" and children:
        versions = [replace(contents, best=[], plain=[]) for _ in children]
        for child, version in zip(children, versions, strict=True):
            _gather(child, version, options)
        if written := [version for version in versions if any(version.best)]:
            contents.plain += written[0].plain  # they are ordered from plainest to richest
            contents.best += [text for each in written[1:] or written for text in each.best]
    elif children:
        for child in children:
            _gather(child, contents, options)
    elif (kind in ("text/plain", "text/html") or kind.startswith("multipart/")) and not name:
        text = _body(part, contents, options)
        contents.best.append(text)
        contents.plain.append(text)
    elif kind.startswith("image/") and kind != "image/svg+xml" and _is_shown_in_the_body(part):
        name = (
            name or f"picture-{len(contents.pictures) + 1}{mimetypes.guess_extension(kind) or ''}"
        )
        contents.pictures.append(picture.of_unknown_size(Member.of(name, _payload(part, contents))))
    else:
        name = name or f"attachment-{number}{mimetypes.guess_extension(kind) or ''}"
        data = _payload(part, contents)
        declared = charsets.encoding_of(data, part.get_content_charset(), options)
        is_named_as_text = name.lower().endswith((".txt", ".md", *_TYPES_OF_CONTAINERS.values()))
        suffix = "" if is_named_as_text else _TYPES_OF_CONTAINERS.get(kind, "")
        contents.members.append(Member.of(name, data, declared, suffix))
    for unshown in filter(None, (part.preamble, part.epilogue)):
        saved = unshown.encode(errors="surrogateescape")
        contents.pieces += _plain_lines(saved.decode(errors="replace"))
    for value in part.values():
        contents.pieces += prose_in(_header_text(str(value)))


def _is_shown_in_the_body(part: Message) -> bool:
    """As a signature's logo is. Gmail gives attachments a Content-ID too."""
    disposition = part.get_content_disposition()
    is_linked = "Content-ID" in part or "Content-Location" in part
    return disposition == "inline" or (is_linked and not disposition)


def _body(part: Message, contents: _Contents, options: ReadOptions) -> str:
    """What is embedded in the body goes to `contents`, as members."""
    data = _payload(part, contents)
    encoding = charsets.encoding_of(data, part.get_content_charset(), options)
    text = charsets.decoded(data, encoding or "utf-8")
    if part.get_content_type() == "text/html":
        if "<blockquote" in text.lower():
            contents.notes.add(_QUOTES)
        written = page.written_out(text, options)
        contents.members += written.members
        contents.pieces += written.plain
        contents.pictures += written.pictures
        return _without_pasted_source(written.content, contents, options).strip("\n")
    text = markdown.without_controls(normalised(text))
    text, quoted_lines = _ANY_QUOTE_MARKS.subn("", text)
    if quoted_lines:
        contents.notes.add(_QUOTES)
    text = _without_pasted_source(text, contents, options)
    if str(part.get_param("format")).lower() == "flowed":
        text = _FLOWED_LINE.sub("\0", text)
        text = text.replace(" \0" if str(part.get_param("delsp")).lower() == "yes" else "\0", "")
    contents.pieces += _plain_lines(text)
    text = edited(text, lost_markup.drawn_markers(text))
    return edited(text, wrapping.wrapping(text)).strip()


def _without_pasted_source(text: str, contents: _Contents, options: ReadOptions) -> str:
    """People paste a mail's raw source to show its headers, and its body comes along encoded."""
    if _ARMOURED in text:
        contents.members.append(
            Member.unreadable(f"encrypted-{len(contents.members) + 1}", _SEALED)
        )
    text, members = embedded.pasted_base64(text, len(contents.members) + 1, options)
    contents.members += members
    if header := _PASTED_QUOTED_PRINTABLE.search(text):
        decoded = quopri.decodestring(text[header.end() :].encode(errors="replace"))
        return text[: header.end()] + markdown.without_controls(decoded.decode(errors="replace"))
    return text


def _payload(part: Message, contents: _Contents) -> bytes:
    """What follows a body in base64 is no part of it, and goes to the plain extraction."""
    if str(part.get("Content-Transfer-Encoding")).strip().lower() != "base64":
        return cast(bytes, part.get_payload(decode=True) or b"")
    del part["Content-Transfer-Encoding"]  # so that it is given as it was saved
    data, rest = embedded.leading_base64(_payload(part, contents))
    contents.pieces += _plain_lines(rest.decode(errors="replace"))
    return data


def _plain_lines(text: str) -> list[Piece]:
    text = markdown.without_controls(normalised(text))
    return paragraphs_of(edited(text, wrapping.wrapping(text)))


def _forwarded(part: Message, message: Message, contents: _Contents) -> bytes:
    if str(part.get("Content-Transfer-Encoding")).lower() == "base64" and not message.keys():
        # Against the standard, but common; the parser has taken the base64 for a body.
        message["Content-Transfer-Encoding"] = "base64"
        return _payload(message, contents)
    return message.as_bytes(policy=message.policy.clone(max_line_length=None))


def _header_text(value: str) -> str:
    if len(value) <= limits.MAX_MAIL_HEADER:  # decoding takes quadratic time
        with suppress(LookupError, ValueError, email.errors.HeaderParseError):
            value = str(make_header(decode_header(value)))
    return " ".join(value.split())
