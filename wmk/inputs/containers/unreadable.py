"""Files that wmk cannot read: those that may hold text, told from those that do not."""

import re
from pathlib import PurePath

from wmk.core.errors import WmkError, first_line
from wmk.core.notes import Note
from wmk.inputs import limits
from wmk.labels.label import Label

_BINARY = Note("binary", "it is binary, not text", "export it as text, or name its --encoding")


class NoWords(WmkError):
    """No words could be read, though `labels` may have been."""

    labels: tuple[Label, ...] = ()


class Unreadable(NoWords):
    """The file may hold text, in a form that wmk cannot read."""


class NotText(NoWords):
    """An image, weights or the like."""

    def __init__(self, why: Note = _BINARY) -> None:
        super().__init__(why)


def needs_ocr(cause: str) -> Note:
    instead = f"{cause}, and this check does not read pictures; give it the text itself"
    return Note("needs_ocr", cause, "give --ocr to read the words in pictures", instead)


def damaged(error: BaseException | None = None) -> WmkError:
    why = f"it is damaged ({first_line(error) if error else 'perhaps cut short'}); save it again"
    return WmkError(Note("damaged", why, for_layperson="it is damaged; get another copy of it"))


OLE = b"\xd0\xcf\x11\xe0"  # the wrapping of .doc, .ppt, .xls and .msg files
OFFICE = "it is an office document that wmk cannot read; save it as .docx, PDF or CSV"
LOCKED = "it is locked with a password or DRM; open it, and save a copy that is not"
CUT_SHORT = "it is damaged or cut short, so part of it may be lost; save it again"
TOO_MANY_PIXELS = (
    f"a picture is larger than the limit of {limits.MAX_PIXELS // 10**6} million pixels, or "
    f"{limits.MAX_PICTURE_SIDE:,} on a side; shrink it or cut it up"
)
_ZERO_BYTES = Note(
    "zero_bytes",
    "it has zero bytes, as binary, damaged and UTF-16 files do",
    "remove them, or name its --encoding",
)
_ARCHIVE = "it is an archive that wmk cannot open; unpack it, or make it a .zip"
_SHORTCUT = "it is a shortcut to Google Drive, so the document was not opened; download it first"
_DATABASE = "it is a database or a binary table; export its text as JSON Lines or CSV"

_MAY_HOLD_TEXT = [
    (re.compile(signature, re.DOTALL), message)
    for signature, message in (
        (rb"\xffWPC|.{60}BOOKMOBI", OFFICE),
        (rb"!BDN", "it is an Outlook mailbox; save its messages as .eml"),
        (rb"bplist00.{0,64}WebMainResource", "it is a Safari archive; save the page as HTML"),
        (rb"7z\xbc\xaf|Rar!\x1a|MSCF\0|\x04\x22\x4d\x18|\x1f\x9d|.{257}ustar[\0 ][0 ]", _ARCHIVE),
        (rb"\x78\x9f\x3e\x22", "it is an Outlook wrapper; save the files in it from Outlook"),
        (rb"SQLite format 3\0|.{8}DUCK.\0|.{4}Standard (?:Jet|ACE) DB\0|PGDMP\x01", _DATABASE),
        (rb"ARROW1\0|\xff{4}.{4}\x10\0{3}|Obj\x01|ORC[\0-\x08\x11]|\x80[\x04\x05]\x95", _DATABASE),
    )
]
_DOCUMENT_SUFFIXES = {".docx", ".doc", ".odt", ".rtf", ".epub", ".pdf", ".pptx", ".ppt", ".odp"}
_DOCUMENT_SUFFIXES |= {".xlsx", ".xls", ".ods", ".zip", ".gz", ".xz", ".bz2", ".zst", ".eval"}
_DATA_SUFFIXES = {".db", ".sqlite", ".arrow", ".feather", ".orc", ".pkl", ".pickle", ".msgpack"}
_DATA_SUFFIXES |= {".bson", ".tfrecord", ".br", ".mdb", ".ldb", ".rdb"}
# These have long stretches of names and metadata, or are zips, and so could pass for text.
_NO_TEXT = re.compile(
    rb"RIFF.{4}(?:WAVE|AVI )|ID3[\2-\4]|OggS\0|fLaC[\0\x80]|\0.{3}ftyp(?!avif|hei[cx]|mif1)"
    rb"|wOF[F2]\0|\x7fELF|\xca\xfe\xba\xbe|\xcf\xfa\xed\xfe|\0asm|MZ.\0"
    rb"|!<arch>\n|GGUF.\0|\x93NUMPY|\x89HDF|.{4}\0{4}\{\"|.[\x0a-\x0f]\r\n[\0-\3]\0{3}|\0{3}\x01Bud1",
    re.DOTALL,
)
_NO_TEXT_SUFFIXES = {".pt", ".pth", ".ckpt", ".npz", ".keras", ".onnx", ".mo", ".nbc", ".nbi"}
_NO_TEXT_SUFFIXES |= {".jar", ".war", ".aar", ".apk", ".whl", ".egg", ".ttf", ".otf", ".odttf"}


def holds_no_text(name: str, head: bytes) -> bool:
    by_name = PurePath(name.lower()).suffix in _NO_TEXT_SUFFIXES and b"\0" in head
    return by_name or bool(_NO_TEXT.match(head))


def refuse_known_formats(name: str, head: bytes) -> None:
    """Raise for a file whose first bytes show a format that wmk does not read."""
    if holds_no_text(name, head):
        raise NotText
    if name.lower().endswith((".gdoc", ".gsheet", ".gslides")):
        raise Unreadable(_SHORTCUT)
    for signature, message in _MAY_HOLD_TEXT:
        if signature.match(head):
            raise Unreadable(message)


def is_office_document(head: bytes) -> bool:
    return any(signature.match(head) for signature, why in _MAY_HOLD_TEXT if OFFICE in why)


def refusal_of_zero_bytes(name: str, head: bytes) -> WmkError:
    """What to raise for a file in no known format that has zero bytes."""
    suffix = PurePath(name.lower()).suffix
    if suffix in _DOCUMENT_SUFFIXES:
        return Unreadable(f"it does not start as a {suffix} file does; get another copy")
    if suffix in _DATA_SUFFIXES:
        return Unreadable(_DATABASE)
    # A log that was rotated while open starts with a long run of zeros.
    if suffix in (".log", ".out") or not head.strip(b"\0") or _is_mostly_text(head):
        return Unreadable(_ZERO_BYTES)
    return NotText()


def _is_mostly_text(head: bytes) -> bool:
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        text = head.decode(encoding, "replace").replace("\0", "")
        letters = "".join(text.split())
        odd = sum(not letter.isprintable() or letter == "\ufffd" for letter in letters)
        # Any bytes at all are letters in UTF-16, but few of them are spaces.
        spaced = encoding == "utf-8" or len(letters) < 0.99 * len(text)
        if spaced and odd < 0.1 * len(letters):
            return True
    return False
