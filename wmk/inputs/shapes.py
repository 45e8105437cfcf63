"""Finds the completions in one record. A new shape is one function, and one line in `_SHAPES`.

A shape returns None for a record that is not its own. In its list, None is a turn that only calls
a tool.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from wmk.core.batch import as_token_ids
from wmk.core.errors import WmkError
from wmk.inputs.choices import Choice, calls_tool, choice_documents, content_text, saved_logprobs
from wmk.inputs.document import Document, Prompt

Fields: TypeAlias = dict[str, Any]
Found: TypeAlias = list[Document | None]

TEXT_FIELDS = ("text", "completion", "output", "response", "generated_text")
_SHAPE_FIELDS = frozenset({"choices", "custom_id", "messages", "conversations", "resps", "output"})
KNOWN_FIELDS = _SHAPE_FIELDS | {
    *TEXT_FIELDS,
    *("token_ids", "id", "doc_id", "prompt", "model", "tokenizer", "logprobs", "usage", "error"),
}
_PROMPT_TURNS = 200  # keeps a very long chat's prompts linear in size
_ROLES = dict.fromkeys(("gpt", "model", "ai", "bot", "chatbot"), "assistant") | {"human": "user"}


def no_text_error(fields: Iterable[object], field: str | None) -> WmkError:
    listed = ", ".join(str(name)[:40] for name in list(fields)[:30]) or "none"
    cause = f"--field {field} holds no text" if field else "no text that wmk recognises"
    return WmkError(f"{cause}; the fields are: {listed}. Name the text's field with --field")


def failed_request(error: Any) -> WmkError:
    message = error.get("message") or error.get("code") if isinstance(error, dict) else error
    return WmkError(f"the request failed ({str(message or 'no response')[:200]}); run it again")


def record_id(record: Any) -> Any:
    if not isinstance(record, dict):
        return None
    if "custom_id" in record:
        return record["custom_id"]
    return record.get("doc_id") if "resps" in record else record.get("id")


def find_documents(record: Any, field: str | None = None) -> Found:
    if not isinstance(record, dict):
        found = _from_value(record) if not field else None
        if found is None:
            raise WmkError('the record is not a JSON object; write it as {"text": "..."}')
        return found
    found = _at_field(record, field) if field else _from_record(record)
    if found is None:
        if record.get("error"):
            raise failed_request(record["error"])
        if not field and (nulls := [name for name in TEXT_FIELDS if record.get(name, "") is None]):
            raise WmkError(f"its {nulls[0]} is null; remove the record, or name another --field")
        raise no_text_error(record, field)
    identifier, model = record_id(record), record.get("tokenizer") or record.get("model")
    prompt = _prompt(record["prompt"]) if "prompt" in record else None
    for document in found:
        if document:
            document.id = document.id if identifier is None else identifier
            document.model = model if isinstance(model, str) else document.model
            document.prompt = document.prompt or prompt
    return found


def _from_record(record: Fields) -> Found | None:
    for shape in _SHAPES if not _SHAPE_FIELDS.isdisjoint(record) else (_plain,):
        if (found := shape(record)) is not None:
            return found
    lowered = {name.strip().lower(): value for name, value in record.items()}
    if lowered.keys() != record.keys() and _from_record(lowered):
        return find_documents(lowered)
    return None


def _at_field(record: Fields, field: str) -> Found | None:
    parent: Any = None
    value: Any = record
    for step in [field] if field in record else field.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            parent, value = value, value[int(step)]
        elif isinstance(value, dict) and step in value:
            parent, value = value, value[step]
        else:
            return None
    # Ids beside a field of another name, such as the prompt, are not that text's.
    if step in TEXT_FIELDS and isinstance(value, str):
        return _plain({"text": value, "token_ids": parent.get("token_ids")})
    return _from_value(value)


def _from_value(value: Any) -> Found | None:
    if isinstance(value, str):
        return [Document(value)]
    if isinstance(value, dict):
        return find_documents(value) if _from_record(value) else None
    if not isinstance(value, list) or not value:
        return None
    if all(isinstance(item, str) for item in value):
        return [Document(text, index=index) for index, text in enumerate(value)]
    if all(type(item) is int for item in value):
        return [Document(None, as_token_ids(value))]
    return _chat({"messages": value})


def _plain(record: Fields) -> Found | None:
    present = [name for name in TEXT_FIELDS if type(record.get(name)) is str]
    filled = [name for name in present if record[name]] if len(present) > 1 else present
    text = record[(filled or present)[0]] if present else None
    if not text and record.get("error"):
        return None
    ids = None if record.get("token_ids") is None else as_token_ids(record["token_ids"])
    if text is None and ids is None:
        return next(filter(None, (_from_value(record.get(name)) for name in TEXT_FIELDS)), None)
    document = Document(text, None if text and ids is not None and not len(ids) else ids)
    if len(filled) > 1 and (others := [name for name in filled if record[name] != text]):
        document.notes = (
            f"The field {filled[0]} was read, not {' or '.join(others)}; see --field.",
        )
    if isinstance(positions := record.get("logprobs"), list):
        document.logprobs = saved_logprobs([_sampled_logprob(position) for position in positions])
    return [document]


def _sampled_logprob(position: Any) -> Any:
    """vLLM maps token ids to entries, the sampled token first. Other writers list plain numbers."""
    entry = next(iter(position.values()), None) if isinstance(position, dict) else position
    return entry.get("logprob") if isinstance(entry, dict) else entry


def _batch_row(record: Fields) -> Found | None:
    response = record.get("response")
    wrapped = isinstance(response, dict) and "body" in response
    if "custom_id" not in record or not (wrapped or (response is None and "error" in record)):
        return None
    if not response or not response["body"]:
        raise failed_request(record.get("error"))
    return find_documents(response["body"])


def _choices(record: Fields) -> Found | None:
    listed = record.get("choices")
    if not (isinstance(listed, list) and listed and isinstance(listed[0], dict)):
        return None
    choices = []
    for position, saved in enumerate(listed):
        choice = Choice()
        choice.add(saved)
        choices.append((int(saved.get("index") or position), choice))
    return choice_documents(choices, record.get("usage"))


def _responses(record: Fields) -> Found | None:
    items = record.get("output")
    if not (
        isinstance(items, list) and items and isinstance(items[0], dict) and "type" in items[0]
    ):
        return None
    found: Found = []
    for index, item in enumerate(items):
        if item.get("type") == "message":
            choice = Choice()
            for part in item["content"]:
                if part.get("type") == "output_text":
                    choice.add({"text": part["text"]})
                    choice.add_logprobs(part.get("logprobs") or [])
            found.append(choice.document(index))
    return found or ([None] if any("call" in str(item.get("type")) for item in items) else None)


def _turns(listed: Any) -> list[dict[str, str]] | None:
    if not (isinstance(listed, list) and listed and all(isinstance(t, dict) for t in listed)):
        return None
    roles = (str(turn.get("role") or turn.get("from")).lower() for turn in listed)
    contents = (turn.get("content", turn.get("value")) for turn in listed)
    return [
        {
            "role": _ROLES.get(role, role),
            # A tool's result can be any JSON, and only ever serves as part of a prompt.
            "content": str(content) if role == "tool" else content_text(content),
        }
        for role, content in zip(roles, contents, strict=True)
    ]


def _prompt(value: Any) -> Prompt | None:
    return value if isinstance(value, str) else _turns(value)


def _chat(record: Fields) -> Found | None:
    saved = record.get("messages") or record.get("conversations") or []
    if not (turns := _turns(saved)):
        return None
    found: Found = []
    for index, turn in enumerate(turns):
        if turn["role"] == "assistant":
            only_calls = not turn["content"].strip() and calls_tool(saved[index])
            earlier = turns[max(0, index - _PROMPT_TURNS) : index]
            found.append(
                None if only_calls else Document(turn["content"], index=index, prompt=earlier)
            )
    # A log of a request has the reply beside the messages. Its `text` is the whole chat again.
    beside = {name: record.get(name) for name in TEXT_FIELDS[1:]} if found else record
    for document in _plain(beside) or []:
        if document is None or document.text != turns[-1]["content"]:
            found.append(document)
            if document:
                document.prompt = turns
    return found or None


def _evaluation_sample(record: Fields) -> Found | None:
    groups = record.get("resps")
    if not isinstance(groups, list):
        return None
    texts = [text for group in groups for text in (group if isinstance(group, list) else [group])]
    return _from_value(texts) if all(isinstance(text, str) for text in texts) else None


_SHAPES: tuple[Callable[[Fields], Found | None], ...] = (
    _batch_row,
    _choices,
    _responses,
    _chat,
    _evaluation_sample,
    _plain,
)
