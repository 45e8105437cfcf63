"""Reads text that is known to be unmarked, so that its common n-grams need not be scored.

Under one key such an n-gram has the same value wherever it occurs, so it pushes all the documents
that share it toward a false alarm together.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wmk.core.arrays import Array
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.core.notes import at_line
from wmk.detector.hypotheses import BackgroundSource, Setup
from wmk.detector.pipeline import examine_readings, read
from wmk.detector.readings.phrases import CommonPhrases, phrase_hashes
from wmk.detector.readings.readings import Readings
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import STDIN, Reader
from wmk.inputs.shards.batching import batches
from wmk.text.tokenizer import Tokenizer

MAX_BACKGROUND_TOKENS = 2**25
_COMMON = 0.01  # of a path's documents
_PLAINLY_MARKED = 1e-9  # an alpha that no template reaches, even under an unlucky key

_Kind = tuple[Tokenizer, int]  # with a context width


def with_background(setup: Setup, paths: Sequence[str], read_options: ReadOptions) -> Setup:
    """Each path is counted apart, so that one template is not lost among a thousand essays."""
    if not paths:
        return setup
    if STDIN in paths:
        raise WmkError("--background takes a file or a folder, not stdin; save the text first")
    read_options = replace(read_options, unreadable_is_error=True)
    plain = setup.changed(
        model=None,
        prompt=None,
        locate=False,
        trace=False,
        with_spans=False,
        tenants="none",
        alpha=_PLAINLY_MARKED,
    )
    sources, by_path = zip(*(_read(plain, path, read_options) for path in paths), strict=True)
    common = {
        kind: CommonPhrases(kind[1], np.unique(np.concatenate([own[kind] for own in by_path])))
        for kind in by_path[0]
    }
    hypotheses = [
        replace(h, background=common[h.tokenizer, h.scheme.context_tokens])
        for h in setup.hypotheses
    ]
    return replace(setup, hypotheses=hypotheses, background=sources)


def _read(
    setup: Setup, path: str, read_options: ReadOptions
) -> tuple[BackgroundSource, dict[_Kind, Array]]:
    """What the path holds, and the hashes of its common n-grams."""
    seen: dict[_Kind, list[Array]] = {
        (h.tokenizer, h.scheme.context_tokens): [] for h in setup.hypotheses
    }
    documents = tokens = marked = 0
    digests: dict[str, str] = {}
    for part in batches(Reader(read_options, digests=digests).read([path])):
        documents, tokens = documents + len(part), tokens + sum(d.size for d in part)
        if tokens > MAX_BACKGROUND_TOKENS:
            raise WmkError(
                f"the background {path} has over {MAX_BACKGROUND_TOKENS:,} tokens; give a sample, "
                "for which a few thousand documents are enough"
            )
        prepared, notes = read(setup, part)
        for number, error in notes.errors.items():
            place = at_line(part[number].source, part[number].line)
            raise WmkError(f"the background {place}: {error}")
        marked += sum(
            f.result.verdict == "detected" for f in examine_readings(setup, prepared, notes)
        )
        by_tokenizer = {readings.tokenizer: readings for readings in prepared}
        for (tokenizer, width), found in seen.items():
            found.append(_once_a_document(by_tokenizer[tokenizer], width))
    if not documents:
        raise WmkError(f"the background {path} has no document; check --background")
    common = {}
    for kind, found in seen.items():
        hashes, counts = np.unique(np.concatenate(found), return_counts=True)
        common[kind] = hashes[counts >= math.ceil(_COMMON * documents)]
    digest = "".join(digests.values())
    if len(digests) != 1:
        digest = hashlib.sha256(digest.encode()).hexdigest()
    return BackgroundSource(path, digest, marked), common


def _once_a_document(readings: Readings, width: int) -> Array:
    """The n-grams of all its readings, with those that open a text against a context of zeros."""
    zeros = np.zeros(width, np.uint32)
    batch = TokenBatch.of([np.append(zeros, readings.batch[n]) for n in range(len(readings.batch))])
    whole = batch.full_context(width)
    hashes = phrase_hashes(batch, width)[whole]
    owners = np.repeat(readings.owners, np.diff(batch.offsets))[whole]
    _, firsts = np.unique(hashes + owners.astype(np.uint64), return_index=True)
    return hashes[firsts]
