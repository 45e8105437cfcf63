"""Says what a search of many keys will cost, and shows how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wmk.cli.output.progress import Bar
from wmk.cli.output.streams import tell
from wmk.detector import HASHES_A_SECOND, watching_searches
from wmk.inputs.shards.batching import BYTES_PER_TOKEN

_WORTH_SAYING = 5.0  # CPU-seconds
_UNITS = (("days", 86_400), ("hours", 3_600), ("minutes", 60))


@contextmanager
def searching(keys: int, bar: Bar) -> Iterator[Callable[[int], None]]:
    """Gives what to call with the bytes that are done. A search moves the bar in between."""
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
