"""A reply that repeats its prompt before it goes on, as transformers' pipelines write one."""

import re
from functools import lru_cache
from typing import Any

from wmk.core.notes import caveat
from wmk.inputs.document import Document

SHORTEST_ECHO = 40  # characters; fewer cannot carry a mark
_LEAD = 32  # characters that may come first, such as a BOS token's name
_PROMPT_NAME = re.compile("prompt|input|instruction|question|query|request", re.IGNORECASE)
_KEPT = caveat(
    "echo", "The text starts with the record's own prompt, so a mark may be the prompt's."
)
_LEFT_OUT = caveat("echo", "The text starts with the record's own prompt, which was left out.")


@lru_cache(maxsize=1024)
def _names_a_prompt(name: str) -> bool:
    return bool(_PROMPT_NAME.search(name))


def _prompts(record: dict[str, Any]) -> list[str]:
    prompts = []
    for name in filter(_names_a_prompt, record):
        if type(value := record[name]) is dict:
            prompts += _prompts(value)
        elif type(value) is str and len(value) >= SHORTEST_ECHO:
            prompts.append(value.strip())
    return prompts


def mind_echo(document: Document, record: dict[str, Any], *, leave_out: bool) -> None:
    """Note an echoed prompt; or leave it out, where its mark must not pass for the answer's."""
    text = document.text or ""
    for prompt in _prompts(record):
        start = text.find(prompt, 0, _LEAD + len(prompt))
        # With nothing after it, it is an answer that copies its input.
        if start >= 0 and prompt and (rest := text[start + len(prompt) :]).strip():
            document.notes += (_LEFT_OUT if leave_out else _KEPT,)
            if leave_out:
                document.text, document.token_ids, document.logprobs = rest, None, None
            return
