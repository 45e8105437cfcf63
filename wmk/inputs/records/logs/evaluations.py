"""The samples that lm-evaluation-harness and Inspect log."""

import hashlib
from typing import Any

import msgspec

from wmk.inputs.document import Document
from wmk.inputs.records.calls import labelled, value_found
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.extracted import Fields, Found, documents_in, first_object, text_of
from wmk.inputs.records.record import Bundle
from wmk.inputs.records.turns.chats import Chat, as_history

_ATTACHMENT = "attachment://"


def harness_sample(record: Fields) -> Found | None:
    groups = record["resps"]
    if not isinstance(groups, list):
        return None
    texts = [text for group in groups for text in (group if isinstance(group, list) else [group])]
    found = value_found(texts) if all(isinstance(text, str) for text in texts) else None
    return found and labelled(found, record)


def harness_sample_digest(record: Fields) -> bytes | None:
    """The same for each of a sample's copies, of which there is one for each filter."""
    if "resps" not in record or "doc_id" not in record:
        return None
    # Files of several tasks reuse ids, so the responses must match too.
    sample = ascii((record["doc_id"], record["resps"]))
    return hashlib.blake2b(sample.encode(), digest_size=16).digest()


class InspectSample(msgspec.Struct):
    messages: list[Fields]
    output: Fields
    events: list[Fields] = []
    attachments: dict[str, str] = {}
    error: Any = None


def inspect_log(record: Fields) -> Bundle | None:
    if not (isinstance(record.get("eval"), dict) and first_object(record.get("samples"))):
        return None
    samples = msgspec.convert(record["samples"], list[Fields])
    return Bundle(samples, record | {"samples": None}, {"eval": record["eval"]})


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    """Inspect keeps a long text once, and refers to it."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        if value.removeprefix(_ATTACHMENT) not in attachments:
            raise failed_request("the log lacks an attachment that holds its text")
        return attachments[value.removeprefix(_ATTACHMENT)]
    if isinstance(value, dict):
        return {name: _resolved(child, attachments) for name, child in value.items()}
    return [_resolved(child, attachments) for child in value] if isinstance(value, list) else value


def inspect_sample(record: Fields) -> Found | None:
    """Every turn that was generated for the sample is a completion of its own."""
    if not (isinstance(record.get("output"), dict) and isinstance(record.get("messages"), list)):
        return None
    sample = msgspec.convert(record, InspectSample)
    found: Found = []
    chat = Chat.of(_resolved(sample.messages, sample.attachments)) or Chat([], [])
    for index, turn in enumerate(chat.turns):
        own = chat.found_at(index)
        found += as_history(own) if turn.get("source") == "input" else own
    seen = {document.text for document in documents_in(found) if document.part != "history"}

    def new_documents(output: Any) -> Found:
        listed = value_found(_resolved(output, sample.attachments)) or []
        new = [item for item in listed if text_of(item) and text_of(item) not in seen]
        seen.update(map(text_of, new))
        return new

    found += new_documents(sample.output)
    # Graders and sub-agents write text that is in no message, and is not the sample's answer.
    for event in sample.events:
        if event.get("event") == "model":
            found += as_history(new_documents(event.get("output")))
    if sample.error or not found:
        found.append(Document(error=failed_request(sample.error).note))
    for document in documents_in(found):
        document.id = record.get("id")
        document.model = document.model or str(sample.output.get("model") or "") or None
    return found
