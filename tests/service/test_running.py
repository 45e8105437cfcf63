"""A server that is left running: reloads, each client's share, and metrics."""

import asyncio
import json
import signal
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.service.serving import Server, counters, wait_until
from tests.support import KEY, MARKED, completions
from wmk.core.errors import WmkError
from wmk.detector import Detector, examiner_of
from wmk.service import clients
from wmk.service.bodies import Bodies, Held
from wmk.service.clients import LOCAL, Client, append_client, read_clients, reread_clients
from wmk.service.limits import MAX_HELD_REQUESTS, Limits
from wmk.service.messages import Refusal
from wmk.service.reloading import KeysInForce
from wmk.service.worker.handler import WorkerSettings
from wmk.service.worker.process import Worker

OLD = f'[[watermark]]\nname = "q1"\nscheme = "synthid"\nkey = "{KEY}"\n'
NEW = f'[[watermark]]\nname = "q2"\nscheme = "gumbel"\nkey = "{KEY}"\n'
OLD_TEXT, NEW_TEXT = MARKED[0]["text"], completions("gumbel")[0]["text"]
# Each worker takes seconds to start, and does so again for new keys.
WITH_ONE_FILE_WORKER = (
    "from wmk import cli; from wmk.service import queues; queues._FILE_WORKERS = 1; cli.main()"
)
RATES = {"trusted": None, "bulk": "60/day", "stalling": None, "other": None, "revoked": None}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("running")
    (folder / "wmk.toml").write_text(OLD)
    tokens = {
        name: append_client(folder / "clients.toml", name, scores=name == "trusted", rate=rate)
        for name, rate in RATES.items()
    }
    flags = ("--clients", "clients.toml", "--max-size", "0.2", "--metrics", "0")
    started = Server(folder, *flags, tokens=tokens, program=("-c", WITH_ONE_FILE_WORKER))
    try:
        yield started.wait()
    finally:
        started.stop()
    assert (started.process.returncode, "Traceback" in started.log) == (0, False)


def reload(server):
    """Gives its two lines in the log: the clients', and the watermarks'."""

    def lines():
        return [line for line in server.log.splitlines() if "reloaded" in line.lower()]

    before = len(lines())
    server.process.send_signal(signal.SIGHUP)
    return wait_until(lambda: len(lines()) == before + 2 and lines()[-2:])


@contextmanager
def changed(path, content):
    before = path.read_text()
    path.unlink() if content is None else path.write_text(content)
    try:
        yield
    finally:
        path.write_text(before)


def verdict(server, text):
    return server.check(text).json()["results"][0]["verdict"]


def test_reloads_under_load_lose_no_request(running):
    assert "Loaded 1 watermark: q1\n" in running.log
    assert verdict(running, NEW_TEXT) == "not_detected"
    assert running.check("Hello", client="revoked").status_code == 200
    file, done = running.folder / "clients.toml", threading.Event()
    file.write_text(file.read_text().rpartition("[[client]]")[0])
    first_workers = running.workers()

    def load(send):
        statuses = set()
        while not done.wait(0.02):
            statuses.add(send().status_code)
        return statuses

    with ThreadPoolExecutor() as pool:
        texts = pool.submit(load, lambda: running.check(OLD_TEXT))
        files = pool.submit(load, lambda: running.upload("a.txt", OLD_TEXT))
        try:
            for worker in first_workers:  # a service manager may signal them all
                worker.send_signal(signal.SIGHUP)
            for _ in range(3):
                assert reload(running) == [
                    "Reloaded 4 clients",
                    "Reloaded 1 watermark: q1 (unchanged)",
                ]
                assert running.check("Hello", client="revoked").status_code == 401
            assert running.workers() == first_workers
            (running.folder / "wmk.toml").write_text(OLD + NEW)
            assert reload(running)[1] == "Reloaded 2 watermarks: q1, q2"
            assert verdict(running, NEW_TEXT) == verdict(running, OLD_TEXT) == "detected"
            wait_until(lambda: not any(worker.is_running() for worker in first_workers))
        finally:
            done.set()
    assert texts.result() == files.result() == {200}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clients.toml", "[[client"),
        ("clients.toml", None),
        ("wmk.toml", OLD.replace(KEY, f"{KEY}x")),
        ("wmk.toml", ""),
        ("wmk.toml", None),
    ],
)
def test_a_bad_file_leaves_the_old_in_force(running, name, content):
    with changed(running.folder / name, content):
        (refusal,) = [line for line in reload(running) if "stay in force" in line]
        assert name in refusal and KEY not in running.log
        assert verdict(running, OLD_TEXT) == "detected"
        assert running.check("Hello", client=None).status_code == 401


