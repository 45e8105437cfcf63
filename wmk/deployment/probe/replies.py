"""The texts in an OpenAI-compatible server's answer, read as `wmk detect` reads a saved one."""

from wmk.core.errors import WmkError
from wmk.detector import Gate, Settings
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader


def is_stream(body: bytes) -> bool:
    return any(line.startswith(b"data:") for line in body.splitlines())


def reply_texts(body: bytes) -> list[str]:
    """One for each choice. A part of an answer is an error, so that it is never judged."""
    gate = Gate.of(Settings(), expect="watermarked")
    options = gate.applied_to(ReadOptions(input_format="events" if is_stream(body) else "json"))
    documents = list(Reader(options).read_bytes("answer", body))
    # The reader's own sentences quote the server, which may repeat the token.
    errors = {document.error.code for document in documents if document.error}
    if "failed_request" in errors:
        raise WmkError("the server reported an error in place of a completion")
    if any(note.code == "cut_stream" for document in documents for note in document.notes):
        raise WmkError("the stream broke off before its end")
    if errors or not documents:
        raise WmkError("the server's answer is not a completion in OpenAI's form")
    return [document.text or "" for document in documents if gate.covers(document.part)]
