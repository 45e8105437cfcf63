"""A progress bar on stderr, which steps aside for whatever else is written to the terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO, cast

from wmk.cli.output.streams import tell
from wmk.detector import HASHES_A_SECOND, watching_searches
from wmk.inputs.shards.batching import BYTES_PER_TOKEN

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_DRAWS = 0.1
_WORTH_SAYING = 5.0  # CPU-seconds
_UNITS = (("days", 86_400), ("hours", 3_600), ("minutes", 60))


class Bar:
    """Counts bytes, unless it has a `noun`. Nothing is drawn until it first advances."""

    def __init__(self, noun: str | None, total: int | None, terminal: TextIO | None) -> None:
        self._noun, self.total, self._terminal = noun, total, terminal
        self._progress: Progress | None = None
        self._hidden_at = 0.0
        self.line_is_free = True

    def advance(self, more: float) -> None:
        if not self._terminal:
            return
        self._progress = progress = self._progress or self._new_progress(self._terminal)
        progress.advance(progress.task_ids[0], more)
        if self.line_is_free and time.monotonic() - self._hidden_at > _SECONDS_BETWEEN_DRAWS:
            progress.start()

    def _new_progress(self, terminal: TextIO) -> "Progress":
        from rich import progress as rich

        from wmk.reports.terminal.console import PlainConsole

        noun, total = self._noun, self.total
        done: list[Any] = [rich.MofNCompleteColumn(), noun] if noun else [rich.DownloadColumn()]
        left: list[Any] = (
            [rich.TimeRemainingColumn(), "left"] if total else [rich.TimeElapsedColumn()]
        )
        progress = rich.Progress(
            *(rich.BarColumn(), *done, *left),
            console=PlainConsole(terminal),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        progress.add_task("", total=total)
        return progress

    def hide(self) -> None:
        if self._progress and self._progress.live.is_started:
            self._progress.stop()
            self._hidden_at = time.monotonic()


class _SharedStream:
    """A stream that goes to the same terminal as the bar."""

    def __init__(self, stream: TextIO, bar: Bar) -> None:
        self._stream, self._bar = stream, bar

    def write(self, text: str) -> int:
        self._bar.hide()
        self._bar.line_is_free = text.endswith("\n") if text else self._bar.line_is_free
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def progress(noun: str | None = None, total: int | None = None) -> Iterator[Bar]:
    """Enter this before taking `sys.stdout`."""
    bar = Bar(noun, total, sys.stderr if sys.stderr.isatty() else None)
    out, err = (
        cast(TextIO, _SharedStream(stream, bar)) if stream.isatty() else stream
        for stream in (sys.stdout, sys.stderr)
    )
    try:
        with redirect_stdout(out), redirect_stderr(err):
            if total:
                bar.advance(0)
            yield bar
    finally:
        bar.hide()


@contextmanager
def searching(keys: int, bar: Bar) -> Iterator[Callable[[int], None]]:
    """Say what a search of many keys will cost, and let it move the bar between shards.

    Gives what to call with the bytes that are done.
    """
    if cost := _cost(keys, bar.total):
        tell(cost)
    ahead = 0.0

    def hashed(count: float) -> None:
        nonlocal ahead
        size = count / keys * BYTES_PER_TOKEN
        ahead += size
        bar.advance(size)

    def done(size: int) -> None:
        nonlocal ahead
        if size:
            size, ahead = size - round(ahead), 0.0
        bar.advance(size)

    with watching_searches(hashed):
        yield done


def _cost(keys: int, size: int | None) -> str | None:
    """`size` is the input's, in bytes. A pipe's is not known."""
    for_a_thousand = 1000 * keys / HASHES_A_SECOND
    in_all = for_a_thousand * (10 if size is None else size / BYTES_PER_TOKEN / 1000)
    if in_all < _WORTH_SAYING:
        return None
    whole = "" if size is None else f", or {_cpu_time(in_all)} if all of the input is text"
    return (
        f"Searching {keys:,} keys takes about {_cpu_time(for_a_thousand)} for each 1,000 tokens"
        f"{whole}. If you know the key, --tenant, --tenant-field or --watermark tries it alone."
    )


def _cpu_time(seconds: float) -> str:
    unit, length = next(((u, n) for u, n in _UNITS if seconds >= 2 * n), ("seconds", 1))
    return f"{float(f'{seconds / length:.2g}'):,g} CPU-{unit}"
