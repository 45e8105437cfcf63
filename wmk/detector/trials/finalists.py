"""Where there are too many keys to test each, a reading is tested under the few that fit it best.

They are the tenants of an entry, or a long list of entries that differ only in their keys. Each key
keeps its own share of alpha whether it is tested or not, so the choice cannot raise false alarms.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis, Setup, for_one_tenant
from wmk.detector.notes import Notes, unlisted_tenant
from wmk.detector.readings.readings import Readings
from wmk.detector.result import Tried
from wmk.detector.scorer.dispatch import Scorer
from wmk.detector.settings import Settings
from wmk.schemes.dual_gumbel import KEY_TAGS, DualGumbel
from wmk.schemes.keys import Key, tagged_keys
from wmk.schemes.sglang_gumbel import SglangGumbel
from wmk.schemes.synthid import SynthId
from wmk.schemes.tenants import tenant_keys

_FINALISTS = 4
_OWN_KEY = 0.1  # of an entry's share of alpha; its tenants have the rest

Holder = tuple[Tried, str | None]  # a key's entry, and its tenant


@dataclass(frozen=True, eq=False, kw_only=True)
class KeyByReading(Hypothesis):
    """For one batch, in which each reading has a key of its own. The scheme's is not used."""

    has_one_key = False

    keys: Ints
    holders: Sequence[Holder]

    def values(self, batch: TokenBatch) -> Array:
        scheme, edges = self.scheme, batch.reading_offsets
        if isinstance(scheme, SglangGumbel):
            return scheme.values_under(np.repeat(self.keys, np.diff(edges)), batch)
        from wmk.prf.philox.kernels import fill_words_by_range

        width, tags = scheme.context_width, KEY_TAGS if isinstance(scheme, DualGumbel) else [b""]
        ngrams, words = batch.ngrams(width).flat, np.empty((len(tags), len(batch.ids)), np.uint32)
        for tag, row in zip(tags, words, strict=True):
            fill_words_by_range(ngrams, width, edges, tagged_keys(self.keys, tag), row)
        if isinstance(scheme, SynthId):
            return words.astype("<u4", copy=False).view(np.uint8).reshape(-1, 4)
        return words.T

    def holder(self, reading: int) -> Holder:
        return self.holders[reading]

    def only(self, readings: Sequence[int]) -> Hypothesis:
        holders = [self.holders[reading] for reading in readings]
        return replace(self, keys=self.keys[list(readings)], holders=holders)

    def of_reading(self, reading: int) -> Hypothesis:
        scheme = replace(self.scheme, key=Key((int(self.keys[reading]) % 2**64,)))
        tried, tenant = self.holders[reading]
        return Hypothesis(tried, scheme, self.statistic, self.tokenizer, self.background, tenant)


def hypotheses_for(setup: Setup, readings: Readings, notes: Notes) -> list[Hypothesis]:
    """Those that one tokenizer's readings are tested under."""
    found: list[Hypothesis] = []
    settings = setup.settings
    for group in setup.key_groups[readings.tokenizer]:
        if len(group) > 1:
            found += _of_entries(group, readings, settings)
        elif setup.takes_named_tenant(group[0]):
            found.append(_of_named_tenants(group[0], readings, notes))
        elif group[0].tenants and settings.tenants == "all":
            found.append(replace(group[0], weight=_OWN_KEY))
            found += _of_tenants(group[0], readings, settings)
        else:
            found += group
    return found


def _of_entries(
    entries: Sequence[Hypothesis], readings: Readings, settings: Settings
) -> list[Hypothesis]:
    keys = np.array([entry.scheme.key[0] for entry in entries], np.uint64).view(np.int64)
    both = keys, tagged_keys(keys, _ranking_tag(entries[0]))
    return _finalists(
        entries[0], readings, settings, *both, lambda index: (entries[index].tried, None)
    )


def _of_tenants(entry: Hypothesis, readings: Readings, settings: Settings) -> list[Hypothesis]:
    assert entry.tenants is not None
    ids, both = entry.tenants.ids, entry.tenants.keys(entry.scheme.key[0], _ranking_tag(entry))
    each = replace(for_one_tenant(entry), weight=(1 - _OWN_KEY) / len(ids))
    return _finalists(each, readings, settings, *both, lambda index: (entry.tried, ids[index]))


def _ranking_tag(entry: Hypothesis) -> bytes:
    """Of `dual-gumbel`'s two keys, the one that marks more tokens is enough to rank by."""
    return KEY_TAGS[entry.scheme.mix > 0.5] if isinstance(entry.scheme, DualGumbel) else b""


def _finalists(
    each: Hypothesis,
    readings: Readings,
    settings: Settings,
    keys: Ints,
    ranked_by: Ints,
    holder: Callable[[int], Holder],
) -> list[Hypothesis]:
    """The best stands for all the keys that are not tested, too."""
    ranked = Scorer(settings).best_keys(each, readings, ranked_by, _FINALISTS).T
    counts = [len(keys) - len(ranked) + 1, *[1] * (len(ranked) - 1)]
    return [
        _by_reading(
            replace(each, stands_for=count),
            keys[indices],
            list(map(holder, indices.tolist())),
        )
        for indices, count in zip(ranked, counts, strict=True)
    ]


def _of_named_tenants(entry: Hypothesis, readings: Readings, notes: Notes) -> Hypothesis:
    """A document that names none is an error already."""
    named = [document.tenant or "" for document in readings.documents]
    for number, tenant in enumerate(named):
        if tenant and entry.tenants and tenant not in entry.tenants:
            notes.add(number, unlisted_tenant(entry.tried.name))
    keys = tenant_keys(entry.scheme.key[0], named)[readings.owners]
    holders = [(entry.tried, named[owner]) for owner in readings.owners.tolist()]
    return _by_reading(for_one_tenant(entry), keys, holders)


def _by_reading(each: Hypothesis, keys: Ints, holders: Sequence[Holder]) -> KeyByReading:
    shared = {field.name: getattr(each, field.name) for field in fields(Hypothesis)}
    return KeyByReading(**shared, keys=keys, holders=holders)
