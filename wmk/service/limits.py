"""How much the service takes on. docs/service.md states the same figures."""

from dataclasses import dataclass

MEGABYTE = 1_000_000

MAX_DOCUMENTS = 10_000  # in one file
MAX_ANSWER_BYTES = 64 * MEGABYTE
MAX_HELD_REQUESTS = 1024
MAX_HELD_BODIES = 16  # as many bytes as this many of the largest bodies
SHORT_TEXT_BYTES = 64_000


@dataclass(frozen=True, kw_only=True)
class Limits:
    """For one request. `seconds` holds for each of three stages: arriving, waiting, being read."""

    body_megabytes: float = 20
    seconds: float = 60
    memory_megabytes: int = 2000  # beyond what an idle worker holds

    @property
    def body_bytes(self) -> int:
        return round(self.body_megabytes * MEGABYTE)
