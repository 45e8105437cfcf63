"""Builds a log of each shape, with a given text in each of the fields that a model writes."""

import json

USER = {"role": "user", "content": "Go on."}
FILLER = "Here you are."


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def events(*records):
    return "".join(f"data: {json.dumps(record)}\n\n" for record in records)


def pieces(text, size=37):
    return [text[start : start + size] for start in range(0, len(text), size)]


def assistant(content=FILLER, **fields):
    return {"role": "assistant", "content": content} | fields


def completion(message, **choice):
    listed = [{"index": 0, "message": message, "finish_reason": "stop"} | choice]
    return {"id": "c", "object": "chat.completion", "model": "m", "choices": listed}


def chunk(delta, name="c", **choice):
    return {"id": name, "model": "m", "choices": [{"index": 0, "delta": delta} | choice]}


def arguments(text):
    return json.dumps({"to": 7, "mail": {"body": text}})


# Each is (the part that the text is, a function from the text to an assistant's message).
MESSAGES = {
    "content": ("answer", assistant),
    "text block": ("answer", lambda t: assistant([{"type": "text", "text": t}])),
    "refusal": ("answer", lambda t: assistant(None, refusal=t)),
    "refusal block": ("answer", lambda t: assistant([{"type": "refusal", "refusal": t}])),
    "transcript": ("answer", lambda t: assistant(None, audio={"data": "AAAA", "transcript": t})),
    "unknown block": ("answer", lambda t: assistant([{"type": "poem", "verses": {"all": t}}])),
    "unknown field": ("other", lambda t: assistant(draft=t)),
    "parsed": ("other", lambda t: assistant(parsed={"question": t})),
    "parts": ("answer", lambda t: {"role": "model", "parts": [{"text": t}]}),
    "typed parts": (
        "answer",
        lambda t: {"role": "assistant", "parts": [{"type": "text", "content": t}]},
    ),
    "reasoning": ("reasoning", lambda t: assistant(reasoning=t)),
    "reasoning twice": (
        "reasoning",
        lambda t: assistant(reasoning_content=t, thinking_blocks=[{"thinking": t}]),
    ),
    "reasoning details": ("reasoning", lambda t: assistant(reasoning_details=[{"summary": t}])),
    "thinking": ("reasoning", lambda t: assistant(thinking=t)),
    "thinking block": ("reasoning", lambda t: assistant([{"type": "thinking", "thinking": t}])),
    "thought part": (
        "reasoning",
        lambda t: {"role": "model", "parts": [{"text": t, "thought": True}]},
    ),
    "tags": ("reasoning", lambda t: assistant(f"<think>\n{t}\n</think>\n\n{FILLER}")),
    "closing tag": ("reasoning", lambda t: assistant(f"{t}</think>\n{FILLER}")),
    "mistral tags": ("reasoning", lambda t: assistant(f"[THINK]{t}[/THINK]{FILLER}")),
    "channels": (
        "reasoning",
        lambda t: assistant(
            f"<|channel|>analysis<|message|>{t}<|end|>"
            f"<|start|>assistant<|channel|>final<|message|>{FILLER}<|return|>"
        ),
    ),
    "bare channels": ("reasoning", lambda t: assistant(f"analysis{t}assistantfinal{FILLER}")),
    "unclosed tag": ("reasoning", lambda t: assistant(f"<think>{t}")),
    "call": (
        "tool_call",
        lambda t: assistant(None, tool_calls=[{"function": {"arguments": arguments(t)}}]),
    ),
    "call beside text": (
        "tool_call",
        lambda t: assistant(tool_calls=[{"function": "send", "arguments": {"body": t}}]),
    ),
    "raw call": ("tool_call", lambda t: assistant(None, tool_calls=[{"custom": {"input": t}}])),
    "function call": ("tool_call", lambda t: assistant(None, function_call={"arguments": t})),
    "tool use": ("tool_call", lambda t: assistant([{"type": "tool_use", "input": {"q": [t]}}])),
    "call part": (
        "tool_call",
        lambda t: {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"q": t}}}]},
    ),
    "code part": (
        "tool_call",
        lambda t: {"role": "model", "parts": [{"executableCode": {"code": t}}]},
    ),
}


