"""Waits for a pipe with a time limit."""

import queue
import threading
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

_BACKLOG = 256
_Item = TypeVar("_Item")


class Arrivals(Generic[_Item]):
    """Items that are read from a pipe, in a thread of their own."""

    def __init__(self, items: Iterable[_Item]) -> None:
        self._arrived: queue.Queue[_Item | BaseException | None] = queue.Queue(_BACKLOG)
        self.ended = False
        # A daemon, since nothing can interrupt its wait for the pipe.
        threading.Thread(target=self._read, args=[items], name="wmk-pipe", daemon=True).start()

    def _read(self, items: Iterable[_Item]) -> None:
        try:
            for item in items:
                self._arrived.put(item)
            self._arrived.put(None)
        except BaseException as error:
            self._arrived.put(error)

    def take(self, seconds: float | None) -> _Item | None:
        """None if nothing comes in that time, or the pipe has `ended`."""
        try:
            item = self._arrived.get(timeout=seconds)
        except queue.Empty:
            return None
        if isinstance(item, BaseException):
            raise item
        self.ended = item is None
        return item

    def until_pause(self, seconds: float) -> Iterator[_Item]:
        item = self.take(None)
        while item is not None:
            yield item
            item = self.take(seconds)
