"""Finds the settings of a mark from its key alone: the search, over tokenizers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from msgspec.structs import replace

from wmk.config.files import Entry
from wmk.core.errors import WmkError
from wmk.core.hub import DEFAULT_MODEL
from wmk.detector import Pool, Readings, Settings, Setup, relate
from wmk.evaluation.diagnosis.search import Fit, Search
from wmk.evaluation.diagnosis.search_space import Guess, stages, vocabulary_sizes
from wmk.inputs.document import Document
from wmk.schemes.keys import Key
from wmk.schemes.watermark import Watermark
from wmk.text.tokenizer import Tokenizer, load_tokenizer

_MOST_RECORDED_MODELS = 5
_Origin = Literal["named", "cached", "no tokenizer"]


@dataclass(frozen=True)
class Attempt:
    """The search under one tokenizer; or with None, of saved ids as they are."""

    tokenizer: str | None
    tokens: int
    guesses: Sequence[Guess]
    fit: Fit


@dataclass
class Diagnosis:
    attempts: list[Attempt] = field(default_factory=list)
    unavailable: dict[str, str] = field(default_factory=dict)  # tokenizers, and why

    @property
    def fits(self) -> bool:
        return any(attempt.fit.passes for attempt in self.attempts)

    @property
    def best(self) -> Attempt:
        return min(self.attempts, key=lambda attempt: attempt.fit.log_p)


def find_settings(
    documents: Sequence[Document],
    keys: Mapping[str, Key],
    tokenizers: Sequence[str],
    present: Sequence[Entry],
    alpha: float,
    on_start: Callable[[str | None], None] = lambda _: None,
) -> Diagnosis:
    """Every tokenizer that might be tried gets an equal share of alpha, though a fit ends it."""
    for asked_for in tokenizers:
        _ = load_tokenizer(asked_for).exact  # an error, where any other is passed over
    plan = _plan(documents, [*tokenizers, *filter(None, (entry.tokenizer for entry in present))])
    shares, diagnosis = sum(map(len, plan.values())), Diagnosis()
    given_sizes = [e.params["vocab_size"] for e in present if "vocab_size" in e.params]
    seen, ids_were_searched = set(), False
    for origin, names in plan.items():
        if diagnosis.fits or (origin == "no tokenizer" and ids_were_searched):
            break
        searches = {}
        for name, tokenizer in _available(names, diagnosis):
            if not (own := _as_read_by(tokenizer, documents, origin)):
                continue
            ids_were_searched |= any(document.token_ids is not None for document in own)
            pooled = _pooled(tokenizer, own)
            largest = int(pooled.batch.ids.max(initial=0))
            usual = vocabulary_sizes(tokenizer if name else None, largest, padded=origin == "named")
            sizes = [size for size in dict.fromkeys([*given_sizes, *usual]) if size > largest]
            if (same := (pooled.batch.ids.tobytes(), *sizes)) not in seen:  # models share them
                seen.add(same)
                on_start(name)
                searches[name] = Search(pooled, stages(keys, sizes, present), shares, alpha)
        diagnosis.attempts += _run_side_by_side(searches)
    if not diagnosis.attempts:
        raise WmkError("no tokenizer could be loaded; name the generating model's with --tokenizer")
    return diagnosis


def _pooled(tokenizer: Tokenizer, documents: Sequence[Document]) -> Readings:
    """Pooling uses no key, so any watermark with this tokenizer serves."""
    pool = Pool(Setup.of([Watermark(0, tokenizer=tokenizer.source)], Settings()))
    pool.add(documents)
    return pool.readings()[0]


def _run_side_by_side(searches: Mapping[str | None, Search]) -> list[Attempt]:
    """A stage of every search at a time, since related tokenizers may each fit in part."""
    fits: dict[str | None, list[Fit]] = {name: [] for name in searches}
    for round_of_stages in zip_longest(*(search.stages for search in searches.values())):
        for (name, search), stage in zip(searches.items(), round_of_stages, strict=True):
            fits[name] += [search.best_fit(stage)] if stage else []
        if any(fit.passes for own in fits.values() for fit in own):
            break
    return [
        Attempt(
            tokenizer=name,
            tokens=int(search.pooled.batch.reading_offsets[1]),
            guesses=search.guesses,
            fit=min(fits[name], key=lambda fit: fit.log_p),
        )
        for name, search in searches.items()
    ]


def _plan(
    documents: Sequence[Document], named: Sequence[str]
) -> dict[_Origin, Sequence[str | None]]:
    models = Counter(document.model for document in documents if document.model)
    recorded = [model for model, _ in models.most_common(_MOST_RECORDED_MODELS)]
    first = list(dict.fromkeys([*named, *recorded]))
    cached = []
    if any(document.text for document in documents):
        cached = [name for name in _cached_tokenizers() if name not in first]
        cached = cached if named or cached or DEFAULT_MODEL in first else [DEFAULT_MODEL]
    has_ids = any(document.token_ids is not None for document in documents)
    return {"named": first, "cached": cached, "no tokenizer": [None] if has_ids else []}


def _cached_tokenizers() -> list[str]:
    import huggingface_hub as hub
    from huggingface_hub.errors import CacheNotFound

    try:
        models = [repo.repo_id for repo in hub.scan_cache_dir().repos if repo.repo_type == "model"]
    except (CacheNotFound, OSError):
        return []
    found = {name: hub.try_to_load_from_cache(name, "tokenizer.json") for name in sorted(models)}
    return [name for name, path in found.items() if isinstance(path, str)]


def _available(
    names: Sequence[str | None], diagnosis: Diagnosis
) -> Iterator[tuple[str | None, Tokenizer]]:
    """Saved ids go with the default tokenizer, which they never load."""
    for name in names:
        tokenizer = load_tokenizer(name or DEFAULT_MODEL)
        try:
            if name:
                _ = tokenizer.exact
        except WmkError as error:
            diagnosis.unavailable[tokenizer.source] = str(error)
        else:
            yield name, tokenizer


def _as_read_by(
    tokenizer: Tokenizer, documents: Sequence[Document], origin: _Origin
) -> list[Document]:
    """Without ids that may be another tokenizer's, whose mark would be put down to this one."""
    if origin == "no tokenizer":
        return [replace(d, text=None) for d in documents if d.token_ids is not None]
    kept = []
    for document in documents:
        ids = document.token_ids
        if ids is None:
            kept.append(document)
        elif document.text:
            is_own = relate(tokenizer, ids, document.text) not in ("unrelated", "label")
            kept.append(document if is_own else replace(document, token_ids=None))
        elif origin == "named" and ids.max(initial=0) < (tokenizer.known_size or 0):
            kept.append(document)
    return kept
