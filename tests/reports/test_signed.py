import hashlib
import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support import DATA, KEY, MARKED, write_lines

VERIFY = ("verify", "report.json", "--public-key", "public.pem")


def write_keys(seed):
    key = Ed25519PrivateKey.from_private_bytes(bytes([seed]) * 32)
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    Path("private.pem").write_bytes(private)
    Path("public.pem").write_bytes(public)


@pytest.fixture
def report(run, tmp_path):
    write_keys(1)
    Path("a.txt").write_bytes(MARKED[0]["text"].encode("utf-8-sig"))
    write_lines(tmp_path / "b.jsonl", [{"text": MARKED[1]["text"]}])
    run("detect", "a.txt", "b.jsonl", "--key", KEY, "--sign", "private.pem", "-o", "report.json")
    return Path("report.json").read_text()


def changed(value):
    """Every copy of a JSON value that differs from it in one place."""
    if isinstance(value, dict):
        yield value | {"added": 1}
        for name, child in value.items():
            yield from (value | {name: other} for other in changed(child))
    elif isinstance(value, list):
        yield [*value, 1]
        for at, child in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in changed(child))
    else:
        yield value + "0" if isinstance(value, str) else (value or 0) + 1


def test_it_holds_digests_but_no_text_or_key(run, report):
    digests = [result["sha256"] for result in json.loads(report)["results"]]
    contents = (Path("a.txt").read_bytes(), MARKED[1]["text"].encode())
    assert digests == [hashlib.sha256(content).hexdigest() for content in contents]
    assert KEY not in report
    assert MARKED[0]["text"][:20] not in report
    Path("a.txt").rename("moved.txt")
    assert run(*VERIFY, "moved.txt", "b.jsonl").status == 0


def test_any_change_to_the_report_fails(run, report):
    forgeries = [json.dumps(forged) for forged in changed(json.loads(report))]
    forgeries.append(report.replace('"verdict":', '"verdict": "not_detected", "verdict":', 1))
    for forged in forgeries:
        Path("report.json").write_text(forged)
        assert run(*VERIFY).status == 1


def test_a_changed_or_swapped_file_and_another_signer_fail(run, report):
    for content in (Path("a.txt").read_bytes() + b" ", Path("b.jsonl").read_bytes()):
        Path("a.txt").write_bytes(content)
        assert run(*VERIFY, "a.txt").status == 1
    write_keys(2)
    assert run(*VERIFY).status == 1


def test_a_stored_report_still_verifies(run):
    write_keys(1)
    assert run("verify", DATA / "signed-1.json", "--public-key", "public.pem").status == 0
