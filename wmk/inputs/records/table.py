"""The state in which the walk reaches a value: by its name, or by a role or a type beside it.

A name that its table lacks leads to `other`, so nothing can be lost.
"""

import re
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from wmk.inputs.records.record import Fields, first_object

State: TypeAlias = Literal[
    "output",  # known to be the model's: text, ids, a response, a stream, or a list of those
    "text",  # the same, but JSON in it is the model's own and no logged response
    "response",  # the same, but only as an object
    "history",  # output that is not the record's answer
    "turn",  # one message, which is a reply unless its role says otherwise
    "choices",  # a list of replies, like the next two
    "candidates",
    "outputs",
    "chat",  # a list of turns, which are the record's answers unless it has a reply
    "request",  # a prompt, a list of turns, or an object that holds one
    "earlier chat",  # a list of turns under any name, which counts if it awaits a reply
    "message",  # within a turn
    "content",
    "reasoning",
    "row reasoning",  # beside a reply, where the same names also hold settings such as "high"
    "call",
    "arguments",
    "ids",
    "logprobs",
    "finish",
    "prompt",
    "repeat",  # a stream's text so far, which its chunks have given already
    "other",
]
Table: TypeAlias = dict[str, "State | Table"]

TEXT_FIELDS = ("text", "completion", "output", "response", "generated_text")
CHAT_FIELDS = ("messages", "conversations", "conversation", "contents")
REQUEST_FIELDS = ("request", "request_body", "input", "prompt", "history")
# Too vague to be read in any record, but a request that awaits its reply gives them a meaning.
REPLY_FIELDS = ("reply", "answer", "result", "response_body", "output_text", "model_response")
# Of each of these, the first that a record has counts.
ID_FIELDS = (
    *("custom_id", "id", "doc_id", "responseId", "response_id", "request_id", "requestId"),
    *("spanId", "conversation_id", "generation_id"),
)
MODEL_FIELDS = ("tokenizer", "model", "modelVersion", "model_version", "modelId")
CONTENT_FIELDS = ("content", "parts", "tool_calls", "function_call", "refusal")
_REASONING_FIELDS = ("reasoning", "reasoning_content", "thinking", "thought", "thoughts")
# Gemini's and Bedrock's blocks have no type, and are told by their one field.
_CALL_FIELDS = (
    *("functionCall", "function_call", "executableCode", "executable_code"),
    *("toolCall", "tool_call", "toolUse"),
)


def leading_to(state: "State | Table", *names: str) -> Table:
    return dict.fromkeys(names, state)


OTHER = leading_to("earlier chat", *CHAT_FIELDS)
REQUEST = leading_to("request", *CHAT_FIELDS, *REQUEST_FIELDS, "body", "inputBodyJson")
PROMPT = leading_to("prompt", "content", "parts", "value", "text")
FINISH = leading_to(
    "finish", "finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"
)
_SAVED_TOKENS: Table = {"token_ids": "ids", "logprobs": "logprobs"}
RECORD: Table = {
    **leading_to("output", *TEXT_FIELDS),
    **leading_to("chat", *CHAT_FIELDS),
    **leading_to("request", *REQUEST_FIELDS),
    **leading_to("row reasoning", *_REASONING_FIELDS),
    **leading_to("call", "tool_calls", "function_call"),
    **FINISH,
    **_SAVED_TOKENS,
    "text": "text",
    "message": "turn",  # Ollama, Bedrock, Cohere, and the transcripts of agents
    "choices": "choices",  # OpenAI
    "candidates": "candidates",  # Gemini
    "outputs": "outputs",  # vLLM
    "details": FINISH | {"best_of_sequences": "choices"},  # TGI
    "meta_info": FINISH,  # SGLang
    "incomplete_details": {"reason": "finish"},  # OpenAI's Responses API
}
# Makers' messages differ little, and gateways mix them.
MESSAGE: Table = {
    **leading_to("content", "content", "parts", "value", "text", "refusal"),
    **leading_to("reasoning", *_REASONING_FIELDS, "reasoning_details", "reasoning_items"),
    **leading_to("reasoning", "thinking_blocks", "tool_plan", "reasoningContent"),
    **leading_to("call", "tool_calls", "function_call", "toolUse"),
    **FINISH,
    "audio": {"transcript": "content"},
    "partial_json": "arguments",
}
BLOCK: Table = {
    **leading_to("content", "content", "parts", "text", "refusal", "transcript"),
    **leading_to("reasoning", "thinking", "reasoningContent"),
    **leading_to("call", *_CALL_FIELDS),
    "logprobs": "logprobs",
}
REASONING = frozenset(
    {"thinking", "thoughts", "reasoning", "reasoningText", "text", "content", "summary"}
)
ARGUMENTS = leading_to(
    "arguments",
    *("arguments", "input", "args", "action", "actions", "code", "operation", "queries"),
    *("parameters", "revised_prompt", "server_tool_call", "partialArgs", "partial_args"),
)
CALL: Table = ARGUMENTS | leading_to(ARGUMENTS, "function", "custom") | {"text": "content"}
CHOICES: dict[str, Table] = {
    "choices": {
        **leading_to("message", "message", "delta"),
        **leading_to("content", "text", "generated_text"),
        **(FINISH | _SAVED_TOKENS),
    },
    "candidates": FINISH | {"content": "message"},
    "outputs": {
        **leading_to("reasoning", *_REASONING_FIELDS),
        **leading_to("call", "tool_calls", "function_call"),
        **(FINISH | _SAVED_TOKENS | {"text": "content"}),
    },
}

