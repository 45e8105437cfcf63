"""`--ask`, against a stand-in. tests/service/test_asked.py asks a real server."""

import json
import socket
import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import write_lines
from wmk.remote import client

TEXT = 'Un "café", s\'il vous plaît.'
MISS = {"score": 0.5, "p_value": 0.4, "num_scored_tokens": 90, "is_watermarked": False}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((self.path, self.headers, body))
        status, answer, headers = server.replies[min(len(server.requests), len(server.replies)) - 1]
        encoded = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_):
        pass


@pytest.fixture
def other(monkeypatch):
    for name in ("WMK_TOKEN", "VLLM_API_KEY", "MISTRAL_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    Path("a.txt").write_text(TEXT)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def ask(run, other):
    def asked(api, *replies, path="a.txt"):
        other.replies = replies
        ran = run("inspect", path, "--ask", f"{api}={other.url}", "--format", "jsonl")
        return ran, ran.records[0]["detectors"][0]

    return asked


def test_mistral_is_sent_what_its_own_package_sends(ask, other, monkeypatch):
    from mistralai.client import Mistral

    monkeypatch.setenv("MISTRAL_API_KEY", "secret")
    ran, answer = ask("mistral", (200, {"watermarked": "true"}, {}))
    with Mistral(api_key="secret", server_url=other.url) as theirs:
        assert theirs.watermarking.detect(text=TEXT).watermarked == "true"
    names = ("Authorization", "Content-Type", "Accept")
    ours, its = ((path, [*map(sent.get, names)], body) for path, sent, body in other.requests)
    assert ours == its
    assert (ran.status, answer["verdict"]) == (0, "detected")
    assert (ran.records[0]["verdict"], ran.records[0]["p_value"]) == ("inconclusive", None)


@pytest.mark.parametrize(
    ("api", "body", "verdict"),
    [
        ("mistral", {"watermarked": "false", "metadata_valid": None}, "not_detected"),
        ("mistral", {"watermarked": None, "watermarked_reason": "Too short"}, "inconclusive"),
        ("mistral", {"watermarked": "maybe"}, "error"),
        ("mistral", {}, "error"),
        ("vllm", MISS, "not_detected"),
        ("vllm", MISS | {"num_scored_tokens": 0}, "inconclusive"),
        ("vllm", MISS | {"is_watermarked": "false"}, "error"),
        ("vllm", MISS | {"p_value": 7}, "error"),
        ("vllm", b"<html>Sign in</html>", "error"),
        ("wmk", {"results": []}, "error"),
        ("wmk", {"results": [{"verdict": "error"}]}, "error"),
    ],
)
def test_answers(ask, api, body, verdict):
    ran, answer = ask(api, (200, body, {}))
    assert (answer["verdict"], ran.status) == (verdict, 2 if verdict == "error" else 0)


def test_a_refusal_is_an_error_that_does_not_show_the_token(ask, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "hunter2")
    ran, answer = ask("vllm", (401, {"detail": "hunter2 is not known"}, {}))
    assert (ran.status, answer["verdict"], "VLLM_API_KEY" in ran.err) == (2, "error", True)
    assert "hunter2" not in ran.out + ran.err


@pytest.mark.parametrize("form", ["text", "statement"])
def test_a_failed_request_is_in_the_heading(run, other, form):
    other.replies = [(401, {}, {})]
    ran = run("inspect", "a.txt", "--ask", f"vllm={other.url}/detect", "--format", form)
    assert "no key to try; asking another detector failed" in ran.out


def test_a_redirect_is_not_followed(ask, other):
    _, answer = ask("vllm", (307, b"", {"Location": f"{other.url}/other"}), (200, MISS, {}))
    assert (answer["verdict"], len(other.requests)) == ("error", 1)


def test_a_busy_detector_is_waited_for_as_long_as_it_asks(ask, monkeypatch):
    waits = []
    monkeypatch.setattr(client.time, "sleep", waits.append)
    monkeypatch.setattr(client.time, "time", lambda: 1e9)
    busy = (429, {}, {"Retry-After": "7"}), (503, {}, {"Retry-After": formatdate(1e9 + 30)})
    _, answer = ask("vllm", (429, {}, {}), *busy, (200, MISS, {}))
    assert (waits, answer["verdict"]) == ([1, 7, 30], "not_detected")


@pytest.mark.parametrize(
    ("reply", "requests"), [((429, {}, {"Retry-After": "3600"}), 1), ((500, {}, {}), 3)]
)
def test_a_detector_that_keeps_failing_is_left_alone(ask, other, reply, requests):
    ran, _ = ask("vllm", reply, path=write_lines(Path("a.jsonl"), [{"text": TEXT}] * 5))
    assert [record["detectors"][0]["verdict"] for record in ran.records] == ["error"] * 5
    assert len(other.requests) == requests


def test_silence_and_a_closed_port_are_errors(run, other):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        command = ("inspect", "a.txt", "--ask", f"wmk=http://127.0.0.1:{port.getsockname()[1]}")
        closed = run(*command)
        port.listen()
        silent = run(*command, "--ask-timeout", "0.05")
    assert (closed.status, "could not be reached" in closed.err) == (2, True)
    assert (silent.status, "did not answer within" in silent.err) == (2, True)


def test_each_server_gets_only_its_own_token(run, other, monkeypatch):
    other.replies = [(200, MISS, {})]
    second = other.url.replace("127.0.0.1", "localhost")
    both = ("inspect", "a.txt", "--ask", f"vllm={other.url}/detect", "--ask", f"vllm={second}/")
    monkeypatch.setenv("VLLM_API_KEY", "first")
    assert (run(*both).status, other.requests) == (2, [])
    monkeypatch.setenv("WMK_ASK_TOKEN_2", "second")
    assert run(*both).status == 0
    sent = [(path, headers["Authorization"]) for path, headers, _ in other.requests]
    assert sent == [("/detect", "Bearer first"), ("/detect", "Bearer second")]


@pytest.mark.parametrize("form", ["{}", "other=http://{}", "wmk={}", "wmk=http://me:hunter2@{}"])
def test_a_bad_address_is_refused(run, other, form):
    ran = run("inspect", "a.txt", "--ask", form.format(other.url.removeprefix("http://")))
    assert (ran.status, "hunter2" in ran.err, other.requests) == (2, False, [])
