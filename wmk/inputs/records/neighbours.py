"""The rule across records: short strings are joined over a run of records that gave no prose."""

from collections.abc import Iterable
from typing import TypeAlias

import msgspec

from wmk.inputs.records.leaves import Leaves, Text, is_closed_literal, windows
from wmk.inputs.records.prose import SHORTEST_PROSE
from wmk.inputs.records.record import Origin
from wmk.inputs.records.table import names_a_stream

_LONGEST_RUN = 1024  # records, after which they are joined without waiting for more
_OVERLAP = 128  # records that the next run starts with
_LONGEST_GAP = 2  # records with prose, which another request may have logged in between

Label: TypeAlias = tuple[str, str | int]  # a field, and its value


class Neighbour(msgspec.Struct, gc=False):
    origin: Origin
    leaves: Leaves
    has_shape: bool
    labels: list[Label]


class Joined(msgspec.Struct):
    text: Text
    first: Neighbour
    origin: Origin
    is_guess: bool  # it was joined by a field whose name is no stream's


def interleaved(labels: Iterable[Iterable[Label]]) -> dict[Label, list[int]]:
    """Given each record's labels, the records of each label that takes turns with others.

    Nothing says which field names a busy server's streams, so every one is tried.
    """
    groups: dict[Label, list[int]] = {}
    for number, own in enumerate(labels):
        for label in own:
            groups.setdefault(label, []).append(number)
    return {label: own for label, own in groups.items() if own[-1] - own[0] >= len(own)}


class Neighbours(msgspec.Struct):
    run: list[Neighbour] = []
    joined_before: int = 0  # so many at the run's start are only its overlap with the last
    gap: int = 0

    def add(self, neighbour: Neighbour) -> list[Joined]:
        self.run.append(neighbour)
        self.gap = 0
        return self.join_so_far() if len(self.run) >= _LONGEST_RUN else []

    def join_so_far(self) -> list[Joined]:
        joined = self._joined() if len(self.run) > max(self.joined_before, 1) else []
        self.keep_overlap()
        return joined

    def add_gap(self) -> list[Joined]:
        self.gap += 1
        return self.close() if self.gap > _LONGEST_GAP else []

    def keep_overlap(self) -> None:
        self.run = self.run[-_OVERLAP:]
        self.joined_before = len(self.run)

    def close(self) -> list[Joined]:
        joined = self.join_so_far()
        self.run, self.joined_before = [], 0
        return joined

    def _joined(self) -> list[Joined]:
        joined: dict[Text, Joined] = {}
        by_label = interleaved(each.labels for each in self.run)
        groups = [(not names_a_stream(path), numbers) for (path, _), numbers in by_label.items()]
        for is_guess, numbers in [(False, range(len(self.run))), *sorted(groups)]:
            for each in self._joined_among(numbers, is_guess=is_guess):
                joined.setdefault(each.text, each)
        return list(joined.values())

    def _joined_among(self, numbers: Iterable[int], *, is_guess: bool) -> list[Joined]:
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
                joined += [Joined(each, start, origin, is_guess) for each in texts]
        return joined
