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
_LONGEST_STREAM = 2 * _OVERLAP  # one that takes turns waits for so many records, or for its end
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


class _Joiner(msgspec.Struct):
    run: list[Neighbour] = []
    joined_before: int = 0  # so many at the start are only the overlap with the last run

    def keep_overlap(self) -> None:
        self.run = self.run[-_OVERLAP:]
        self.joined_before = len(self.run)

    def joined(self, *, is_guess: bool) -> list[Joined]:
        if len(self.run) <= max(self.joined_before, 1):
            return []
        columns: dict[str, tuple[list[str], list[int]]] = {}
        for number, record in enumerate(self.run):
            for path, strings in record.leaves.columns.items():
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


class Neighbours(_Joiner):
    streams: dict[Label, _Joiner] = {}  # on a busy server, one run holds only a few pieces of each
    gap: int = 0

    def add(self, neighbour: Neighbour) -> list[Joined]:
        self.run.append(neighbour)
        self.gap = 0
        return self.join_so_far(may_wait=True) if len(self.run) >= _LONGEST_RUN else []

    def add_gap(self) -> list[Joined]:
        self.gap += 1
        return self.close() if self.gap > _LONGEST_GAP else []

    def close(self) -> list[Joined]:
        joined = self.join_so_far()
        self.run, self.joined_before, self.streams = [], 0, {}
        return joined

    def join_so_far(self, *, may_wait: bool = False) -> list[Joined]:
        joined = self.joined(is_guess=False)
        going_on = self._extend_streams()
        for label in sorted(self.streams, key=lambda label: not names_a_stream(label[0])):
            stream = self.streams[label] if label in going_on else self.streams.pop(label)
            if not (may_wait and label in going_on and len(stream.run) < _LONGEST_STREAM):
                joined += stream.joined(is_guess=not names_a_stream(label[0]))
                stream.keep_overlap()
        self.keep_overlap()
        once: dict[Text, Joined] = {}
        for each in joined:
            once.setdefault(each.text, each)
        return list(once.values())

    def _extend_streams(self) -> set[Label]:
        """Returns the labels of those that grew."""
        for label, numbers in interleaved(each.labels for each in self.run).items():
            earlier = [self.run[number] for number in numbers if number < self.joined_before]
            self.streams.setdefault(label, _Joiner(earlier, len(earlier)))
        grown = set()
        for record in self.run[self.joined_before :]:
            for label in filter(self.streams.__contains__, record.labels):
                self.streams[label].run.append(record)
                grown.add(label)
        return grown
