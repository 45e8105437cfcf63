"""A reply saved as a list of its tokens or deltas is one text. Other lists are a text each."""

import json
import re

import numpy as np
import pytest

from tests.inputs.test_containers import read
from tests.support import MARKED

TEXT = MARKED[0]["text"]
CUTS = {
    "tokens": ["", *re.findall(r"\s*\w{1,6}|\s*\S|\s+", TEXT), ""],
    "spaces after": re.findall(r"\S+\s*|\s+", TEXT),
    "deltas": [TEXT[at : at + 16] for at in range(0, len(TEXT), 16)],
    "an SDK's nulls": [None, *re.findall(r"\s*\S+|\s+", TEXT), None],
    "a buffered start": [TEXT[:150], *re.findall(r"\s*\S+|\s+", TEXT[150:])],
}
PLACES = {
    "reply": lambda pieces: {"input": {"prompt": "Write."}, "output": pieces},
    "JSON in a cell": lambda pieces: {"output": json.dumps(pieces)},
    "Python in a cell": lambda pieces: {"text": repr(pieces)},
    "NumPy in a cell": lambda pieces: {"output": str(np.array(pieces, dtype=object))},
    "a tuple in a cell": lambda pieces: {"text": repr(tuple(pieces))},
    "NumPy's repr in a cell": lambda pieces: {"text": repr(np.array(pieces, dtype=object))},
    "NumPy's strings in a cell": lambda pieces: {
        "text": repr([np.str_(piece or "") for piece in pieces])
    },
    "a batch of one in a cell": lambda pieces: {"text": repr([pieces])},
    "pairs in a cell": lambda pieces: {"text": repr([(piece or "", -0.2) for piece in pieces])},
    "an unknown object in a cell": lambda pieces: {"text": json.dumps({"tokens": pieces})},
    "Python's objects in a cell": lambda pieces: {"text": repr([{"delta": p} for p in pieces])},
    "Python's chunks in a cell": lambda pieces: {"response": repr(chunks(pieces))},
    "a body's lines": lambda pieces: {
        "response": [f"data: {json.dumps(chunk)}" for chunk in chunks(pieces)]
    },
    "typed objects": lambda pieces: {"output": [{"type": "text", "delta": p} for p in pieces]},
    "typed objects as the response": lambda pieces: {
        "response": [{"type": "text", "text": piece} for piece in pieces]
    },
    "a call in a cell": lambda pieces: {"response": json.dumps({"output": pieces})},
    "objects": lambda pieces: {"output": [{"at": 0, "text": piece} for piece in pieces]},
    "events": lambda pieces: {
        "response": "".join(f"data: {json.dumps({'delta': piece})}\n\n" for piece in pieces)
    },
    "nested events after a ping": lambda pieces: {
        "response": ": ping\n\n"
        + "".join(f"data: {json.dumps({'delta': {'answer': piece}})}\n\n" for piece in pieces)
    },
    "nested objects in a cell": lambda pieces: {
        "text": json.dumps([{"block": {"delta": {"text": piece}}} for piece in pieces])
    },
    "unknown field": lambda pieces: {"text": "ok", "deltas": pieces},
    "tool call": lambda pieces: {
        "role": "assistant",
        "content": [{"type": "tool_use", "input": {"body": pieces}}],
    },
    "span": lambda pieces: {
        "attributes": {"llm.model_name": "a", "output.value": json.dumps(pieces)}
    },
}


def chunks(pieces):
    return [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]


def documents(record):
    return read("a.jsonl", json.dumps(record).encode())


@pytest.mark.parametrize("place", PLACES)
def test_pieces_give_the_whole_text(place):
    for pieces in CUTS.values():
        content = json.dumps(PLACES[place](pieces))
        assert TEXT in [
            document.text for document in read("a.jsonl", content, scan_other_text=True)
        ]


@pytest.mark.parametrize("place", [p for p in PLACES if "unknown" not in p and p != "tool call"])
def test_pieces_in_a_replys_field_are_its_answer(place):
    found = read("a.jsonl", json.dumps(PLACES[place](CUTS["tokens"])), needs_answers=True)
    assert [(document.part, document.text) for document in found] == [("answer", TEXT)]


def test_a_script_without_spaces_is_joined_with_a_note():
    pieces = ["今天", "的", "天气", "很好", "。"] * 20
    (document,) = documents({"output": pieces})
    assert document.text == "".join(pieces)
    assert "pieces of one text" in str(document.notes[0])


