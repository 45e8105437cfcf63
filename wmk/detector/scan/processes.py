"""Workers that are processes of this machine. If there is a card, their parent alone uses it."""

import gc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeAlias

from wmk.core.cores import use_cores
from wmk.core.errors import WmkError, described
from wmk.core.subprocesses import Died, Subprocess, ask_parent
from wmk.detector.scan.in_order import Outcome
from wmk.detector.scan.job import ShardJob
from wmk.detector.scorer.dispatch import CardJob, run_on_card, sending_card_jobs
from wmk.inputs.assembly import Pending
from wmk.inputs.shards.kinds import Shard

_TOKENS_FOR_EACH_WORKER = 1_000_000
_DIED = "a worker process died, perhaps for lack of memory; run again with fewer --jobs"

_Task: TypeAlias = tuple[Shard, Pending, int]


def _work(job: ShardJob[Any], tasks: Iterator[_Task]) -> Iterator[Outcome[Any] | str]:
    """Yields each task's outcome, or else its error's message."""
    gc.freeze()  # a collection would copy every page that is shared with the parent
    gc.set_threshold(200_000)
    with use_cores(1), sending_card_jobs(ask_parent):
        for shard, pending, expected_tokens in tasks:
            try:
                yield list(job.run(shard, pending, expected_tokens)), pending
            except Exception as error:
                yield described(error)


class Processes:
    def __init__(self, jobs: int, job: ShardJob[Any], tokens: int | None) -> None:
        count = min(jobs, max(tokens // _TOKENS_FOR_EACH_WORKER, 2)) if tokens else jobs
        self._workers = [
            Subprocess(partial(_work, job), trusted=True, may_fork=True) for _ in range(count)
        ]
        self._idle: SimpleQueue[Subprocess] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._waiters = ThreadPoolExecutor(count, "wmk-waiter")

    def capacity(self) -> int:
        return 2 * len(self._workers)

    def submit(self, shard: Shard, pending: Pending, tokens: int) -> Callable[[], Outcome[Any]]:
        return self._waiters.submit(self._ask, (shard, pending, tokens)).result

    def _ask(self, task: _Task) -> Outcome[Any]:
        worker = self._idle.get()
        try:
            answer: Outcome[Any] | CardJob | str = worker.ask(task)
            while isinstance(answer, CardJob):
                answer = worker.ask(run_on_card(answer))
        except Died:
            raise WmkError(_DIED) from None
        except WmkError:
            worker.kill()  # it is waiting for the card, and the run is at an end
            raise
        finally:
            self._idle.put(worker)
        if isinstance(answer, str):
            raise WmkError(answer)
        return answer

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()
        self._waiters.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()