def test_the_last_token_can_be_revoked_even_beside_a_bad_config(running):
    with changed(running.folder / "clients.toml", ""), changed(running.folder / "wmk.toml", "["):
        assert "every token is refused" in reload(running)[0]
        assert {running.check("Hi", client=name).status_code for name in ("other", None)} == {401}
    reload(running)
    assert running.check("Hello").status_code == 200


def test_files_sent_at_once_get_the_verdicts_of_files_sent_in_turn(running):
    log = '{"text": "Hello"}\n' * 25
    with ThreadPoolExecutor(20) as pool:
        answers = pool.map(lambda _: running.upload("a.jsonl", log, client="bulk"), range(20))
        assert Counter(answer.status_code for answer in answers) == {200: 3, 429: 17}
    reload(running)
    assert running.check("Hello", client="bulk").status_code == 429


def test_stalled_uploads_leave_room_for_other_clients(running):
    head = (
        "POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000\r\n"
        f"Authorization: Bearer {running.tokens['stalling']}\r\n\r\n"
    )
    with ExitStack() as stack:
        for _ in range(16):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", running.port)))
            stalled.sendall(head.encode() + b" " * 199_999)
        wait_until(lambda: running.log.count("past its share of bytes") >= 8)
        padded = json.dumps({"text": OLD_TEXT, "padding": " " * 190_000})
        assert running.upload("a.jsonl", padded, client="other").status_code == 200


def test_metrics_name_the_watermark_that_a_client_is_not_told(running):
    address = running.log.split("Metrics are at ")[1].split()[0]
    before = Counter(counters(address))
    assert "q1" not in running.check(OLD_TEXT, client="other").text
    running.check("Hello", client="other")
    added = Counter(counters(address)) - before
    assert added == {("detected", "q1", "other"): 1, ("inconclusive", "", "other"): 1}


@pytest.mark.parametrize(
    ("client", "share"), [(Client("a", True), MAX_HELD_REQUESTS // 2), (LOCAL, MAX_HELD_REQUESTS)]
)
def test_a_client_holds_half_the_requests_unless_it_is_the_only_one(client, share):
    bodies = Bodies(Limits())
    for _ in range(2):
        with ExitStack() as stack:
            for _ in range(share):
                stack.enter_context(bodies.holding(client, Held()))
            with pytest.raises(Refusal):
                stack.enter_context(bodies.holding(client, Held()))


def test_a_changed_rate_keeps_what_was_spent(monkeypatch):
    monkeypatch.setattr(clients.time, "monotonic", lambda: 0)
    path = Path("c.toml")
    append_client(path, "a", scores=False, rate="10/minute")
    before = read_clients(path)
    before[0].allowance.spend(10)
    for rate, wait in (("10/minute", 6), ("5/minute", 72), ("20/minute", 0)):
        with changed(path, path.read_text().replace("10/minute", rate)):
            assert reread_clients(path, before)[0].allowance.seconds_to_wait() == wait


def test_keys_whose_workers_cannot_start_are_not_put_in_force(monkeypatch, caplog):

    async def start(settings, limits):
        if next(starts) == 0:
            raise WmkError("no memory")
        await asyncio.sleep(3600)

    async def main():
        old, new = (WorkerSettings(examiner=examiner_of(Detector(key=key))) for key in (1, 2))
        logged, asked = asyncio.Queue(), asyncio.Event()
        keys = KeysInForce(old, lambda: new, Limits(), logged.put_nowait)
        queues, reloading = keys.queues, asyncio.create_task(keys.reload_when(asked))
        asked.set()
        assert (await logged.get()).endswith("the old ones stay in force: no memory")
        assert keys.queues is queues
        await asyncio.sleep(0.01)
        assert asyncio.all_tasks() == {asyncio.current_task(), reloading}

    starts = iter(range(9))
    monkeypatch.setattr(Worker, "started", start)
    asyncio.run(main())
    assert not caplog.records
