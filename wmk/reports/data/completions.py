"""Generated text as JSON Lines rows, or as OpenAI chat completions."""

import time
import uuid
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wmk.generation.decode import Completion
    from wmk.generation.logprobs import Logprob


def jsonl_row(completion: "Completion", model: str) -> dict[str, Any]:
    request, options = completion.request, completion.request.options
    row = {
        "id": completion.number if request.id is None else request.id,
        "prompt": request.prompt,
        "text": completion.text,
        "token_ids": completion.token_ids,
        "finish_reason": completion.finish_reason,
        "model": model,
        "watermark": request.watermark and request.watermark.name,
    }
    if request.watermark and request.watermark.tenant is not None:
        row["tenant"] = request.watermark.tenant
    if options.logprobs is not None:
        row["logprobs"] = completion.logprobs
    if options.prompt_logprobs is not None:
        row["prompt_logprobs"] = completion.prompt_logprobs
    return row


def _chat_entry(entry: "Logprob") -> dict[str, Any]:
    token = entry.decoded_token or ""
    return {"token": token, "logprob": entry.logprob, "bytes": list(token.encode())}


def chat_completion(completion: "Completion", model: str) -> dict[str, Any]:
    """With vLLM's extra fields: `token_ids`, `stop_reason` and `prompt_logprobs`."""
    request, k = completion.request, completion.request.options.logprobs
    content = []
    for position in completion.logprobs:
        entries = list(map(_chat_entry, position.values()))
        content.append(entries[0] | {"top_logprobs": entries if k == -1 else entries[:k]})
    looped = completion.finish_reason == "repetition"
    prompted, written = len(completion.prompt_ids), len(completion.token_ids)
    response = {
        "id": f"chatcmpl-{uuid.uuid4().hex}" if request.id is None else str(request.id),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": completion.text},
                "logprobs": None if k is None else {"content": content},
                # OpenAI's types have no reason for a loop.
                "finish_reason": "length" if looped else completion.finish_reason,
                "stop_reason": "repetition" if looped else None,
                "token_ids": completion.token_ids,
            }
        ],
        "usage": {
            "prompt_tokens": prompted,
            "completion_tokens": written,
            "total_tokens": prompted + written,
        },
    }
    if request.options.prompt_logprobs is not None:
        response["prompt_logprobs"] = completion.prompt_logprobs
    return response
