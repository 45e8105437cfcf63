"""A request's body to documents, in memory alone."""

import codecs
import hashlib
import io
import math
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

import msgspec
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser

from wmk.detector import Setup
from wmk.inputs import limits as input_limits
from wmk.inputs.document import Document
from wmk.inputs.options import ReadOptions
from wmk.inputs.passed_over import PassedOver
from wmk.inputs.reader import STDIN, Reader
from wmk.reports.conclusion.batch import unread_files
from wmk.reports.escaping import inert_line
from wmk.reports.statement.report import MOST_DOCUMENTS
from wmk.reports.wording.summary_wording import passed_over_lines
from wmk.service.limits import MAX_DOCUMENTS
from wmk.service.messages import Refusal, Task

_TEXT_SOURCE, _NAMELESS = "text", "upload"
_LONGEST_NAME = 255


class Text(msgspec.Struct):
    """A text to check. It is scored as it stands, and other fields are ignored."""

    text: str


class _Configured(Text):
    """As the clients of other detection servers write it."""

    keys: Any = None
    key: Any = None
    tokenizer: Any = None


@dataclass(frozen=True)
class Submission:
    documents: list[Document]
    digests: dict[str, str]  # the SHA-256 of what was sent, by its name
    passed_over: PassedOver = field(default_factory=PassedOver)
    sent_keys: bool = False


def submission_of(task: Task, setup: Setup, options: ReadOptions) -> Submission:
    if task.boundary is None:
        return _text(task, setup)
    most = MOST_DOCUMENTS if task.route == "/v1/statement" else MAX_DOCUMENTS
    return _file(*_only_file(task.body, task.boundary), most, options)


def _text(task: Task, setup: Setup) -> Submission:
    try:
        sent = msgspec.json.decode(task.body.removeprefix(codecs.BOM_UTF8), type=_Configured)
    except msgspec.ValidationError:
        raise Refusal(422, 'the JSON has no string called text; send {"text": "..."}') from None
    except (ValueError, RecursionError):
        raise Refusal(400, 'the body is not valid JSON in UTF-8; send {"text": "..."}') from None
    if task.route == "/detect" and sent.tokenizer not in (None, ""):
        _refuse_other_tokenizer(str(sent.tokenizer), setup)
    if len(text := sent.text) > input_limits.MAX_CHARACTERS:
        raise Refusal(413, input_limits.TOO_LONG)
    document = Document(text, source=_TEXT_SOURCE, whole_file=True)
    digests = {_TEXT_SOURCE: hashlib.sha256(text.encode()).hexdigest()}
    return Submission([document], digests, sent_keys=(sent.keys, sent.key) != (None, None))


def _refuse_other_tokenizer(named: str, setup: Setup) -> None:
    """A miss under the service's own tokenizer would be taken for a miss under that one."""
    if not any(named == own.source or own.is_named(named) for own in setup.by_tokenizer):
        own = " and ".join(tokenizer.source for tokenizer in setup.by_tokenizer)
        raise Refusal(
            422,
            f"this service checks only with the tokenizer of {own}; leave `tokenizer` out, or ask "
            "a service that has yours",
        )


def _only_file(body: bytes, boundary: bytes) -> tuple[str, bytes]:
    files: list[File] = []
    fields: list[Field] = []
    ends: list[None] = []
    try:
        parser = FormParser(
            "multipart/form-data",
            fields.append,
            files.append,
            lambda: ends.append(None),
            boundary,
            config={"MAX_MEMORY_FILE_SIZE": math.inf},  # so that nothing is spooled to disk
        )
        parser.write(body)
        parser.finalize()
    except FormParserError:
        ends.clear()
    if not ends:
        raise Refusal(400, "the form is malformed or cut short; send the file again")
    if len(files) != 1:
        raise Refusal(422, f"the form has {len(files)} files; send one, which may be a zip")
    if any(extra.field_name == b"text" and extra.value for extra in fields):
        raise Refusal(422, "the form has both a text and a file; send one of them")
    assert isinstance(files[0].file_object, io.BytesIO)
    return _plain_name(files[0].file_name or b""), files[0].file_object.getvalue()


def _plain_name(sent: bytes) -> str:
    """It tells the file's format and is shown in answers. It is never used as a path."""
    name = PurePosixPath(sent.decode(errors="replace").replace("\\", "/")).name
    return _NAMELESS if name in ("", STDIN) else inert_line(name)[-_LONGEST_NAME:]


def _why_nothing(name: str, passed_over: PassedOver) -> str:
    if unread := unread_files(passed_over):
        first, why = unread[0]
        return inert_line(f"{name} gave no text to check. For {first}, the reason is: {why}")
    left_out = " ".join(passed_over_lines(passed_over))
    return f"{name} holds no text to check; send the text itself. {left_out}".strip()


def _file(name: str, data: bytes, most: int, options: ReadOptions) -> Submission:
    digests: dict[str, str] = {}
    reader = Reader(options, digests=digests, hashes_members=True)
    documents = list(islice(reader.read_bytes(name, data), most + 1))
    if len(documents) > most:
        raise Refusal(413, f"{name} holds more than the limit of {most:,} documents; split it")
    if not documents:
        raise Refusal(422, _why_nothing(name, reader.passed_over))
    return Submission(documents, digests, reader.passed_over)
