"""How much input is accepted. docs/inputs.md and docs/documents.md state the same figures."""

from typing import Any

from wmk.core.errors import WmkError

MAX_CHARACTERS = 64 * 2**20  # in one document or record; War and Peace has about 3 million
MAX_NESTING = 100

# These four hold for a file together with all that is packed inside it.
UNPACKED_ALLOWANCE = 256 * 2**20
MAX_UNPACKED_RATIO = 200  # applies past the allowance; prose compresses about 3 to 1
MAX_MEMBERS = 100_000
MAX_PACKING_DEPTH = 8

MAX_BYTES_IN_MEMORY = 256 * 2**20  # of a PDF or mail; of a zip or Parquet file that is not on disk
MAX_DECODER_MEMORY = 2**27 + 2**20  # enough for xz -9 and zstd --ultra -22
MAX_TAGS = 500_000  # in a page or an office document
MAX_SHEET_TAGS = 2_000_000  # a cell takes about four
MAX_CELLS = 500_000  # in a workbook's sheets
MAX_OFFICE_BYTES = 64 * 2**20  # of a .doc, .ppt, .xls or .rtf file
MAX_WORD_PARAGRAPHS = 50_000
MAX_TAG_DEPTH = 5_000
MAX_MAIL_HEADER = 10_000  # characters in a Content-Type, which is parsed in quadratic time
MAX_MAIL_LINES = 4_000_000
MAX_PAGES = 10_000
MAX_SANDBOX_MEMORY = 640 * 2**20  # for a PDF or an office file, beyond twice its size
MAX_SECONDS_FOR_A_PAGE = 30  # or for an office file
MAX_PIXELS = 50_000_000  # in one picture; a phone's camera has up to 48 million
MAX_PICTURE_SIDE = 32_000  # pixels, which is about all that Tesseract takes
MAX_OCR_SECONDS = 60  # for one picture or page
MAX_OCR_PICTURES = 500  # in a file together with all that is packed inside it

_CONTAINERS = frozenset({dict, list})

TOO_LONG = f"it is longer than the limit of {MAX_CHARACTERS:,} characters; split it"
TOO_DEEP = f"the JSON is nested past the limit of {MAX_NESTING} levels; flatten it"


def check_nesting(value: Any, source: str | bytes) -> None:
    """`source` is the JSON that `value` came from. Most has too few brackets to need a walk."""
    if type(value) is dict and _CONTAINERS.isdisjoint(map(type, value.values())):
        return
    brackets: Any = "[{" if isinstance(source, str) else b"[{"
    if sum(map(source.count, brackets)) <= MAX_NESTING:
        return
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in _CONTAINERS
        ]
        if not level:
            return
    raise WmkError(TOO_DEEP)
