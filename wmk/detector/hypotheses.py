"""What a detector looks for, and how. It is frozen, and goes to workers as it is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from wmk.config.published_keys import is_published
from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError, require_extra
from wmk.core.hub import DEFAULT_MODEL
from wmk.core.notes import Note
from wmk.detector.notes import (
    NAMED_TENANTS_TRIED,
    assumed_background,
    assumed_model,
    assumed_tokenizer,
    assumed_vocabulary,
    looked_for,
    marked_background,
    one_tenant_tried,
    overlapping_keys,
    short_context,
)
from wmk.detector.readings.phrases import CommonPhrases
from wmk.detector.result import Tried
from wmk.detector.settings import Settings
from wmk.remote.detector import RemoteDetector
from wmk.schemes.base import Scheme, Sums
from wmk.schemes.families.green_list import GreenList
from wmk.schemes.keys import Key
from wmk.schemes.sglang_gumbel import SglangGumbel
from wmk.schemes.tenants import TENANT_SCHEMES, Tenants
from wmk.schemes.watermark import (
    Watermark,
    keyed_scheme,
    master_numbers,
    secret_numbers,
    tenants_of,
)
from wmk.scoring.scores.statistic import Statistic
from wmk.text.tokenizer import Tokenizer, load_tokenizer

_LONG_LIST = 256  # of entries that differ only in their keys, which are then searched as one


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """That a text has one watermark, in one of its variants; with the score that tests it."""

    has_one_key: ClassVar[bool] = True

    tried: Tried
    scheme: Scheme
    statistic: Statistic
    tokenizer: Tokenizer
    background: CommonPhrases | None = None
    tenant: str | None = None  # whose key it has
    tenants: Tenants | None = None  # whose keys are derived from its own
    weight: float = 1.0  # its key's share of alpha, beside the others'
    stands_for: int = 1  # how many keys of that weight
    marked_share: float = 1.0  # of a marked text's tokens, those that its key marks

    def holder(self, reading: int) -> tuple[Tried, str | None]:
        """The entry and the tenant whose key this reading of the batch was tested under."""
        return self.tried, self.tenant

    def of_reading(self, reading: int) -> "Hypothesis":
        """With that key alone, for use on any batch."""
        return self

    def only(self, readings: Sequence[int]) -> "Hypothesis":
        """For a batch of just these readings."""
        return self

    @property
    def shares_common_words(self) -> bool:
        """With a context this short, any two texts of a language have scored n-grams in common."""
        return self.scheme.context_tokens <= 1 and not self.background

    def scored(self, batch: TokenBatch) -> Bools:
        scored = self.scheme.scored(batch)
        return self.background.left_out_of(scored, batch) if self.background else scored

    def values(self, batch: TokenBatch) -> Array:
        return self.scheme.batch_values(batch)

    def token_scores(self, batch: TokenBatch) -> tuple[Array, Bools]:
        """Each token's score, which is 0 where it is not scored; and which are."""
        scored = self.scored(batch)
        return self.statistic.token_scores(self.values(batch)) * scored, scored

    def log_tails(
        self, batch: TokenBatch, starts: Ints, ends: Ints, totals: Floats, counts: Array
    ) -> Floats:
        """Unpaid log p-values of ranges in which every scored token has the same weight."""
        if not len(totals):
            return np.empty(0)
        sums = Sums(batch, self.scored(batch), starts, ends, totals, counts[:, None] * 1.0)
        return self.scheme.log_tails(self.statistic, sums)


def for_one_tenant(hypothesis: Hypothesis) -> Hypothesis:
    """Without SGLang's key B. All tenants have that one, so it would match each one's text."""
    scheme = hypothesis.scheme
    if not isinstance(scheme, SglangGumbel) or len(scheme.key.numbers) == 1:
        return hypothesis
    alone = replace(scheme, key=Key((scheme.key[0],)))
    return replace(hypothesis, scheme=alone, marked_share=scheme.share_a)


@dataclass(frozen=True)
class BackgroundSource:
    path: str
    sha256: str  # of its one file, or else of its files' digests in a row
    marked: int  # how many of its documents plainly carry a mark


