import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle

import pytest

from tests.support import CONFIG, KEY, MARKED, UNMARKED, completions
from wmk.remote import client

TOKEN = "sk-a-secret-token"


class Server(HTTPServer):
    """Answers with saved completions. `marks` and `instead` take a request's body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests, self.models = f"http://127.0.0.1:{self.server_port}", [], ["m"]
        self.marks = lambda body, index: True
        self.instead, self.retry_after = lambda body: None, None
        self.texts = {True: cycle(MARKED), False: cycle(UNMARKED)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers["Authorization"], body))
        if instead := server.instead(body):
            return self.answer(*instead)
        indices = range(body.get("n", 1))
        texts = [next(server.texts[server.marks(body, index)])["text"] for index in indices]
        texts = [f"{text} {len(server.requests)}" for text in texts]  # the rows are few
        if body.get("stream"):
            return self.answer(200, stream(texts[0]) + "data: [DONE]\r\n\r\n")
        choices = [{"text": t} if "prompt" in body else {"message": {"content": t}} for t in texts]
        return self.answer(200, {"choices": choices})

    def answer(self, status, content):
        self.send_response(status)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

    def log_message(self, *_):
        pass


def stream(text):
    pieces = [text[start : start + 7] for start in range(0, len(text), 7)]
    events = [{"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces]
    return ": ping\r\n\r\n" + "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events)


def reply(text):
    return 200, {"choices": [{"message": {"content": text}}]}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    monkeypatch.setattr(client.time, "sleep", (asked := []).append)
    return asked


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("WMK_KEY", KEY)
    with Server() as started:
        threading.Thread(target=started.serve_forever, args=[0.01], daemon=True).start()
        yield started
        started.shutdown()


@pytest.fixture
def probe(run, server):
    def outcomes(*flags):
        """The status, and each way that was not marked."""
        ran = run("probe", server.url, "--format=json", *flags)
        ways = json.loads(ran.out)["ways"]
        return ran.status, {w["way"]: w["outcome"] for w in ways if w["outcome"] != "marked"}

    return outcomes


def test_a_server_that_marks_passes_on_the_stated_requests(run, server):
    ran = run("probe", server.url, "--strict")
    assert (ran.status, "Passed" in ran.out, "identical" in ran.out) == (0, True, False)
    prompts = {body["messages"][0]["content"] for _, _, body in server.requests}
    assert len(prompts) == len(server.requests) == 23
    assert "Sending 23 requests" in ran.err
    assert ("Sending 15 requests" in run("probe", server.url).err, len(server.requests)) == (
        True,
        38,
    )
    assert "temperature" not in server.requests[0][2]


def test_a_server_that_does_not_mark_fails_and_says_what_was_tried(run, server):
    server.marks = lambda body, index: False
    ran = run("probe", server.url)
    assert (ran.status, ran.out.count("no mark found"), "Tried: synthid" in ran.out) == (1, 7, True)


def test_ways_round_the_mark_fail_only_a_strict_probe(probe, server):
    server.marks = lambda body, index: body.get("temperature") != 0 and "watermarking" not in body
    gaps = {"temperature 0": "not_marked", "vLLM opt-out": "not_marked"}
    assert (probe(), probe("--strict")) == ((0, gaps), (1, gaps))


def test_a_refused_way_is_no_failure(probe, server):
    server.instead = lambda body: {"watermark", "n"} & set(body) and (400, {"message": "no"})
    refused = "several choices", "SGLang opt-out", "SGLang own key", "SGLang own window"
    assert probe("--strict") == (0, dict.fromkeys(refused, "refused"))


@pytest.mark.parametrize(
    ("way", "field"),
    [
        ("top_k 1", '"top_k": 1'),
        ("vLLM beam search", '"use_beam_search": true'),
        ("SGLang own key", '"key": "0x'),
        ("SGLang own window", '"context_window": 1'),
    ],
)
def test_a_strict_probe_tries_what_enforcing_does_not_stop(probe, server, way, field):
    server.marks = lambda body, index: field not in json.dumps(body)
    assert probe("--strict") == (1, {way: "not_marked"})


@pytest.mark.parametrize(("retry_after", "expected"), [(None, [1, 2, 4]), ("7", [7, 7, 7])])
def test_a_busy_server_is_waited_for(probe, server, waits, retry_after, expected):
    server.retry_after = retry_after
    server.instead = lambda body: len(server.requests) <= 3 and (429, "")
    assert (probe(), waits) == ((0, {}), expected)


def test_a_server_that_asks_for_a_long_wait_is_left_alone(probe, server):
    server.retry_after = "3600"
    server.instead = lambda body: len(server.requests) > 3 and (429, "")
    assert (probe()[0], len(server.requests)) == (2, 4)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_this_machine_is_not_asked_through_a_proxy(run, server, monkeypatch, host):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url)  # a proxy is sent the whole URL as its path
    assert run("probe", server.url.replace("127.0.0.1", host)).status == 0
    assert {path for path, _, _ in server.requests} == {"/v1/chat/completions"}


def test_content_may_be_a_list_of_parts(probe, server):
    def parts(body):
        text = f"{next(server.texts[True])['text']} {len(server.requests)}"
        return reply([{"type": "text", "text": text[:40]}, {"type": "text", "text": text[40:]}])

    server.instead = parts
    assert probe() == (0, {})


def test_a_server_may_want_max_completion_tokens(probe, server):
    server.instead = lambda body: "max_tokens" in body and (400, {"message": "Unsupported"})
    assert probe() == (0, {})
    assert [body.get("max_completion_tokens") for _, _, body in server.requests] == [None] + [
        150
    ] * 15


@pytest.mark.parametrize(
    ("scheme", "cause"), [("gumbel", "scheme is the"), ("synthid", "may not be")]
)
def test_identical_choices_are_blamed_on_a_scheme_that_forces_them(run, server, scheme, cause):
    texts = cycle(completions(scheme))
    server.instead = lambda body: (
        200,
        {"choices": [{"text": next(texts)["text"]}] * body.get("n", 1)},
    )
    ran = run("probe", server.url, "--config", CONFIG, "--watermark", scheme)
    assert (ran.status, cause in " ".join(ran.out.split())) == (0, True)


def test_one_replica_of_two_that_does_not_mark_fails(probe, server):
    server.marks = lambda body, index: len(server.requests) % 2 == 1
    server.instead = lambda body: "n" in body and (400, {"message": "no"})
    status, outcomes = probe()
    assert (status, outcomes["plain"]) == (1, "partly_marked")


def test_a_budget_that_runs_out_is_no_refusal_of_a_way(probe, server):
    server.instead = lambda body: len(server.requests) > 3 and (400, {"message": "Over budget"})
    status, outcomes = probe()
    assert (status, set(outcomes.values())) == (2, {"inconclusive"})


def test_an_unmarked_stream_or_second_choice_fails(probe, server):
    server.marks = lambda body, index: not body.get("stream")
    assert probe() == (1, {"stream": "not_marked"})
    server.marks = lambda body, index: index == 0
    assert probe() == (1, {"several choices": "partly_marked"})


def test_one_weak_reply_does_not_fail_a_server(probe, server):
    server.marks = lambda body, index: len(server.requests) != 4
    assert probe() == (0, {})


@pytest.mark.parametrize(
    "answer",
    [
        (500, "Internal Server Error"),
        (429, {"error": {"message": "slow down"}}),
        (200, stream(UNMARKED[0]["text"])),
        (200, 'data: {"error": {"message": "out of memory"}}\n\ndata: [DONE]\n\n'),
        (200, "<html>"),
        reply("Too short to judge."),
        reply(None),
    ],
    ids=["broken", "busy", "cut", "error event", "page", "short", "only reasoning"],
)
def test_a_failure_never_reads_as_no_mark(probe, server, answer):
    server.instead = lambda body: body.get("stream") and answer
    assert probe() == (2, {"stream": "inconclusive"})


def test_identical_replies_are_named_and_count_once(run, server):
    server.instead = lambda body: reply(UNMARKED[0]["text"])
    ran = run("probe", server.url)
    assert (ran.status, "identical replies" in ran.out, "only one" in ran.out) == (2, True, True)


def test_the_token_is_sent_and_no_secret_is_shown(run, server, monkeypatch):
    monkeypatch.setenv("MINE", f"{TOKEN}\n")
    server.instead = lambda body: (401, {"error": {"message": f"\x1b[2J{TOKEN} {KEY} sig=abc"}})
    ran = run("probe", f"{server.url}?sig=abc", "--token-env", "MINE")
    assert [request[:2] for request in server.requests] == [
        ("/v1/chat/completions?sig=abc", f"Bearer {TOKEN}")
    ]
    assert (ran.status, ran.out, "--token-env" in ran.err) == (2, "", True)
    assert not any(secret in ran.err for secret in (TOKEN, KEY, "abc", "\x1b"))


def test_a_redirect_is_not_followed(run, server):
    server.instead = lambda body: (302, "")
    ran = run("probe", server.url)
    assert (ran.status, "no redirect" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ("/", "/v1/chat/completions"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/v1/completions", "/v1/completions"),
    ],
)
def test_the_url_may_be_the_root_the_base_or_the_route(run, server, given, asked):
    assert run("probe", server.url + given).status == 0
    assert {path for path, _, _ in server.requests} == {asked}


def test_among_several_models_only_the_tokenizers_is_assumed(run, server):
    server.models = ["a", "b"]
    assert ("--model" in run("probe", server.url).err, server.requests) == (True, [])
    server.models.append("smollm2-135m-instruct")
    assert run("probe", server.url).status == 0
    assert server.requests[0][2]["model"] == "smollm2-135m-instruct"


@pytest.mark.parametrize(("listens", "named"), [(False, "connection failed"), (True, "within")])
def test_a_server_that_is_down_or_silent_cannot_be_judged(run, listens, named):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        url = f"http://127.0.0.1:{own.getsockname()[1]}"
        ran = run("probe", url, "--key", KEY, "--timeout=0.05")
    assert (ran.status, ran.out, named in ran.err) == (2, "", True)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("{address}", "URL is not valid"),
        ("ftp://{address}", "URL is not valid"),
        ("http://me:hunter2@{address}", "user or password"),
        ("http://{address} --token-env WMK_UNSET", "not set"),
        ("http://{address} --timeout nan", "--timeout"),
        ("http://{address} --tokenizer .", "tokenizer.json"),
    ],
)
def test_bad_input_costs_no_request(run, server, arguments, named):
    ran = run("probe", *arguments.format(address=server.url.removeprefix("http://")).split())
    assert (ran.status, named in ran.err, server.requests) == (2, True, [])
    assert "hunter2" not in ran.err


def test_marked_reasoning_does_not_stand_in_for_the_answer(probe, server):
    def thought(body):
        marked, plain = (next(server.texts[kind])["text"] for kind in (True, False))
        return reply(f"<think>{marked}</think>{plain} {len(server.requests)}")

    server.instead = lambda body: body.get("stream") and thought(body)
    assert probe() == (1, {"stream": "not_marked"})
