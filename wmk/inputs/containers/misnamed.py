"""Files that are passed over for their names, unless their bytes are a document's."""

import re
from collections.abc import Callable

from wmk.core.errors import WmkError
from wmk.inputs.containers import plain, starts_as_container
from wmk.inputs.containers.file import Read
from wmk.inputs.containers.unreadable import OLE, is_office_document
from wmk.inputs.passed_over import Reason

_HEAD = 8192
# What Finder, Windows Explorer, Microsoft Office and LibreOffice leave beside people's files.
_SYSTEM_FILE = re.compile(r"\.ds_store|\._.+|(?:eh)?thumbs\.db|desktop\.ini|~\$.+|\.~lock\..+#")
_COMMENT = re.compile(r"^[ \t]*+#.*", re.MULTILINE)
# A setting, a PEM block, a long number, a list of numbers, or a string that is no word.
_MAY_BE_SECRET = re.compile(
    r"=|-----|\d{5}|\d[, ]++\d++[, ]++\d|[\w+/]{20}|[a-z]\d|(?:key|pass\w*|secret|token) *:",
    re.IGNORECASE | re.ASCII,
)
_SENTENCE_END = re.compile(r"[a-z]{2}[.!?]\s")
_FEWEST_WORDS, _FEWEST_SENTENCES = 40, 2  # more than a passphrase has


def reason_to_pass(name: str, open_file: Callable[[], Read]) -> Reason | None:
    """`.key` is also Keynote's suffix, and anything may be named as a lock file is."""
    is_secret = holds_secrets(name)
    if not (is_secret or _SYSTEM_FILE.fullmatch(name.lower())):
        return None
    try:
        head = open_file()(_HEAD)
    except (WmkError, OSError):
        head = b""
    if is_secret:
        return None if _is_document(head) else "wmk_files"
    is_document = starts_as_container(head) and head[:4] != OLE  # the wrapping of Thumbs.db too
    return None if is_document or plain.prose_in_bytes(head) else "system_files"


def holds_secrets(name: str) -> bool:
    """Whether files of this name are where keys are kept."""
    lowered = name.lower()
    by_suffix = lowered.endswith((".key", ".pem", ".env"))
    return by_suffix or lowered in ("wmk.toml", ".envrc") or lowered.startswith(".env.")


def _is_document(head: bytes) -> bool:
    """In doubt it is not, since a secret must never be shown."""
    if starts_as_container(head) or is_office_document(head):
        return True
    text = head.decode(errors="replace")
    prose = _COMMENT.sub("", text)
    return (
        len(prose.split()) >= _FEWEST_WORDS
        and len(_SENTENCE_END.findall(prose)) >= _FEWEST_SENTENCES
        and not _MAY_BE_SECRET.search(text)
    )
