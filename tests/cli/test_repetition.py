import json
from pathlib import Path

import pytest

from tests.support import KEY, write_lines

LOOP = "I am stuck in a loop. " * 12


@pytest.mark.parametrize(("earlier", "answer", "status"), [("Yes.", LOOP, 1), (LOOP, "No.", 0)])
def test_repetition_and_detect_agree(run, earlier, answer, status):
    turns = [("user", "Well?"), ("assistant", earlier), ("user", "And?")]
    call = {
        "messages": [{"role": role, "content": content} for role, content in turns],
        "response": {"choices": [{"message": {"content": answer}}]},
    }
    write_lines(Path("a.jsonl"), [call])
    flags = ("a.jsonl", "--fail-on-repetition", "--format=jsonl")
    alone, detected = run("repetition", *flags), run("detect", *flags, "--key", KEY)
    assert alone.status == detected.status == status
    assert len(alone.records) == 2
    for own, whole in zip(alone.records, detected.records, strict=True):
        assert own == {name: whole[name] for name in own}


def test_errors_are_counted_and_an_empty_folder_is_one(run):
    Path("a.jsonl").write_text(json.dumps({"text": LOOP}) + "\n{oops\n")
    ran = run("repetition", "a.jsonl", "--format=json")
    assert json.loads(ran.out)["summary"] == {"documents": 2, "repetition": 1, "error": 1}
    assert (ran.status, "a.jsonl:2" in ran.err) == (2, True)
    assert "Repetition in 1 of 1 document." in run("repetition", "a.jsonl").out
    Path("empty").mkdir()
    ran = run("repetition", "empty")
    assert (ran.status, "found no document" in ran.err) == (2, True)
