"""The rule across records: short strings are joined over a run of records that gave no prose."""

from collections.abc import Iterable

import msgspec

from wmk.inputs.records.leaves import Leaves, Text, is_closed_literal, windows
from wmk.inputs.records.prose import SHORTEST_PROSE
from wmk.inputs.records.record import Origin

_LONGEST_RUN = 1024  # records, after which they are joined without waiting for more
_OVERLAP = 128  # records that the next run starts with
_LONGEST_GAP = 2  # records with prose, which another request may have logged in between


class Neighbour(msgspec.Struct, gc=False):
    origin: Origin
    leaves: Leaves
    has_shape: bool


class Joined(msgspec.Struct):
    text: Text
    origin: Origin
    has_shape: bool  # as its first record has


class Neighbours(msgspec.Struct):
    run: list[Neighbour] = []
    joined_before: int = 0  # so many at the run's start are only its overlap with the last
    gap: int = 0

    def add(self, neighbour: Neighbour) -> list[Joined]:
        self.run.append(neighbour)
        self.gap = 0
        if len(self.run) < _LONGEST_RUN:
            return []
        joined = self._joined()
        self.keep_overlap()
        return joined

    def add_gap(self) -> list[Joined]:
        self.gap += 1
        return self.close() if self.gap > _LONGEST_GAP else []

    def keep_overlap(self) -> None:
        self.run = self.run[-_OVERLAP:]
        self.joined_before = len(self.run)

    def close(self) -> list[Joined]:
        joined = self._joined() if len(self.run) > max(self.joined_before, 1) else []
        self.run, self.joined_before = [], 0
        return joined

    def _joined(self) -> list[Joined]:
        joined = self._joined_among(range(len(self.run)))
        known = {each.text for each in joined}
        for numbers in self._interleaved():
            new = [each for each in self._joined_among(numbers) if each.text not in known]
            known.update(each.text for each in new)
            joined += new
        return joined

    def _interleaved(self) -> list[list[int]]:
        """The records of each id that takes turns with others, as a busy server's streams do."""
        by_id: dict[tuple[str, str], list[int]] = {}
        for number, neighbour in enumerate(self.run):
            for path, strings in neighbour.leaves.columns.items():
                if path.endswith(("id", "Id", "ID")):
                    by_id.setdefault((path, strings[0]), []).append(number)
        return [numbers for numbers in by_id.values() if numbers[-1] - numbers[0] >= len(numbers)]

    def _joined_among(self, numbers: Iterable[int]) -> list[Joined]:
        columns: dict[str, tuple[list[str], list[int]]] = {}
        for number in numbers:
            for path, strings in self.run[number].leaves.columns.items():
                pieces, owners = columns.get(path) or columns.setdefault(path, ([], []))
                for text in strings:
                    if len(text) < SHORTEST_PROSE and not is_closed_literal(text):
                        pieces.append(text)
                        owners.append(number)
        joined = []
        for path, (pieces, owners) in columns.items():
            for first, last, text in windows(pieces):
                if owners[last] < max(self.joined_before, owners[first] + 1):
                    continue  # it was seen in the last run, or in its own record
                start = self.run[owners[first]]
                origin = msgspec.structs.replace(
                    start.origin, end=self.run[owners[last]].origin.end, error=None
                )
                texts = Leaves({path: [text]}).texts()
                joined += [Joined(each, origin, start.has_shape) for each in texts]
        return joined