ASKING_ROLES = ("user", "human", "system", "developer", "tool")
NOT_THE_MODEL = frozenset(
    {
        *(*ASKING_ROLES, "prompter", "customer", "client", "context", "knowledge", "function"),
        *("ipython", "observation", "environment", "tool_result", "tool_response"),
        *("function_response", "function-response"),
    }
)
CALLER_ROLES = ("function_call", "function-call", "tool_call")  # ShareGPT's; the value is JSON
_ROLES = {
    **dict.fromkeys(("gpt", "model", "ai", "bot", "chatbot"), "assistant"),
    **dict.fromkeys(("chatgpt", "bard", "bing", "claude", "gemini", "llm"), "assistant"),
    "human": "user",
}
_BLOCK_TYPES = ("text", "thinking", "reasoning", "tool_use", "function_call", "message")
_REASONING_TYPE = re.compile("think|thought|reason(?!ing_recap)")
_CALL_TYPE = re.compile(r"tool_use$|call$|^program$|^function$|approval_request$|^arguments_")
_NOT_WRITTEN_TYPE = re.compile(
    r"result|(?<!model_)output$|input$|response$|error$|tools$|image|file|blob|uri|document"
    r"|reminder|recap|context"
)

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
STREAM_WORDS = ("request", "req", "session", "stream", "conversation", "thread", "trace")
_PROMPT_WORDS = frozenset(
    {"prompt", "input", "instruction", "question", "query", "system", "request", "user", "tool"}
)
_BOOKKEEPING_WORDS = frozenset(
    {
        *("meta", "metadata", "header", "error", "exception", "traceback", "usage", "logprob"),
        *("token", "annotation", "citation", "context", "signature", "information"),
    }
)
_SETTING_WORDS = frozenset(
    {"reference", "target", "expected", "gold", "schema", "format", "param", "parameter", "config"}
)


def role_of(turn: Fields) -> str | None:
    """LangChain gives the role as the `type`. Gemini leaves out the user's."""
    named = turn.get("role") or turn.get("from") or turn.get("speaker")
    if named in ("user", "assistant"):
        return str(named)
    if not named and turn.get("type") in ("human", "ai", "system", "tool"):
        named = turn["type"]
    if not named:
        return "user" if "parts" in turn else None
    role = str(named).strip().lower()
    return _ROLES.get(role, role)


def is_not_the_models(turn: Any) -> bool:
    return isinstance(turn, dict) and role_of(turn) in NOT_THE_MODEL


def state_of_type(kind: str) -> Literal["reasoning", "call"] | None:
    if _REASONING_TYPE.search(kind):
        return "reasoning"
    return "call" if _CALL_TYPE.search(kind) else None


def state_of_block(block: Fields) -> Literal["reasoning", "call", "block", "other", "unknown"]:
    kind = str(block.get("type") or block.get("content_type") or "")
    if state := state_of_type(kind):
        return state
    if block.get("thought") or first_object(block.get("thoughts")):
        return "reasoning"
    if "toolCallId" in block:
        return "call"
    if _NOT_WRITTEN_TYPE.search(kind) and not block.get("text"):
        return "other"
    return "unknown" if BLOCK.keys().isdisjoint(block) else "block"


def is_call(block: Fields) -> bool:
    return state_of_block(block) == "call" or any(map(block.get, _CALL_FIELDS))


def are_blocks(items: list[Fields]) -> bool:
    """A message's blocks or a response's items, and not the turns of a chat."""
    is_chat = any(map(is_not_the_models, items))
    return not is_chat and any(item.get("type") in _BLOCK_TYPES or is_call(item) for item in items)


def lists_choices(value: Any, state: str) -> bool:
    """A quiz has `choices` too, and an election `candidates`."""
    return not CHOICES[state].keys().isdisjoint(first_object(value))


def is_message(value: Any) -> bool:
    has_content = isinstance(value, dict) and not value.keys().isdisjoint(CONTENT_FIELDS)
    return has_content and not is_not_the_models({"role": "assistant"} | value)


def is_response(value: Any) -> bool:
    """In an API's form, and so neither a row nor JSON that a model wrote."""
    return isinstance(value, dict) and (
        any(lists_choices(value.get(name), name) for name in CHOICES)
        or "type" in first_object(value.get("output"))
        or is_message(value if "role" in value else value.get("message"))
    )


# A name that no table has may still suggest a part. That never decides whether a gate sees it.
@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    return frozenset(word.lower().removesuffix("s") for word in _WORD.findall(name))


def names_a_prompt(name: str) -> bool:
    return not _PROMPT_WORDS.isdisjoint(_words(name))


def names_a_stream(name: str) -> bool:
    return not _words(name).isdisjoint(("id", "uuid", *STREAM_WORDS))


def names_bookkeeping(name: str) -> bool:
    return not _BOOKKEEPING_WORDS.isdisjoint(_words(name))


def may_name_output(name: str) -> bool:
    is_setting = not _SETTING_WORDS.isdisjoint(_words(name))
    return not (is_setting or names_a_prompt(name) or names_bookkeeping(name))