@dataclass(frozen=True, eq=False)
class Setup:
    watermarks: Sequence[Watermark]
    settings: Settings
    hypotheses: Sequence[Hypothesis]  # those that share a tokenizer are side by side
    background: Sequence[BackgroundSource] = ()
    published: Mapping[str, str] = field(default_factory=dict)  # by name, such a key's source
    remotes: Sequence[RemoteDetector] = ()

    @classmethod
    def of(cls, watermarks: Sequence[Watermark], settings: Settings) -> "Setup":
        if len({(mark.name, mark.tenant) for mark in watermarks}) < len(watermarks):
            raise WmkError("two watermarks have the same name; give each its own")
        if settings.model:
            require_extra("torch", "--model")
        by_tokenizer: dict[Tokenizer, list[Hypothesis]] = {}
        for watermark in watermarks:
            tokenizer = load_tokenizer(watermark.tokenizer or settings.model or DEFAULT_MODEL)
            tried = Tried(watermark.name, watermark.scheme, tokenizer.source)
            sized = keyed_scheme(watermark).for_vocabulary(
                tokenizer.model_vocabulary_size, tokenizer.length
            )
            if tenants := tenants_of(watermark):
                _ = tenants.ids  # read here, since a worker may not see the file
            for scheme in sized.variants():
                statistic = scheme.statistic(settings.score_name, settings.bayesian)
                hypothesis = Hypothesis(tried, scheme, statistic, tokenizer, tenants=tenants)
                if watermark.tenant is not None:
                    hypothesis = replace(for_one_tenant(hypothesis), tenant=watermark.tenant)
                by_tokenizer.setdefault(tokenizer, []).append(hypothesis)
        return cls(watermarks, settings, [h for group in by_tokenizer.values() for h in group])

    def changed(self, **settings: Any) -> "Setup":
        """The tokenizers stay, even if they were those of a `model` that is dropped."""
        changed = replace(self.settings, **settings)
        hypotheses = [
            replace(h, statistic=h.scheme.statistic(changed.score_name, changed.bayesian))
            for h in self.hypotheses
        ]
        return replace(self, settings=changed, hypotheses=hypotheses)

    def testing(self, hypotheses: Sequence[Hypothesis]) -> "Setup":
        """For one batch, whose hypotheses stand in for all of these."""
        narrowed = replace(self, hypotheses=hypotheses)
        vars(narrowed).update(tried=self.tried, keys=self.keys)
        return narrowed

    @cached_property
    def key_groups(self) -> dict[Tokenizer, list[list[Hypothesis]]]:
        """Each hypothesis alone, but for the long lists that differ only in their keys.

        Those are ranked by plain sums, so not where more than that was asked for.
        """
        settings, alike = self.settings, defaultdict(list)
        is_plain = not (settings.model or settings.locate)
        if is_plain and len(self.hypotheses) >= _LONG_LIST:
            for h in self.hypotheses:
                is_listed = h.scheme.name in TENANT_SCHEMES and len(h.scheme.key.numbers) == 1
                if is_listed and not (h.tenants or h.tenant or self.takes_named_tenant(h)):
                    alike[h.tokenizer, replace(h.scheme, key=Key((0,)))].append(h)
        lists = [group for group in alike.values() if len(group) >= _LONG_LIST]
        listed = {h for group in lists for h in group}
        return {
            tokenizer: [[h] for h in own if h not in listed]
            + [group for group in lists if group[0].tokenizer is tokenizer]
            for tokenizer, own in self.by_tokenizer.items()
        }

    @cached_property
    def searched_keys(self) -> int:
        """How many keys are ranked for each reading."""
        groups = [group for own in self.key_groups.values() for group in own]
        tenants = [h.tenants for h in self.hypotheses if self.settings.tenants == "all"]
        return sum(len(g) for g in groups if len(g) > 1) + sum(len(t.ids) for t in tenants if t)

    def takes_named_tenant(self, hypothesis: Hypothesis) -> bool:
        """A record's tenant applies to the entries that list tenants, or to all if none does."""
        is_named = self.settings.tenants == "named"
        return is_named and bool(hypothesis.tenants or not self._lists_tenants)

    @cached_property
    def _lists_tenants(self) -> bool:
        return any(hypothesis.tenants for hypothesis in self.hypotheses)

    @cached_property
    def by_tokenizer(self) -> dict[Tokenizer, list[Hypothesis]]:
        groups: dict[Tokenizer, list[Hypothesis]] = {}
        for hypothesis in self.hypotheses:
            groups.setdefault(hypothesis.tokenizer, []).append(hypothesis)
        return groups

    @cached_property
    def tried(self) -> tuple[Tried, ...]:
        by_name = {hypothesis.tried.name: hypothesis.tried for hypothesis in self.hypotheses}
        return tuple(by_name[watermark.name] for watermark in self.watermarks)

    @cached_property
    def is_keyless(self) -> bool:
        """Whether it holds no secret key, as for `wmk inspect`."""
        return all(watermark.name in self.published for watermark in self.watermarks)

    @cached_property
    def public_keys(self) -> Mapping[str, str]:
        """`published`, or else the user's own watermarks that have such a key."""
        return self.published or {
            mark.name: "a published example"
            for mark in self.watermarks
            if is_published(master_numbers(mark))
        }

    @cached_property
    def keys(self) -> frozenset[int]:
        """Only so that they can be concealed where a scanned text holds one."""
        if self.is_keyless:
            return frozenset()
        keys = (key for watermark in self.watermarks for key in secret_numbers(watermark))
        return frozenset(map(abs, keys))

    @property
    def background_paths(self) -> list[str]:
        return [source.path for source in self.background]

    def __repr__(self) -> str:
        return f"Setup({list(self.watermarks)!r})"

    def warnings(self) -> list[Note]:
        """What may mislead on any text."""
        if self.is_keyless:  # a match says it of its own key
            return []
        short = dict.fromkeys(h.tried.name for h in self.hypotheses if h.shares_common_words)
        warnings = [short_context(list(short))] if short else []
        if self._overlapping:
            warnings.append(overlapping_keys(self._overlapping))
        return warnings + [marked_background(s.path, s.marked) for s in self.background if s.marked]

    @cached_property
    def _overlapping(self) -> list[str]:
        """The watermarks that share a key, or a layer's key, and would hash it alike."""
        holders: dict[tuple[object, ...], str] = {}
        names: dict[str, None] = {}
        for hypothesis in self.hypotheses:
            scheme, name = hypothesis.scheme, hypothesis.tried.name
            hashing = (hypothesis.tokenizer, scheme.name, scheme.context_tokens, scheme.generator)
            for key in scheme.key.numbers:
                first = holders.setdefault((*hashing, getattr(scheme, "seeding", None), key), name)
                if first != name:
                    names |= {first: None, name: None}
        return list(names)

    def assumptions(self) -> list[Note]:
        """The defaults that were taken, any of which could hide a mark if it is wrong."""
        notes = [assumed_background(source.path) for source in self.background]
        if self.settings.model:
            notes.append(assumed_model(self.settings.model))
        if self.settings.tenants == "named":
            notes.append(NAMED_TENANTS_TRIED)
        schemes: dict[str, list[Scheme]] = {}
        for hypothesis in self.hypotheses:
            schemes.setdefault(hypothesis.tried.name, []).append(hypothesis.scheme)
        for mark, tried in zip(self.watermarks, self.tried, strict=True):
            if mark.tenant is not None:
                notes.append(one_tenant_tried(mark.name, mark.tenant))
            if not mark.tokenizer:
                notes.append(assumed_tokenizer(tried.tokenizer))
            sizes = {s.vocabulary for s in schemes[mark.name] if isinstance(s, GreenList)}
            if sizes and "vocab_size" not in mark.params:
                notes.append(assumed_vocabulary(sorted(sizes), tried.tokenizer))
            notes += (note for scheme in schemes[mark.name] for note in scheme.assumptions())
        if self.is_keyless:  # no flag changes a published key's settings
            notes = [note.without_remedy() for note in notes if note.code != "assumed_vocabulary"]
        return list(dict.fromkeys(notes))

    def scope(self) -> list[Note]:
        """What was looked for, where the user named no watermark."""
        if not self.is_keyless:
            return []
        tokenizers = [tokenizer.source for tokenizer in self.by_tokenizer]
        urls = [remote.address.url for remote in self.remotes]
        return looked_for(len(set(self.published.values())), tokenizers, urls)
