"""The queues, with stand-ins for workers; and the limits on a worker, with real processes."""

import asyncio
from functools import partial

import pytest

from wmk.core.errors import WmkError
from wmk.core.subprocesses import Subprocess
from wmk.detector import Detector, examiner_of
from wmk.service import queues
from wmk.service.clients import Client
from wmk.service.limits import Limits
from wmk.service.messages import Refusal, Reply, Task, reply_to
from wmk.service.queues import Queue, Queues
from wmk.service.worker.handler import WorkerSettings
from wmk.service.worker.process import Worker

ONE, OTHER = Client("one", True), Client("other", True)


def task(body):
    return Task("/v1/check", body, None, True)


class Echo:
    """It answers with the body, hangs on `slow`, and is lost on `crash`."""

    is_alive, is_bloated = True, False

    def __init__(self, batches):
        self._batches = batches

    async def replies(self, tasks):
        bodies = [own.body for own in tasks]
        self._batches.append(bodies)
        await asyncio.sleep(3600 if b"slow" in bodies else 0)
        if b"crash" in bodies:
            raise Refusal(422, "lost")
        return [Reply(200, body) for body in bodies]

    async def kill(self):
        pass


@pytest.fixture
def in_queue(monkeypatch):
    """Runs a coroutine with a function that sends bodies, and returns the batches."""
    monkeypatch.setattr(queues, "_SECONDS_BETWEEN_SWEEPS", 0.01)

    def run(scenario, seconds=60, starts=100, **sizes):
        batches, allowed = [], iter(range(starts))

        async def start():
            if next(allowed, None) is None:
                raise WmkError("no memory")
            return Echo(batches)

        async def main():
            queue = Queue(start, seconds, **{"workers": 1, "places": 9} | sizes)

            def send(*bodies, client=ONE):
                sent = (queue.reply(task(body), client) for body in bodies)
                return asyncio.gather(*sent, return_exceptions=True)

            await queue.open()
            try:
                await asyncio.wait_for(scenario(send), 30)
            finally:
                await queue.close()

        asyncio.run(main())
        return batches

    return run


def test_requests_that_arrive_together_share_a_batch(in_queue):
    async def scenario(send):
        assert [reply.body for reply in await send(b"a", b"b", b"c")] == [b"a", b"b", b"c"]

    assert in_queue(scenario, batch_bytes=100) == [[b"a", b"b", b"c"]]
    assert in_queue(scenario) == [[b"a"], [b"b"], [b"c"]]


def test_a_text_that_brings_a_batch_down_fails_alone(in_queue):
    async def scenario(send):
        assert [reply.status for reply in await send(b"a", b"crash", b"c")] == [200, 422, 200]

    in_queue(scenario, batch_bytes=100)


def test_slow_requests_leave_a_worker_for_another_client(in_queue):
    async def scenario(send):
        send(*[b"slow"] * 5)
        await asyncio.sleep(0.1)
        assert (await send(b"a", client=OTHER))[0].status == 200

    assert in_queue(scenario, workers=3).count([b"slow"]) <= 2


def test_a_slow_large_file_does_not_hold_up_another(monkeypatch):
    async def start(settings, limits):
        return Echo([])

    async def main():
        all_queues = Queues(WorkerSettings(examiner=examiner_of(Detector(key=1))), Limits())
        queue = all_queues.of(Task("/v1/check", b"x" * 2_000_000, b"boundary", True))
        await all_queues.open()
        slow = asyncio.create_task(queue.reply(task(b"slow"), ONE))
        await asyncio.sleep(0)
        assert (await asyncio.wait_for(queue.reply(task(b"a"), ONE), 30)).status == 200
        assert not slow.done()
        await all_queues.close()

    monkeypatch.setattr(queues, "_SECONDS_BETWEEN_SWEEPS", 0.01)
    monkeypatch.setattr(Worker, "started", start)
    asyncio.run(main())


def test_overload_is_503(in_queue):
    async def scenario(send):
        send(b"slow")
        await asyncio.sleep(0.01)
        *waited, refused = await send(b"a", b"b", b"c")
        assert [(r.status, r.fault) for r in waited] == [(503, "waited too long")] * 2
        assert (refused.reply.status, refused.reply.retry_after) == (503, 5)

    in_queue(scenario, seconds=0.2, places=2)


def test_a_worker_that_cannot_be_replaced_is_503(in_queue):
    async def scenario(send):
        assert [reply.status for reply in await send(b"crash", b"a")] == [422, 503]

    in_queue(scenario, starts=1)


@pytest.mark.parametrize(
    ("program", "seconds", "fault"),
    [
        ("import time; time.sleep(60)", 0.2, "out of time"),
        ("import os; os.kill(os.getpid(), 9)", 60, "worker crashed"),
        ("import time; held = b'x' * 10**8; time.sleep(60)", 60, "out of memory"),
    ],
)
def test_a_worker_past_a_limit_is_killed(program, seconds, fault):
    async def main():
        process = Subprocess(partial(map, exec), detached=True)
        worker = Worker(process, Limits(seconds=seconds, memory_megabytes=80))
        with pytest.raises(Refusal) as refusal:
            await worker.replies(program)
        await worker.kill()
        assert (refusal.value.reply.fault, worker.is_alive) == (fault, False)

    asyncio.run(main())


def test_an_unforeseen_error_does_not_repeat_its_message():
    with pytest.raises(KeyError) as raised:
        {}["secret"]
    reply = reply_to(raised.value)
    assert (reply.status, reply.fault.startswith("KeyError at test_queues.py")) == (500, True)
    assert "secret" not in repr(reply)
