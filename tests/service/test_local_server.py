"""A server with no clients and tight limits. The last test stops it."""

import gzip
import http.client
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.service.serving import ROOT, Server, wait_until
from tests.support import KEY, MARKED
from wmk.cli.commands.detect import detect
from wmk.cli.commands.serve import serve
from wmk.cli.flags.declaring import MARK, SCORING, flat_parameters

TEXT = MARKED[0]["text"]
TEMPLATE = MARKED[1]["text"]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    (folder / "template.txt").write_text(TEMPLATE)
    started = Server(folder, "--key", KEY, "--background", "template.txt", "--max-memory", "100")
    try:
        yield started.wait()
    finally:
        started.stop()


def test_it_gives_scores_and_does_not_sign(local):
    answer = local.check(TEXT).json()
    assert answer.keys() == {"results", "conclusions", "warnings"}
    assert answer["results"][0]["p_value"] < 1e-9
    assert local.get("/v1/public-key").status_code == 404
    assert 'id="token"' not in local.get("/").text


def test_the_background_is_not_scored(local):
    (result,) = local.check(TEMPLATE).json()["results"]
    assert (result["verdict"], result["background_tokens"] > 100) == ("inconclusive", True)


def test_it_takes_the_watermark_and_scoring_flags_of_detect():
    def flags(command):
        return {
            parameter.name
            for parameter in flat_parameters(command)
            if parameter.annotation.__metadata__[0].rich_help_panel in (MARK, SCORING)
        }

    for_whole_scans, named_by_a_request = {"pool", "jobs", "ray"}, {"tenant", "tenant_field"}
    assert flags(detect) - flags(serve) == for_whole_scans | named_by_a_request


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example"},
        {"Host": "["},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
)
def test_it_refuses_other_sites(local, headers):
    assert local.check(TEXT, headers=headers).status_code == 403
    assert local.get("/", headers=headers).status_code == 403


def test_it_serves_its_own_page(local):
    for host in (f"localhost:{local.port}", f"[::1]:{local.port}"):
        own = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert local.check(TEXT, headers=own).status_code == 200


def test_a_file_that_needs_too_much_memory_ends_only_its_own_request(local):
    before = local.workers()
    answer = local.upload("big.txt.gz", gzip.compress(b"word " * 12_000_000, 1))
    assert (answer.status_code, "100 MB of memory" in answer.text) == (422, True)
    assert local.upload("a.txt", TEXT).json()["results"][0]["verdict"] == "detected"
    wait_until(lambda: len(set(local.workers()) - set(before)) == 1)
    assert local.logged()[-2]["fault"] == "out of memory"


def test_texts_do_not_wait_for_files(local):
    file_workers = local.workers()[1:]
    with ThreadPoolExecutor() as pool:
        for worker in file_workers:
            worker.suspend()
        try:
            upload = pool.submit(local.upload, "a.txt", TEXT)
            assert all(local.check(TEXT).status_code == 200 for _ in range(20))
            assert not upload.done()
        finally:
            for worker in file_workers:
                worker.resume()
        assert upload.result().status_code == 200


def test_sigterm_lets_a_request_finish(local):
    workers, body = local.workers(), json.dumps({"text": TEXT}).encode()
    connection = http.client.HTTPConnection("127.0.0.1", local.port, timeout=60)
    connection.request("POST", "/v1/check", body[:9], {"Content-Length": len(body)})
    local.get("/healthz")  # by its answer, the server has seen the request above
    for process in (local.process, workers[0]):  # a service manager signals them all
        process.terminate()

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", local.port))

    wait_until(is_closed)
    connection.send(body[9:])
    assert json.load(connection.getresponse())["results"][0]["verdict"] == "detected"
    assert local.process.wait(60) == 0
    assert not any(worker.is_running() for worker in workers)
    assert "Traceback" not in local.log


def test_a_wrong_tokenizer_fails_before_it_listens(monkeypatch):
    Path("tokenizer.json").write_text("{}")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    flags = ["--key", "7", "--scheme", "gumbel", "--tokenizer", "tokenizer.json", "--port", "0"]
    ran = subprocess.run(
        [sys.executable, "-m", "wmk", "serve", *flags], capture_output=True, text=True, timeout=120
    )
    (message,) = ran.stderr.splitlines()
    assert (ran.returncode, "is not a tokenizer" in message) == (2, True)