@pytest.mark.parametrize(
    "answers",
    [
        ["New York", "Paris", "São Paulo"] * 10,
        [" Yes", " No"],
        [f"{TEXT[:60]} "] * 4,
    ],
    ids=["labels", "a few words", "short completions"],
)
def test_separate_answers_stay_apart(answers):
    assert [(d.index, d.text) for d in documents({"output": answers})] == list(enumerate(answers))


def test_a_list_of_words_that_a_model_may_have_written_is_also_read_as_it_stands():
    written = json.dumps(["苹果", "香蕉", "葡萄"] * 20, ensure_ascii=False)
    assert written in [document.text for document in documents({"output": written})]


def test_prose_beside_the_deltas_is_not_dropped():
    deltas = [
        *({"text": piece} for piece in CUTS["tokens"]),
        {"text": "", "draft": MARKED[1]["text"]},
    ]
    (document,) = documents({"output": deltas})
    assert "output[].draft was not read" in str(document.notes[-1])


@pytest.mark.parametrize("answer", [["Yes", "."], CUTS["deltas"][:20]], ids=["short", "long"])
def test_reasonings_deltas_are_not_the_answers(answer):
    deltas = [{"type": "reasoning", "delta": piece} for piece in CUTS["tokens"]]
    deltas += [{"type": "text", "delta": piece} for piece in answer]
    found = [(document.part, document.text) for document in documents({"output": deltas})]
    assert found == [("reasoning", TEXT), ("answer", "".join(answer))]


def test_a_list_among_a_logs_other_lines_is_scanned():
    log = f"INFO {json.dumps({'response': 'ok'})}\nDEBUG tokens={CUTS['tokens']}\n"
    assert read("a.log", log, scan_other_text=True)[-1].text == TEXT


TWO_REPLIES = [re.findall(r"\s*\S+", row["text"])[:100] for row in MARKED[:2]]


def texts_in_turns(event, **options):
    turns = zip(*TWO_REPLIES, strict=True)
    events = [event(*each) for pieces in turns for each in zip("ab", pieces, strict=True)]
    log = "".join(json.dumps(each) + "\n" for each in events)
    return {document.text for document in read("a.jsonl", log.encode(), **options)}


def chunk(stream, piece):
    return {"id": stream, "choices": [{"delta": {"content": piece}}]}


@pytest.mark.parametrize(
    "event",
    [
        lambda stream, piece: {"log": json.dumps(chunk(stream, piece)) + "\n", "stream": "stdout"},
        lambda stream, piece: {"event": "chunk", "body": chunk(stream, piece)},
        lambda stream, piece: {"type": "text-delta", "id": stream, "delta": piece},
        lambda stream, piece: {"request_id": ord(stream), "piece": piece},
        lambda stream, piece: {"meta": {"session": stream}, "piece": piece},
        lambda stream, piece: {"session": stream, "model": "m", "response": piece, "done": False},
    ],
    ids=["Docker", "a logger's wrapper", "Vercel's AI SDK", "a number", "a session", "Ollama"],
)
def test_streams_that_take_turns_are_told_apart(event):
    assert set(map("".join, TWO_REPLIES)) <= texts_in_turns(event)


@pytest.mark.parametrize("streams", [8, 120])
def test_each_stream_of_a_busy_server_is_joined_whole_and_once(streams):
    replies = [re.findall(r"\s*\S+", f"{n}: {TEXT}")[:140] for n in range(streams)]
    events = [
        {"request_id": stream, "delta": piece}
        for pieces in zip(*replies, strict=True)
        for stream, piece in enumerate(pieces)
    ]
    found = read("a.jsonl", "".join(json.dumps(each) + "\n" for each in events))
    texts = [document.text for document in found]
    assert [texts.count("".join(reply)) for reply in replies] == [1] * streams


def test_pieces_that_only_an_unlikely_field_joins_are_no_answers():
    events = [{"level": number % 2, "note": f"step {number} is done. "} for number in range(40)]
    found = read("a.jsonl", "".join(json.dumps(each) + "\n" for each in events))
    assert [document.part for document in found] == ["answer", "other", "other"]


@pytest.mark.parametrize(
    "fields", [{"model": "m", "done": False}, {}], ids=["Ollama's chunks", "rows"]
)
def test_a_gate_tells_known_shapes_apart_by_a_field_of_any_name(fields):
    def event(stream, piece):
        return fields | {"socket": ord(stream), "response": piece}

    assert set(map("".join, TWO_REPLIES)) <= texts_in_turns(event, scan_other_text=True)
