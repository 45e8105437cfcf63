"""wmk in the places where it is put: pipes, signals, read-only installs and a flaky hub."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import GPT2, KEY, MARKED
from wmk.text.tokenizer import load_tokenizer

DETECT = [sys.executable, "-m", "wmk", "detect", "--key", KEY]
LINE = json.dumps({"token_ids": MARKED[0]["token_ids"]}) + "\n"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
PATIENCE = 60  # seconds; it guards against a hang, and times nothing


@pytest.mark.parametrize(("form", "lines"), [("jsonl", 1), ("text", 2)])
def test_a_result_comes_out_while_the_pipe_stays_open(form, lines):
    with subprocess.Popen([*DETECT, "-", "--format", form], **PIPES) as process:
        for _ in range(2):
            process.stdin.write(LINE)
            process.stdin.flush()
            assert select.select([process.stdout], [], [], PATIENCE)[0]
            assert "detected" in [process.stdout.readline() for _ in range(lines)][-1]
            lines = 1
        process.stdin.close()
        assert process.wait() == 0


def test_sigterm_leaves_no_partial_file():
    with subprocess.Popen([*DETECT, "-", "-o", "report"], **PIPES) as process:
        deadline = time.monotonic() + PATIENCE
        while not os.listdir() and time.monotonic() < deadline:
            time.sleep(0.02)
        assert os.listdir()
        time.sleep(0.1)
        process.terminate()
        assert (process.wait(), os.listdir()) == (-signal.SIGTERM, [])


@pytest.mark.parametrize(("flags", "status"), [([], 2), (["-o", "report"], 0)])
def test_a_closed_stdout_fails_unless_it_is_not_needed(flags, status):
    Path("a.jsonl").write_text(LINE)
    ran = subprocess.run(
        ["sh", "-c", '"$@" >&-', "sh", *DETECT, "a.jsonl", *flags], capture_output=True, text=True
    )
    assert (ran.returncode, "stdout is closed" in ran.stderr) == (status, status == 2)


def test_kernels_run_with_a_damaged_cache_and_with_nowhere_to_keep_one():
    Path("double.py").write_text(
        "from wmk.core.kernel import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    )

    def doubled(**variables):
        environment = {name: v for name, v in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        code = "import double; print(double.double(21))"
        return subprocess.check_output([sys.executable, "-Bc", code], env=environment | variables)

    assert doubled() == b"42\n"
    cached = list(Path("__pycache__").glob("*.nb?"))
    (code,) = (path for path in cached if path.suffix == ".nbc")
    # Zeros in the machine code itself still unpickle, and would crash the process.
    whole = code.read_bytes()
    start = whole.index(b"double") + 300
    code.write_bytes(whole[:start] + bytes(512) + whole[start + 512 :])
    assert doubled() == b"42\n"
    for path in cached:
        path.write_bytes(path.read_bytes()[:40])
    assert doubled() == b"42\n"
    # A file where each folder should be stops even root from writing.
    Path("__pycache__").rename("old")
    Path("__pycache__").touch()
    assert doubled(HOME="/dev/null", XDG_CACHE_HOME="/dev/null") == b"42\n"


def test_a_busy_hub_is_asked_again_for_the_pinned_revision_with_no_cache_to_write():
    definition, asked = load_tokenizer(GPT2).definition, []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            body = definition if "/resolve/" in self.path else b""
            self.send_response(404 if not body else 503 if asked.count(self.path) == 1 else 200)
            for name, value in (("ETag", '"a"'), ("X-Repo-Commit", "c" * 40)):
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    Path("a.txt").write_text("Some words.")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": "/dev/null/hub",
        }
        ran = subprocess.run(
            [*DETECT, "a.txt", "--tokenizer", "some/model@v2"],
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        server.shutdown()
    assert ran.returncode == 0, ran.stderr
    assert asked.count("/some/model/resolve/v2/tokenizer.json") >= 2