def otlp(*attributes_of_spans):
    def wrapped(attributes):
        return [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]

    spans = [
        {"spanId": f"s{number}", "attributes": wrapped(attributes)}
        for number, attributes in enumerate(attributes_of_spans)
    ]
    resource = {"attributes": wrapped({"k8s.pod.name": "pod-1"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


def sample(*messages, **fields):
    return {"id": 1, "epoch": 1, "messages": [USER, *messages], "output": {}} | fields


def observation(output, **fields):
    return {"id": "o", "traceId": "t", "type": "GENERATION", "output": output} | fields


# Records that hold a message as their reply.
HOLDERS = {
    "completion": completion,
    "batch": lambda m: {"custom_id": "a", "response": {"body": completion(m)}},
    "message": lambda m: {"id": "msg", "type": "message"} | m,
    "message batch": lambda m: {"custom_id": "a", "result": {"type": "succeeded", "message": m}},
    "responses": lambda m: {"object": "response", "output": [{"type": "message"} | m]},
    "gemini": lambda m: {"candidates": [{"content": m, "finishReason": "STOP"}]},
    "ollama": lambda m: {"model": "m", "message": m, "done": True},
    "chat log": lambda m: {"messages": [USER, m]},
    "gateway": lambda m: {"messages": [USER], "response": completion(m)},
    "body in a string": lambda m: {"messages": [USER], "response": json.dumps(completion(m))},
    "body under any name": lambda m: {"request": {"messages": [USER]}, "upstream": completion(m)},
    "langfuse": observation,
    "langfuse page": lambda m: {"data": [observation(json.dumps(m))], "meta": {}},
    "openinference": lambda m: otlp(
        {"openinference.span.kind": "LLM", "output.value": json.dumps(completion(m))}
    ),
    "otlp": lambda m: otlp({"gen_ai.output.messages": json.dumps([m])}),
    "inspect sample": sample,
    "inspect log": lambda m: {"eval": {}, "samples": [sample(output=completion(m))]},
}
# Records that hold a message as an earlier turn.
HISTORIES = {
    "gateway": lambda m: {"messages": [USER, m, USER], "response": completion(assistant())},
    "request": lambda m: {"request": {"contents": [USER, m, USER]}, "response": FILLER},
    "any name": lambda m: {"proxy_server_request": {"messages": [USER, m, USER]}, "text": FILLER},
    "kept twice": lambda m: {
        "messages": [USER, m, USER],
        "request": json.dumps({"messages": [USER, m, USER]}),
        "response": FILLER,
    },
    "beside choices": lambda m: completion(assistant()) | {"messages": [USER, m, USER]},
    "prompt": lambda m: {"prompt": [USER, m, USER], "completion": [assistant()]},
    "langfuse": lambda m: observation(FILLER, input={"messages": [USER, m, USER]}),
    "otlp": lambda m: otlp(
        {"gen_ai.input.messages": json.dumps([m, USER]), "gen_ai.completion.0.content": FILLER}
    ),
    "inspect": lambda m: sample(m | {"source": "input"}, USER, assistant()),
    "inspect grader": lambda m: sample(
        assistant(), events=[{"event": "model", "output": completion(m)}]
    ),
}


def openai_stream(text, delta):
    return [*(chunk(delta(p)) for p in pieces(text)), chunk({}, finish_reason="stop")]


def anthropic_stream(text, block, field):
    return [
        {"type": "message_start", "message": assistant([], id="msg", model="m")},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "ping"},
        *({"type": "content_block_delta", "index": 0, "delta": {field: p}} for p in pieces(text)),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        {"type": "message_stop"},
    ]


def responses_stream(text, kind, item):
    return [
        {"type": "response.created", "response": {"id": "r", "output": []}},
        *({"type": f"response.{kind}.delta", "item_id": "i", "delta": p} for p in pieces(text)),
        {"type": "response.output_item.done", "item": item | {"id": "i"}},
        {"type": "response.completed", "response": {"id": "r", "output": [item | {"id": "i"}]}},
    ]


def gemini_stream(text, **flags):
    parts = [{"content": {"role": "model", "parts": [{"text": p} | flags]}} for p in pieces(text)]
    return [{"candidates": [part]} for part in [*parts, {"finishReason": "STOP"}]]


def ollama_stream(text, fields):
    listed = [{"model": "m", "done": False} | fields(piece) for piece in pieces(text)]
    return [*listed, {"model": "m", "done": True} | fields("")]


def sglang_stream(texts):
    reasons = [None] * (len(texts) - 1) + [{"type": "stop"}]
    pairs = zip(texts, reasons, strict=True)
    return [{"text": t, "meta_info": {"id": "s", "finish_reason": r}} for t, r in pairs]


def growing(text):
    return [text[:end] for end in range(90, len(text), 90)] + [text]


STREAMS = {
    "openai": ("answer", lambda t: openai_stream(t, lambda p: {"content": p})),
    "openai refusal": ("answer", lambda t: openai_stream(t, lambda p: {"refusal": p})),
    "openai reasoning": ("reasoning", lambda t: openai_stream(t, lambda p: {"reasoning": p})),
    "openai tags": (
        "reasoning",
        lambda t: openai_stream(f"<think>{t}</think>{FILLER}", lambda p: {"content": p}),
    ),
    "openai call": (
        "tool_call",
        lambda t: openai_stream(
            arguments(t), lambda p: {"tool_calls": [{"index": 0, "function": {"arguments": p}}]}
        ),
    ),
    "in envelopes": (
        "answer",
        lambda t: [{"chunk": c} for c in openai_stream(t, lambda p: {"content": p})],
    ),
    "anthropic": ("answer", lambda t: anthropic_stream(t, {"type": "text", "text": ""}, "text")),
    "anthropic thinking": (
        "reasoning",
        lambda t: anthropic_stream(t, {"type": "thinking", "thinking": ""}, "thinking"),
    ),
    "anthropic call": (
        "tool_call",
        lambda t: anthropic_stream(arguments(t), {"type": "tool_use", "input": {}}, "partial_json"),
    ),
    "responses": (
        "answer",
        lambda t: responses_stream(t, "output_text", {"type": "message", "content": [{"text": t}]}),
    ),
    "responses reasoning": (
        "reasoning",
        lambda t: responses_stream(
            t, "reasoning_summary_text", {"type": "reasoning", "summary": [{"text": t}]}
        ),
    ),
    "responses call": (
        "tool_call",
        lambda t: responses_stream(
            arguments(t),
            "function_call_arguments",
            {"type": "function_call", "arguments": arguments(t)},
        ),
    ),
    "gemini": ("answer", gemini_stream),
    "gemini thought": ("reasoning", lambda t: gemini_stream(t, thought=True)),
    "ollama": ("answer", lambda t: ollama_stream(t, lambda p: {"response": p})),
    "ollama thinking": (
        "reasoning",
        lambda t: ollama_stream(t, lambda p: {"message": assistant("", thinking=p)}),
    ),
    "llama.cpp": (
        "answer",
        lambda t: [{"content": p, "stop": not p, "tokens": []} for p in [*pieces(t), ""]],
    ),
    "tgi": (
        "answer",
        lambda t: [
            *({"token": {"id": 1, "text": p}, "generated_text": None} for p in pieces(t)),
            {"token": {"id": 0, "text": "</s>", "special": True}, "generated_text": t},
        ],
    ),
    "sglang": ("answer", lambda t: sglang_stream(pieces(t))),
    "sglang cumulative": ("answer", lambda t: sglang_stream(growing(t))),
    "vllm": (
        "answer",
        lambda t: [
            {"request_id": "v", "outputs": [{"text": so_far}], "finished": so_far == t}
            for so_far in growing(t)
        ],
    ),
}


def chatgpt(content, **fields):
    message = {"author": {"role": "assistant"}, "content": content} | fields
    return {"mapping": {"root": {"message": None}, "a": {"message": message}}}


RECORDS = {
    "second text field": ("answer", lambda t: {"text": FILLER, "response": t}),
    "nested beside empty": ("answer", lambda t: {"text": "", "response": {"text": t}}),
    "unknown field": ("other", lambda t: {"text": FILLER, "drafts": [{"body": t}]}),
    "unknown beside a response": ("other", lambda t: completion(assistant()) | {"summary": t}),
    "unknown role": ("answer", lambda t: {"conversations": [{"from": "Robin", "value": t}]}),
    "row's reasoning": ("reasoning", lambda t: {"text": FILLER, "reasoning": t}),
    "chat's reasoning": ("reasoning", lambda t: {"messages": [assistant()], "reasoning": t}),
    "row's tags": ("reasoning", lambda t: {"text": f"<thinking>{t}</thinking>{FILLER}"}),
    "sharegpt call": (
        "tool_call",
        lambda t: {"conversations": [{"from": "function_call", "value": arguments(t)}]},
    ),
    "ollama": ("reasoning", lambda t: {"model": "m", "response": "", "thinking": t, "done": True}),
    "llama.cpp": ("answer", lambda t: {"content": t, "stop": True}),
    "tgi best of": (
        "answer",
        lambda t: {
            "generated_text": "a",
            "details": {"best_of_sequences": [{"generated_text": t}]},
        },
    ),
    "vllm": ("answer", lambda t: {"request_id": "0", "outputs": [{"text": "a"}, {"text": t}]}),
    "vllm reasoning": ("reasoning", lambda t: {"outputs": [{"text": "a", "reasoning_content": t}]}),
    "vllm unknown field": ("other", lambda t: {"outputs": [{"text": "a", "draft": t}]}),
    "vercel": ("answer", lambda t: otlp({"gen_ai.request.model": "m", "ai.response.text": t})),
    "langfuse attribute": (
        "answer",
        lambda t: otlp(
            {"langfuse.observation.type": "generation", "langfuse.observation.output": t}
        ),
    ),
    "responses code": (
        "tool_call",
        lambda t: {"output": [{"type": "code_interpreter_call", "code": t}]},
    ),
    "chunks in a list": (
        "answer",
        lambda t: {"response": openai_stream(t, lambda p: {"content": p})},
    ),
    "events in a string": ("answer", lambda t: {"response": events(*gemini_stream(t))}),
    "structured output": ("answer", lambda t: observation({"question": t})),
    "langfuse span": ("other", lambda t: observation({"story": t}, type="SPAN")),
    "openinference": ("answer", lambda t: otlp({"llm.output_messages.0.message.content": t})),
    "console span": ("answer", lambda t: {"attributes": {"gen_ai.completion": t}}),
    "choice event": (
        "answer",
        lambda t: {
            "attributes": {"event.name": "gen_ai.choice", "gen_ai.system": "x"},
            "body": {"message": {"content": t}},
        },
    ),
    "attachment": (
        "answer",
        lambda t: sample(assistant("attachment://5c"), attachments={"5c": t}),
    ),
    "harness": ("answer", lambda t: {"doc_id": 0, "resps": [["a", t]]}),
    "chatgpt": ("answer", lambda t: chatgpt({"content_type": "text", "parts": [t]})),
    "chatgpt thoughts": ("reasoning", lambda t: chatgpt({"thoughts": [{"content": t}]})),
    "chatgpt code": ("tool_call", lambda t: chatgpt({"text": t}, recipient="python")),
}


HOLDERS_OF_BODIES = {"response": {}, "chunks": {"messages": [USER]}, "raw": {"text": FILLER}}


def every_placement(text):
    """(a description, the file's name, its content, the part that `text` is)"""
    for field, (part, message) in MESSAGES.items():
        for shape, holder in HOLDERS.items():
            yield f"{field} in {shape}", "a.jsonl", lines(holder(message(text))), part
        for shape, holder in HISTORIES.items():
            yield (
                f"{field} in history of {shape}",
                "a.jsonl",
                lines(holder(message(text))),
                "other" if part == "other" else "history",
            )
    for shape, (part, stream) in STREAMS.items():
        yield f"{shape} lines", "a.jsonl", lines(*stream(text)), part
        yield f"{shape} array", "a.json", json.dumps(stream(text), indent=1), part
        yield f"{shape} events", "a.txt", events(*stream(text)), part
        chunks = stream(text)
        bodies = {
            "list": chunks,
            "lines": lines(*chunks),
            "array": json.dumps(chunks, indent=1),
            "events": events(*chunks),
        }
        for form, body in bodies.items():
            for name, beside in HOLDERS_OF_BODIES.items():
                yield (
                    f"{shape} {form} in {name}",
                    "a.jsonl",
                    lines(beside | {name: body}),
                    "other" if name == "raw" else part,
                )
    for shape, (part, record) in RECORDS.items():
        yield shape, "a.jsonl", lines(record(text)), part
    finished = events(chunk({"content": FILLER}, finish_reason="stop")) + "data: [DONE]\n\n"
    yield "after a stream", "a.txt", finished + text, "answer"
    yield "the model's own JSON", "a.txt", lines({"response": FILLER, "question": text}), "other"
