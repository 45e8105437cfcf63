"""The walk: it visits each string of a record once, and the state that it is in gives the part."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from wmk.core.batch import as_token_ids
from wmk.core.notes import caveat
from wmk.inputs.document import Document
from wmk.inputs.records import table
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.leaves import child_path, joined_strings, strings
from wmk.inputs.records.literals import decoded
from wmk.inputs.records.prose import SHORTEST_PROMPT, SHORTEST_PROSE, is_prose, joined_pieces
from wmk.inputs.records.record import Contents, Fields, first_object, value_at
from wmk.inputs.records.shapes import shape_of
from wmk.inputs.records.table import NOT_THE_MODEL, State, Table, role_of
from wmk.inputs.records.turn import Turn, as_history, drop_doubtful_ids, is_limit, labelled

_Joiner = Callable[[Any, str], Contents | None]
_PROMPT_TURNS = 200  # keeps a very long chat's prompts linear in size
_BARE_ROW = Turn(may_lack_answer=True)
_SETTING = re.compile(r"[\w-]*", re.ASCII)
_RESULT_FIELD = re.compile(r"(?:Response|Result|Data|_response|_result|_data|[sS]ignature)$")
_HOLDS_CHAT = re.compile(rf'"(?:role|from|speaker|parts|{"|".join(table.CHAT_FIELDS)})\\*"')
_ENDING = re.compile(
    '"(?:finish_reason|stop_reason|finishReason|done_reason)"|"object": ?"response"'
)
_LISTED_REPLY = re.compile(rf'"(?:{"|".join(table.TEXT_FIELDS)})": ?\[')


class Chat(msgspec.Struct):
    """A list of turns: a chat log, or the messages of a request."""

    documents: list[Document]  # each of the model's turns, as its own completion
    turns: list[dict[str, str]]  # as a prompt
    is_log: bool  # it stands where a chat log would, and not in a request

    @property
    def awaits_reply(self) -> bool:
        return self.turns[-1]["role"] == "none" or self.turns[-1]["role"] in NOT_THE_MODEL


class Walk:
    """Of one record, or one chunk of a stream."""

    def __init__(self, joined: _Joiner | None = None, streamed_call: int | None = None) -> None:
        """`joined` reads a field that holds a reply in pieces. A chunk may continue a tool call."""
        self._joined, self._streamed_call = joined, streamed_call
        self._call: Any = streamed_call  # the call that arguments now belong to
        self._replies: list[tuple[str, list[Document]]] = []  # of the response that is being read
        self.shortest = SHORTEST_PROMPT  # a shorter string is a label, unless it is in a list
        self.contents = Contents()
        self.chat: Chat | None = None  # the first under a name that a chat or a request has
        self.other_chats: list[Chat] = []

    def fields(self, fields: Fields, names: Table, path: str, turn: Turn) -> None:
        start = None  # how much the turn held before this object
        for name, value in fields.items():
            if name in names:
                if value is None:
                    continue
                middle = len(turn.answer), len(turn.reasoning)
                self._visit(value, names[name], child_path(path, name), turn)
                if (start := start or middle) != middle != (len(turn.answer), len(turn.reasoning)):
                    turn.drop_repeats(start, middle)
            elif name.isdecimal() or len(name) >= SHORTEST_PROSE:
                self.contents.leaves.add({name: value}, path)
            elif len(value) >= self.shortest if type(value) is str else type(value) in (dict, list):
                self._other(value, child_path(path, name))

    def _visit(self, value: Any, state: State | Table, path: str, turn: Turn) -> None:
        shortest = self.shortest
        if type(value) is list and len(value) > 1:
            self.shortest = 0
        match state:
            case "content":
                self._content(value, path, turn)
            case "message":
                self.fields(value, table.MESSAGE, path, turn)
            case "finish":
                turn.finished |= bool(value)
                turn.hit_limit |= is_limit(value)
                self._other(value, path)
            case "prompt":
                self.contents.leaves.prompts.add(path)
                self._other(value, path)
            case "output" | "text":
                self._replies.append((path, self.output(value, state, path)))
            case "history":
                self._replies.append((path, as_history(self.output(value, "output", path))))
            case "response" if type(value) is dict:
                self._replies.append((path, self.response(value, path)))
            case "choices" | "candidates" | "outputs" if table.lists_choices(value, state):
                self._replies.append((path, self._choices(value, table.CHOICES[state], path)))
            case "chat" | "request" | "earlier chat":
                self._request(value, state, path)
            case "turn" if table.is_message(value):
                self._replies.append((path, self._turn({"role": "assistant"} | value, path)))
            case "turn" if table.is_not_the_models(value):
                self.contents.kind = "no_output"
                self.fields(value, table.PROMPT, path, turn)
            case "reasoning":
                turn.reasoning.append(self._reasoning(value, path))
            case "row reasoning" if not _is_setting(value):
                turn.reasoning.append(self._reasoning(value, path))
            case "call" if first_object(calls := _listed(decoded(value))):
                for position, call in enumerate(calls):
                    self._tool_call(call, position, f"{path}[]" if calls is value else path, turn)
            case "arguments":
                turn.calls.setdefault(self._call, []).append(value)
            case "ids":
                if len(ids := as_token_ids(value)) or not turn.token_ids:
                    turn.token_ids = [ids]
            case "logprobs":
                if not turn.add_logprobs(value):
                    self._other(value, path)
            case "repeat":
                pass
            case dict() if isinstance(value, dict):
                self.fields(value, state, path, turn)
            case dict() if isinstance(value, list):
                for item in value:
                    self._visit(item, state, f"{path}[]", turn)
            case _:
                self._other(value, path)
        self.shortest = shortest

    def _other(self, value: Any, path: str) -> None:
        """A gateway may keep its request under any name, and as a string."""
        if type(value) is str and len(value) < self.shortest:
            return
        if type(opened := _opened(value)) is dict:
            self.fields(opened, table.OTHER, path, Turn())
        else:
            self.contents.leaves.add(value, path)

    def response(self, fields: Fields, path: str, names: Table | None = None) -> list[Document]:
        """The reply in a record, or in an object inside one. `names` overrule its shape's."""
        shape = shape_of(fields)
        fields = shape.normalised(fields) if shape.normalised else fields
        names = (names or {}) | shape.own_names(fields) if shape.own_names else names
        row = Turn(may_lack_answer=not shape.is_turn)
        outer, self._replies = self._replies, []
        self.fields(fields, shape.table | names if names else shape.table, path, row)
        replies, self._replies = self._replies, outer
        if shape.is_turn:
            replies.insert(0, (path, _noting_role(row.documents(), role_of(fields))))
        documents = replies[0][1] if len(replies) == 1 else _each_once(replies)
        if "choices" in fields:
            drop_doubtful_ids(documents, fields)
        if not shape.is_turn and row != _BARE_ROW:
            documents = _with_row(documents, row, has_choices="choices" in fields)
        if shape.without_reply and not documents:
            absence = shape.without_reply(fields)
            self.contents.kind = "no_output" if absence == "no_output" else self.contents.kind
            documents = [absence] if isinstance(absence, Document) else []
        elif shape.without_reply and fields.get("error"):  # it failed part of the way through
            documents.append(Document(error=failed_request(fields["error"])))
        return labelled(documents, fields)

    def output(self, value: Any, state: State, path: str) -> list[Document]:
        """Nothing, if it has a form that is not known."""
        if isinstance(value, dict):
            return self.response(value, path)
        if isinstance(value, str) and state == "output" and is_logged_call(value):
            body = decoded(value)
            if isinstance(body, dict | list) and (documents := self.output(body, state, path)):
                if not _ENDING.search(value):  # so a model may yet have written it
                    self.contents.leaves.add(value, path)
                return documents
        if self._joined and (joined := self._joined(value, path)):
            self.contents.leaves.extend(joined.leaves)
            self.contents.untangled += joined.untangled
            return joined.documents
        if isinstance(value, str):
            return Turn([value]).documents()
        if isinstance(value, list) and value:
            return self._outputs(value, path)
        return []

    def _outputs(self, items: list[Any], path: str) -> list[Document]:
        self.shortest = 0
        kinds, inner = set(map(type, items)), f"{path}[]"
        if kinds == {int}:
            return [Document(None, as_token_ids(items))]
        if kinds == {str} or (kinds == {dict} and table.are_blocks(items)):
            return self._items(items, inner)
        if chat := self._chat(items, "output", path):
            return chat.documents
        return [document for item in items for document in self.output(item, "text", inner)]

    def _items(self, items: list[Any], path: str) -> list[Document]:
        """Several answers, or the items of a Responses API's output."""
        documents = []
        for index, item in enumerate(items):
            is_answer = isinstance(item, str) or item.get("type") == "message"
            turn = Turn(index=index, may_lack_answer=not is_answer)
            self._content(item, path, turn)
            documents += turn.documents()
        if all(document.part == "reasoning" for document in documents):
            documents.append(Document(""))  # it stopped before its answer
        return documents

    def _choices(self, choices: list[Fields], names: Table, path: str) -> list[Document]:
        indexes = [choice.get("index") for choice in choices]
        is_numbered = None not in indexes and len(set(indexes)) == len(indexes)
        documents = []
        for position, choice in enumerate(choices):
            turn = Turn(index=int(choice["index"]) if is_numbered else position)
            self.fields(choice, names, f"{path}[]", turn)
            documents += turn.documents()
        return documents

    def _request(self, value: Any, state: State, path: str) -> None:
        if (opened := _opened(value)) is not value:
            self.shortest = 0
        if isinstance(opened, dict) and state != "earlier chat":
            self.fields(opened, table.REQUEST, path, Turn())
        elif not (chat := self._chat(opened, state, path)):
            self._other(value, path)
        elif self.chat or state == "earlier chat":
            self.other_chats.append(chat)
        else:
            self.chat = chat

    def _chat(self, messages: Any, state: State, path: str) -> Chat | None:
        if type(messages) is not list:
            return None
        turns, has_role = [], False
        for message in messages:
            if type(message) is not dict:
                return None
            has_role |= (role := role_of(message)) is not None
            turns.append({"role": role or "none", "content": _prompt_text(message)})
        if not has_role:
            return None
        chat = Chat([], turns, is_log=state == "chat")
        if state == "earlier chat" and not chat.awaits_reply:
            return None
        for index, message in enumerate(messages):
            if turns[index]["role"] in NOT_THE_MODEL:
                self.fields(message, table.PROMPT, f"{path}[]", Turn())
                continue
            documents = self._turn(message, f"{path}[]", index)
            for document in documents:
                document.prompt = turns[max(0, index - _PROMPT_TURNS) : index]
            is_given = message.get("source") == "input"  # Inspect's
            chat.documents.extend(as_history(documents) if is_given else documents)
        return chat

    def _turn(self, message: Fields, path: str, index: int | None = None) -> list[Document]:
        role = role_of(message)
        is_item = role is None and "type" in message  # of a Responses request
        turn = Turn(index=index, may_lack_answer=is_item or "recipient" in message)
        self._visit(message, "content" if is_item else "message", path, turn)
        # ChatGPT says whom a message is for, and on which channel.
        if role in table.CALLER_ROLES or message.get("recipient") not in (None, "all"):
            turn.calls[None], turn.answer = turn.answer, []
        elif message.get("channel") == "analysis":
            turn.reasoning, turn.answer = turn.reasoning + turn.answer, []
        return turn.documents() if is_item else _noting_role(turn.documents(), role)

    def _content(self, value: Any, path: str, turn: Turn) -> None:
        if type(value) is str:
            turn.answer.append(value)
        elif type(value) is list:
            for block in value:
                self._content(block or "", f"{path}[]", turn)
        elif (state := table.state_of_block(value)) == "block":
            is_message = "role" in value or value.get("type") == "message"
            self.fields(value, table.MESSAGE if is_message else table.BLOCK, path, turn)
        elif state == "unknown":
            self._unknown_block(value, path, turn)
        else:
            self._visit(value, state, path, turn)

    def _unknown_block(self, block: Fields, path: str, turn: Turn) -> None:
        """It is in the model's own turn. One with no type is structured output that was parsed."""
        self.contents.leaves.add(block, path)
        written = {name: value for name, value in block.items() if not _RESULT_FIELD.search(name)}
        is_typed = "type" in block or "content_type" in block
        turn.answer.append(_prose_in(written) if is_typed else joined_strings(written))

    def _reasoning(self, value: Any, path: str) -> str:
        if isinstance(value, list):
            return "\n\n".join(filter(None, (self._reasoning(v, f"{path}[]") for v in value)))
        if not isinstance(value, dict):
            return value if isinstance(value, str) else ""
        # Where Inspect says `redacted`, the reasoning is encrypted and only its summary is text.
        known = {"summary"} if value.get("redacted") else table.REASONING
        rest = {name: child for name, child in value.items() if name not in known}
        self.contents.leaves.add(rest, path)
        texts = (self._reasoning(v, child_path(path, n)) for n, v in value.items() if n in known)
        return "\n\n".join(filter(None, texts)) or _prose_in(rest)

    def _tool_call(self, call: Fields, position: int, path: str, turn: Turn) -> None:
        if self._streamed_call is None:
            self._call = object()
        else:
            self._call = call.get("index", self._streamed_call + position)
        arguments = turn.calls.setdefault(self._call, [])
        self.fields(call, table.CALL, path, turn)
        if not (arguments or call.get("text")):
            arguments.append(_prose_in(call))


