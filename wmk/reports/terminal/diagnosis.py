"""What `wmk diagnose` says: an entry for wmk.toml, and sentences about it. Never the key."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from wmk.config.files import Entry
from wmk.config.selection import KEY_VARIABLE
from wmk.core.hub import DEFAULT_MODEL
from wmk.evaluation.diagnosis.search import TESTED_TOKENS
from wmk.evaluation.diagnosis.search_space import FINER_SETTINGS
from wmk.evaluation.diagnosis.tokenizers import Attempt, Diagnosis
from wmk.schemes.watermark import Watermark

_LEAVE_NO_TRACE = ("bias", "leaves", "rho")
_ENOUGH_TOKENS = 500


def toml_entry(found: Attempt) -> str:
    guess = found.fit.guess
    entry = {"name": guess.scheme, "scheme": guess.scheme, "tokenizer": found.tokenizer}
    entry |= {"key_env": KEY_VARIABLE, "key_format": "hex" if guess.key_format == "hex" else None}
    lines = (
        f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
        for name, value in (entry | _settings(found)).items()
        if value is not None
    )
    return "[[watermark]]\n" + "".join(lines)


def _settings(found: Attempt) -> dict[str, Any]:
    """Those that were searched or kept, defaults included, so that the entry can be checked."""
    guess = found.fit.guess
    every = guess.watermark().params
    return {name: every[name] for name in every if name in guess.params or name in FINER_SETTINGS}


def explain_fit(diagnosis: Diagnosis, present: Sequence[Entry]) -> Iterator[str]:
    found = diagnosis.best
    guess = found.fit.guess
    yield (
        f"Found {guess.scheme}: p = {_p_value(found.fit.log_p)} on {found.fit.scored_tokens:,} "
        "scored tokens, with the whole search paid for."
    )
    nearest = min((_differences(found, entry) for entry in present), key=_distance)
    if nearest:
        yield "It differs from the present settings:"
        yield from (f"  {difference}" for difference in nearest.values())
    else:
        yield "These are the present settings. If single texts are missed, try detect --pool."
    if found.tokenizer is None:
        yield "The mark is in the saved token ids. To read text too, add the model's tokenizer."
    if "vocab_size" in guess.params and guess.params.get("rng") != "cpu" and guess.is_slow:
        yield "On a GPU, near values of vocab_size fit alike; check it against the model's config."
    if "gpu" in guess.params:
        yield "Several GPUs may give these values. If you know which ran the model, name that one."
    if unknown := [name for name in _LEAVE_NO_TRACE if name in guess.watermark().params]:
        yield f"Detection does not need {' or '.join(unknown)}, so that was not searched for."
    yield f"Save the entry as wmk.toml, and put the key in {KEY_VARIABLE}."


def _differences(found: Attempt, present: Entry) -> dict[str, str]:
    """A phrase for each setting that differs, by its name."""
    guess = found.fit.guess
    before: dict[str, Any] = {"scheme": present.scheme, "key_format": present.key_format}
    after: dict[str, Any] = {"scheme": guess.scheme, "key_format": guess.key_format}
    if found.tokenizer:
        before["tokenizer"] = present.tokenizer or DEFAULT_MODEL
        after["tokenizer"] = found.tokenizer
    given = present.params if present.scheme == guess.scheme else {}
    before |= Watermark(guess.key, scheme=guess.scheme, **given).params
    after |= _settings(found)
    if before.get("rng") == "auto":  # it tries both
        after.pop("rng", None)
    # Another scheme's defaults are not the present settings, so they are not quoted.
    quoted = before if present.scheme == guess.scheme else ("scheme", "key_format", "tokenizer")
    return {
        name: f"{name} is {value}" + (f", not {before[name]}" if name in quoted else "")
        for name, value in after.items()
        if before.get(name) != value
    }


def _distance(differences: dict[str, str]) -> tuple[bool, int]:
    return "scheme" in differences, len(differences)


def explain_miss(diagnosis: Diagnosis, alpha: float) -> Iterator[str]:
    attempts = diagnosis.attempts
    guesses = [guess for attempt in attempts for guess in attempt.guesses]
    tokens = max(attempt.tokens for attempt in attempts)

    def values_of(name: str) -> str:
        values = {guess.params[name] for guess in guesses if name in guess.params}
        return ", ".join(map(str, sorted(values)))

    yield f"No settings fit this key at alpha {alpha:g}. {len(guesses):,} guesses were tried:"
    tried = {
        "schemes": ", ".join(Counter(guess.scheme for guess in guesses)),
        "the key read as": ", ".join(Counter(guess.key_format for guess in guesses)),
        "tokenizers": ", ".join(attempt.tokenizer or "none (saved ids)" for attempt in attempts),
        **{name: values_of(name) for name in ("context_width", "seeding", "vocab_size")},
        "generators": "the CPU's and CUDA's" if values_of("rng") else "",
        "GPUs": values_of("gpu"),
        "and for the best of them": ", ".join(FINER_SETTINGS),
    }
    yield from (f"  {name}: {values}" for name, values in tried.items() if values)
    yield "Likely causes:"
    if tokens < _ENOUGH_TOKENS:
        yield f"  The text is short ({tokens:,} tokens). Give {_ENOUGH_TOKENS} or more."
    elif tokens > TESTED_TOKENS:
        yield f"  Only a sample of {TESTED_TOKENS:,} tokens was tested. Give only marked text."
    yield "  Greedy decoding (temperature 0, or top-k 1) leaves no choice, and so no mark."
    yield "  Predictable text, such as code, lists or quotations, holds little. Give free prose."
    yield "  Another key marked it, or the key is incomplete. A list needs every key, in order."
    yield "  The model's tokenizer is not among these. Name it with --tokenizer."
    yield "  Marking was off, the text was rewritten, or its scheme is not one that wmk reads."


def _p_value(log_p: float) -> str:
    """By its logarithm, since the value itself can be too small for a float."""
    exponent, fraction = divmod(log_p / math.log(10), 1)
    return f"{min(10**fraction, 9.9):.1f}e{exponent:.0f}"
