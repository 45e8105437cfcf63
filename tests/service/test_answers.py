import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest

from tests.inputs.files import docx, paragraph, pdf, typeset, zipped
from tests.service.serving import WATERMARKS
from tests.support import COMPLETIONS, KEY, MARKED, UNMARKED, completions, write_lines
from wmk.core.notes import Note
from wmk.detector.result import Finding, Result, failure
from wmk.inputs.document import Document
from wmk.reports.wording.result_wording import one_in
from wmk.service.worker.redaction import banded, in_full, verdict_only

TEXT = MARKED[0]["text"]
BANDED_FIELDS = {
    *("source", "line", "id", "index", "row", "part", "labels"),
    *("verdict", "strength", "reason", "notes", "error"),
}


def rounded(record):
    """Compiled kernels may add in another order than NumPy."""
    return json.loads(json.dumps(record), parse_float=lambda digits: f"{float(digits):.8g}")


def test_texts_from_32_connections_get_the_results_of_detect(server, run):
    texts = [row["text"] for row in COMPLETIONS] + ["", "Too short.", TEXT.replace("a", "\u0430")]
    write_lines(Path("texts.jsonl"), [{"text": text} for text in texts])
    expected = run("detect", "texts.jsonl", *WATERMARKS, "--format", "jsonl").records
    assert {record["verdict"] for record in expected} == {
        "detected",
        "not_detected",
        "inconclusive",
    }
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(server.check, texts * 4))
    for answer, record in zip(answers, expected * 4, strict=True):
        place = {"source": "text", "line": None}
        assert rounded(answer.json()["results"]) == rounded([record | place])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("essay.txt", b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode()),
        ("page.html", f"<!DOCTYPE html><html><body><p>{TEXT}</p></body></html>".encode()),
        ("log.jsonl", "".join(json.dumps(row) + "\n" for row in COMPLETIONS).encode() + b"{oh\n"),
        ("essay.docx", docx(paragraph("A few words in a Word file."))),
        ("essay.pdf", pdf(typeset(["A few words in a PDF."]))),
        ("case.zip", zipped({"a.txt": TEXT, "b/c.md": UNMARKED[0]["text"]})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_upload_gets_the_results_of_detect_and_verifies(server, run, verify, name, data):
    Path(name).write_bytes(data)
    expected = run("detect", name, *WATERMARKS, "--format", "jsonl").records
    assert rounded(server.upload(name, data).json()["results"]) == rounded(expected)
    for client in ("trusted", "university"):
        signed = server.upload(name, data, client=client).json()["signed"]
        assert [r["verdict"] for r in signed["results"]] == [r["verdict"] for r in expected]
        Path("signed.json").write_text(json.dumps(signed))
        checked = verify("signed.json", name)
        assert (checked.status, "The <b>desk</b>" in checked.out) == (0, True)
    Path(name).write_bytes(data + b" ")
    assert verify("signed.json", name).status == 1


def test_a_signed_text_verifies_after_a_tool_that_writes_whole_numbers_short(server, verify):
    Path("essay.txt").write_bytes(b"Too short.")
    signed = json.dumps(server.check("Too short.").json()["signed"])
    shortened = json.loads(signed, parse_float=lambda n: json.loads(n.removesuffix(".0")))
    Path("signed.json").write_text(json.dumps(shortened))
    assert '"p_value": 1,' in Path("signed.json").read_text()
    assert verify("signed.json", "essay.txt").status == 0


def test_what_was_passed_over_is_named(server):
    data = zipped({"a.txt": UNMARKED[0]["text"], "photo.png": b"\x89PNG\r\n\x1a\n\0\0"})
    for client in ("trusted", "university"):
        (line,) = server.upload("case.zip", data, client=client).json()["passed_over"]
        assert "case.zip/photo.png" in line
    assert "passed_over" not in server.check(TEXT).json()


def test_detect_answers_as_vllm_does(server):
    text = completions("gumbel")[0]["text"]
    (result,) = server.check(text).json()["results"]
    assert server.check(text, "/detect").json() == {
        "score": result["score"]["value"],
        "p_value": result["p_value"],
        "num_scored_tokens": result["scored_tokens"],
        "is_watermarked": True,
    }
    nothing = {"score": 0, "p_value": 1, "num_scored_tokens": 0, "is_watermarked": False}
    assert server.check("", "/detect").json() == nothing


def test_a_client_without_scores_gets_only_the_verdict_and_a_band(server):
    answer = server.check(TEXT.replace("a", "\u0430"), client="university")
    (result,), signed = answer.json()["results"], answer.json()["signed"]
    assert (result.keys(), result["notes"]) == (BANDED_FIELDS, [])
    assert (result["verdict"], result["strength"]) == ("detected", "very strong")
    assert signed.keys() == {"results", "passed_over", "provenance", "signature"}
    assert signed["results"][0].keys() == BANDED_FIELDS | {"sha256"}
    assert signed["provenance"].keys() == {"format", "wmk_version", "time", "operator", "files"}
    assert server.check(TEXT, "/detect", client="university").status_code == 403


@pytest.mark.parametrize("route", ["/v1/check", "/v1/statement"])
def test_without_scores_texts_of_one_band_get_one_answer(server, route):
    """Whatever their scores, their watermark or their passages."""

    def answer(text):
        words = " ".join(text.split(" ") + ["so"] * (400 - len(text.split())))
        given = server.check(words, route, client="university").text
        unsealed = re.sub(r"<!-- wmk-signed.*", "", given)
        return re.sub(r"[0-9a-f]{64,}|[0-9-]{10}(T| at )[0-9:]+", "", unsealed)

    marked = [TEXT, completions("gumbel")[0]["text"], f"{UNMARKED[0]['text']} {TEXT}"]
    (found,) = {answer(text) for text in marked}
    (missed,) = {answer(row["text"]) for row in UNMARKED[:3]}
    assert "very strong" in found and "strong" not in missed
    assert not re.search("synthid|gumbel|SmolLM", found + missed)


@pytest.mark.parametrize("reason", ["too_predictable", "nothing_to_score"])
def test_without_scores_a_doubt_keeps_its_reason_and_not_its_note(reason):
    result = Result(verdict="inconclusive", reason=reason, log10_p=-2.0, notes=("Of 'prod'.",))
    finding = Finding(Document("A text."), result, notes=(Note(reason, "Of 'prod'."),))
    told = banded(verdict_only(finding.document, finding).result)
    assert (told.verdict, told.reason, told.strength, told.notes) == (
        "inconclusive",
        reason,
        None,
        (),
    )


def test_without_scores_an_error_does_not_confirm_a_guess_at_the_key(server):
    record = json.dumps({KEY: 1})
    assert KEY not in server.upload("a.jsonl", record).text
    assert KEY in server.upload("a.jsonl", record, client="university").text


@pytest.mark.parametrize("filler", [0, 1, 6])
def test_a_check_and_a_statement_make_the_same_decision(server, filler):
    text = "\n\n".join([*(row["text"] for row in UNMARKED[:filler]), TEXT[:500]])
    (result,) = server.check(text).json()["results"]
    page = server.check(text, "/v1/statement").text
    assert ("carries a watermark" in page) == ("<blockquote" in page) == bool(result["watermark"])
    if result["watermark"] and result["log10_p"] > -15:
        assert one_in(result["log10_p"]) in page


@pytest.mark.parametrize("route", ["/v1/check", "/v1/statement"])
def test_without_scores_a_batch_is_warned_of_the_wording_that_it_shares(server, route):
    members = {
        f"{n}.txt": f"{TEXT[:300]} {row['text'][:300]}" for n, row in enumerate(UNMARKED * 2)
    }
    answer = server.upload("class.zip", zipped(members), route, client="university")
    assert "share much wording" in answer.text


def test_the_statement_locates_passages_and_verifies(server, verify):
    Path("essay.txt").write_text(f"{UNMARKED[0]['text']}\n\n{TEXT}")
    page = server.upload("essay.txt", Path("essay.txt").read_bytes(), "/v1/statement")
    assert "Part of this text carries a watermark" in page.text and "synthid" in page.text
    Path("statement.html").write_bytes(page.content)
    assert verify("statement.html", "essay.txt").status == 0


@pytest.mark.parametrize(
    ("sent", "shown"), [("../../a.txt", "a.txt"), ("-", "upload"), ("\u202ea.txt", "\\u202ea.txt")]
)
def test_a_files_name_is_only_text(server, sent, shown):
    assert server.upload(sent, TEXT).json()["results"][0]["source"] == shown


FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\nSome words'


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"content": b'{"text": "secret'}, 400, "not valid JSON"),
        ({"content": b'{"text": "secret \xff"}'}, 400, "not valid JSON"),
        ({"content": b'{"text": "secret \\ud800"}'}, 400, "not valid JSON"),
        ({"content": b'{"a":' + b"[" * 50_000}, 400, "not valid JSON"),
        ({"json": {"text": ["secret"]}}, 422, "no string called text"),
        ({"data": {"text": "secret"}}, 415, "neither JSON nor a form"),
        ({"content": b"x", "headers": {"Content-Encoding": "gzip"}}, 415, "encoded"),
        ({"content": PART, "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ({"content": PART, "headers": FORM}, 400, "cut short"),
        ({"content": b"secret", "headers": FORM}, 400, "malformed"),
        ({"files": [("file", ("a", "x")), ("file", ("b", "y"))]}, 422, "2 files"),
        ({"files": {"file": ("a.txt", "x")}, "data": {"text": "secret"}}, 422, "both"),
        ({"files": {"file": ("a.txt", b"")}}, 422, "empty"),
        ({"files": {"file": ("a.txt", b"secret caf\xe9 noir")}}, 422, "save it as UTF-8"),
        ({"files": {"file": ("a.jsonl", b'{"essay": 1}')}}, 422, "a field called text"),
        ({"files": {"file": ("a.pdf", b"%PDF-1.7 secret")}}, 422, "damaged"),
        ({"files": {"file": ("a.zip", zipped({"a.bin": b"\0\1"}))}}, 422, "no text to check"),
        ({"files": {"file": ("a.jsonl", b'{"text": "a"}\n' * 10_001)}}, 413, "10,000 documents"),
    ],
)
def test_bad_input_is_a_4xx_that_names_the_cause_and_no_flag(server, request_, status, cause):
    answer = server.post(**request_)
    detail = answer.json()["detail"]
    assert (answer.status_code, cause in detail) == (status, True), detail
    assert "--" not in detail and "secret" not in detail + server.log


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (Note("odd", "it is odd", "try --other"), "it is odd"),
        (Note("odd", "it is odd", "try --other", "it is odd; remove it"), "it is odd; remove it"),
        (Note("empty", "a --b.txt is empty; check it"), "a --b.txt is empty; check it"),
    ],
)
def test_a_client_is_not_told_the_command_lines_remedy(error, told):
    assert in_full(failure(Document(), error)).result.error == told


def test_openapi_describes_the_answers(server):
    described = server.get("/openapi.json").json()
    for route, client in [
        ("/v1/check", "trusted"),
        ("/v1/check", "university"),
        ("/detect", "trusted"),
    ]:
        content = described["paths"][route]["post"]["responses"]["200"]["content"]
        schema = content["application/json"]["schema"] | {"components": described["components"]}
        jsonschema.validate(server.check(TEXT, route, client=client).json(), schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"results": [1]}, schema)
    assert server.get("/docs").status_code == 404


def test_a_client_without_scores_is_told_when_ids_are_not_the_texts(server):
    record = json.dumps({"text": UNMARKED[0]["text"], "token_ids": MARKED[0]["token_ids"]})
    answer = server.upload("a.jsonl", record.encode(), client="university").json()
    (note,) = answer["results"][0]["notes"]
    assert (answer["results"][0]["verdict"], "two forms that differ" in note) == ("detected", True)
