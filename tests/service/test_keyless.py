"""Labels, the clients that send their own settings, and `wmk inspect --ask`, on a real server."""

from pathlib import Path

import pytest

from tests.support import DATA, KEY, MARKED, MODEL, UNMARKED, write_lines


@pytest.mark.parametrize("client", ["trusted", "university"])
def test_every_client_is_told_of_labels(server, client):
    data = (DATA / "labels" / "c2pa-valid.txt").read_bytes()
    answer = server.upload("a.txt", data, client=client).json()
    (result,) = answer["results"]
    assert (result["verdict"], result["labels"][0]["status"]) == ("not_detected", "valid")
    page = server.upload("a.txt", data, "/v1/statement", client=client).text
    assert "; a content credential (C2PA) with a valid signature was found</h2>" in page
    assert "no trust list vouches" in page


def test_detect_says_that_sent_keys_were_not_used(server):
    def answer(**fields):
        return server.post("/detect", json={"text": MARKED[0]["text"], **fields})

    plain, right, wrong = answer().json(), answer(keys=[int(KEY)]).json(), answer(keys=[1]).json()
    assert right == wrong == plain | {"notes": right["notes"]}
    assert ("notes" in plain, "were not used" in right["notes"][0]) == (False, True)
    assert answer(tokenizer=MODEL).json() == answer(tokenizer=None).json() == plain
    assert answer(tokenizer="gpt2").status_code == 422


@pytest.mark.parametrize(
    ("api", "variable", "client"),
    [
        ("wmk", "WMK_TOKEN", "trusted"),
        ("wmk", "WMK_TOKEN", "university"),
        ("vllm", "VLLM_API_KEY", "trusted"),
    ],
)
def test_inspect_can_ask_it(server, run, monkeypatch, api, variable, client):
    texts = [MARKED[0]["text"], UNMARKED[0]["text"], "Too short."]
    path = write_lines(Path("texts.jsonl"), [{"text": text} for text in texts])

    def verdicts(token):
        monkeypatch.setenv(variable, token)
        ran = run("inspect", path, "--ask", f"{api}={server.url}", "--format", "jsonl")
        assert {record["verdict"] for record in ran.records} == {"inconclusive"}
        return ran.status, [record["detectors"][0]["verdict"] for record in ran.records]

    assert verdicts(server.tokens[client]) == (0, ["detected", "not_detected", "inconclusive"])
    assert verdicts("wrong") == (2, ["error"] * 3)