def _each_once(replies: list[tuple[str, list[Document]]]) -> list[Document]:
    """Of the fields that hold a reply, those with text; or else the first."""
    kept: list[Document] = []
    for path, documents in replies:
        if not any(document.text or document.token_ids is not None for document in kept):
            kept = documents if not kept or any(d.text != "" for d in documents) else kept
            continue
        seen = {(document.text or "").strip() for document in kept} | {""}
        for document in documents:
            if document.error or (document.text or "").strip() not in seen:
                kept.append(document)
                if path in table.TEXT_FIELDS:
                    said = f"This is the field {path}, one of several with text."
                    document.notes += (caveat("several_fields", said, "see --field"),)
    return kept


def _with_row(documents: list[Document], row: Turn, *, has_choices: bool) -> list[Document]:
    """`row` is what stands beside the reply: reasoning, tool calls, ids, logprobs and its end."""
    for document in documents if row.finished else ():
        if document.part == "answer":
            document.hit_limit = document.hit_limit or row.hit_limit
    if row.reasoning or row.calls:
        seen = {document.text for document in documents}
        documents = documents + [each for each in row.documents() if each.text not in seen]
    if not (row.token_ids or row.logprobs):
        return documents
    # They cover every part of a turn, and each choice has its own.
    if any(each.part != "answer" for each in documents) or (has_choices and documents):
        return documents
    if documents and documents[0].index is None:
        return [row.with_tokens(documents[0]), *documents[1:]]
    return [row.with_tokens(Document()), *documents] if row.token_ids else documents


