"""The one way to talk to a subprocess: ask, and wait for its answer.

Each child has pipes of its own, which its death closes. With the one shared queue of the standard
library's pools, a child that is killed while it answers would hang its parent.
"""

import os
import pickle
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NoReturn, TypeAlias

# What a child runs: it is given the questions, and yields one answer for each.
Main: TypeAlias = Callable[[Iterator[Any]], Iterator[Any]]

_HUNG_UP = (EOFError, OSError, pickle.UnpicklingError)  # the last, in the middle of a message
_parent_pipes: list[int] = []  # in a child: for questions, and for answers
_open: "weakref.WeakSet[Subprocess]" = weakref.WeakSet()


class Died(Exception):
    """The subprocess ended before it had answered."""


class _PlainValues(pickle.Unpickler):
    """Takes bytes, strings and the like. Loading those runs no code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError


def _send(pipe: int, message: object) -> None:
    """As a stream, so that a long message is not copied."""
    with open(pipe, "wb", closefd=False) as stream:
        pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)


def _receive(pipe: int, unpickler: type[pickle.Unpickler] = pickle.Unpickler) -> Any:
    """The two ends take turns, so no part of a next message is left in the buffer."""
    with open(pipe, "rb", closefd=False) as stream:
        return unpickler(stream).load()


class Subprocess:
    """A child that runs `main`. Ask it from one thread at a time.

    Args:
        main: It is pickled, unless the child is forked.
        trusted: Whether it may answer with any object. One that parses hostile files may not.
        may_fork: Fork where that is safe, which saves the child its imports.
        detached: Put it out of reach of the terminal, and kill its own children with it.
    """

    def __init__(
        self, main: Main, *, trusted: bool = False, may_fork: bool = False, detached: bool = False
    ) -> None:
        self._unpickler = pickle.Unpickler if trusted else _PlainValues
        self._detached = detached and sys.platform != "win32"
        self._spawned: subprocess.Popen[bytes] | None = None
        self._unsent_main: Main | None = None
        self._has_ended = False
        questions, self._questions = os.pipe()
        self._answers, answers = os.pipe()
        _open.add(self)
        try:
            if may_fork and can_fork():
                self.pid = _forked(main, questions, answers)
            else:
                self._spawned = _spawned(questions, answers, self._detached)
                self.pid, self._unsent_main = self._spawned.pid, main
        except OSError:
            self._close_pipes()
            raise
        finally:
            os.close(questions)
            os.close(answers)

    def ask(self, question: object) -> Any:
        """Raises `Died` if the child ends or is killed first."""
        try:
            if main := self._unsent_main:  # only now, so that several children start side by side
                self._unsent_main = None
                _send(self._questions, main)
                _receive(self._answers, _PlainValues)
            _send(self._questions, question)
            return _receive(self._answers, self._unpickler)
        except _HUNG_UP:
            raise Died from None

    @property
    def is_alive(self) -> bool:
        """A process that was forked from the parent has none of the parent's children."""
        return self in _open and not self._reap(wait=False)

    def kill(self) -> None:
        """A thread that is waiting in `ask` then gets `Died`."""
        if self not in _open:
            return
        with suppress(ProcessLookupError, PermissionError):
            if self._detached:
                os.killpg(self.pid, signal.SIGKILL)
            elif self._spawned:
                self._spawned.kill()
            elif not self._has_ended:
                os.kill(self.pid, signal.SIGKILL)

    def close(self) -> None:
        """Kill it and free its pipes, once no thread is in `ask`."""
        if self in _open:
            self.kill()
            self._reap(wait=True)
            self._close_pipes()

    def _reap(self, *, wait: bool) -> bool:
        """Whether it has ended."""
        if self._spawned:
            return (self._spawned.wait() if wait else self._spawned.poll()) is not None
        if not self._has_ended:
            self._has_ended = os.waitpid(self.pid, 0 if wait else os.WNOHANG)[0] != 0
        return self._has_ended

    def _close_pipes(self) -> None:
        _open.remove(self)
        os.close(self._questions)
        os.close(self._answers)


def _disown_all() -> None:
    """After a fork. A child sees its parent end only if no other process holds its pipe."""
    for child in list(_open):
        child._close_pipes()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)


def can_fork() -> bool:
    """Forking is safe only while there is one thread."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


def _forked(main: Main, questions: int, answers: int) -> int:
    if pid := os.fork():
        return pid
    try:
        for number in (signal.SIGTERM, signal.SIGHUP):  # the parent's handlers are not for us
            signal.signal(number, signal.SIG_DFL)
        _answer(main, questions, answers)
    finally:
        os._exit(0)


def _spawned(questions: int, answers: int, detached: bool) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=questions,
        stdout=answers,
        stderr=subprocess.DEVNULL,  # libraries' warnings quote what they are reading
        # BLAS would start threads that no child has a use for.
        env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=detached,
    )


def _answer(main: Main, questions: int, answers: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets it too, and ends its children
    _parent_pipes[:] = questions, answers

    def incoming() -> Iterator[Any]:
        while True:
            yield _receive(questions)

    with suppress(*_HUNG_UP):
        for answer in main(incoming()):
            _send(answers, answer)
            del answer


def ask_parent(question: object) -> Any:
    """For a child that is working on an answer.

    The parent's `ask` returns `question`, and what it asks next is taken as the reply.
    """
    _send(_parent_pipes[1], question)
    return _receive(_parent_pipes[0])


def _run_spawned() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # so that a library's print goes nowhere, as stderr does
    main = _receive(0)
    _send(answers, None)
    _answer(main, 0, answers)


if __name__ == "__main__":
    from wmk.core import subprocesses  # the copy that the rest of wmk will import

    subprocesses._run_spawned()