def _noting_role(documents: list[Document], role: str | None) -> list[Document]:
    if role != "assistant" and role not in table.CALLER_ROLES:
        said = f"wmk does not know the role {str(role)[:40]!r}, and took the turn for the model's."
        for document in documents:
            document.notes += (caveat("unknown_role", said),)
    return documents


def _prompt_text(turn: Fields) -> str:
    if type(content := turn.get("content")) is str:
        return content
    content = turn.get("content", turn.get("value", turn.get("parts")))
    content = value_at(content, "parts") or content  # ChatGPT's
    if role_of(turn) == "tool" or not isinstance(content, list | None):
        return str(content)  # a tool's result can be any JSON
    texts = (part.get("text") if isinstance(part, dict) else part for part in content or [])
    return "".join(text for text in texts if isinstance(text, str))


def _prose_in(block: Fields) -> str:
    written = {name: value for name, value in block.items() if not table.names_bookkeeping(name)}
    return "\n".join(text for _, text in strings(written) if is_prose(text))


def _is_setting(value: Any) -> bool:
    return bool(_SETTING.fullmatch(value)) if type(value) is str else type(value) is not list


def _opened(value: Any) -> Any:
    """A request that is kept as a string. A model may have written other JSON as it stands."""
    is_json = type(value) is str and value.startswith(("{", "["))
    return decoded(value) if is_json and _HOLDS_CHAT.search(value) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def is_logged_call(saved: str) -> bool:
    """As opposed to JSON that a model wrote: it says why it ended, or has its reply in pieces."""
    if not saved.startswith(("{", "[")):
        return False
    if _ENDING.search(saved):
        return True
    call = decoded(saved) if _LISTED_REPLY.search(saved) else None
    return isinstance(call, dict) and any(map(joined_pieces, map(call.get, table.TEXT_FIELDS)))
