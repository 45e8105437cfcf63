"""The variants of a sample and of a set-up that an evaluation tries, and their p-values."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from wmk.core.arrays import Floats, TokenIds
from wmk.core.errors import WmkError
from wmk.detector import Examiner, Setup, likeliest_ids, model_score_name
from wmk.evaluation.samples import Sample
from wmk.inputs.document import Document
from wmk.schemes.families.tournament import SCORES, Tournament
from wmk.schemes.watermark import Watermark, under_key

_OTHER_KEYS = 20
_DOCUMENTS_FOR_OTHER_KEYS = 1000

Documents = Sequence[Document]


def ids_of(document: Document) -> TokenIds:
    assert document.token_ids is not None
    return document.token_ids


def changed(sample: Documents, change: Callable[[TokenIds], TokenIds]) -> Documents:
    return [msgspec.structs.replace(d, token_ids=change(ids_of(d))) for d in sample]


def openings(sample: Documents, length: int) -> Documents:
    """Each once, since texts that part later may open alike."""
    cut = changed([d for d in sample if len(ids_of(d)) >= length], lambda ids: ids[:length])
    return list({ids_of(document).tobytes(): document for document in cut}.values())


class Distinct:
    """A sample's texts, each once: a copy is no new evidence, and would narrow the intervals."""

    def __init__(self, setup: Setup, sample: Sample, *, fewest_tokens: int = 0) -> None:
        self.documents: list[Document] = []
        self.as_ids: list[Document] = []  # for cutting and editing, which work on tokens
        self.groups: dict[str | None, set[int]] = {}  # their places in those lists
        places: dict[bytes, int] = {}
        left_out = Counter(sample.passed_over)
        every = likeliest_ids(sample.documents, setup.hypotheses[0].tokenizer)
        for document, ids in zip(sample.documents, every, strict=True):
            if len(ids) < fewest_tokens:
                left_out["too_short"] += 1
                continue
            place = places.setdefault(ids.tobytes(), len(places))
            self.groups.setdefault(document.group, set()).add(place)
            if place < len(self.documents):
                left_out["copies"] += 1
            else:
                self.documents.append(document)
                self.as_ids.append(Document(None, ids, document.prompt, document.source))
        self.sample = replace(sample, documents=self.documents, passed_over=left_out)

    @property
    def texts(self) -> list[str]:
        return [document.text for document in self.documents if document.text]


def p_values(setup: Setup, sample: Documents) -> Floats:
    found = []
    for finding in Examiner(setup).findings(sample):
        if finding.result.error:
            raise WmkError(f"{finding.result.source or 'a text'}: {finding.result.error}")
        found.append(finding.result.p_value)
    return np.array(found, np.float64)


def alone(setup: Setup, watermark: Watermark) -> Setup:
    own = [h for h in setup.hypotheses if h.tried.name == watermark.name]
    return replace(setup, watermarks=[watermark], hypotheses=own)


def score_name(setup: Setup) -> str:
    return model_score_name(setup) if setup.settings.model else setup.hypotheses[0].statistic.name


def by_score(setup: Setup) -> dict[str, Setup]:
    """One for each score that the scheme has, by the score's name."""
    scheme, plain = setup.hypotheses[0].scheme, setup.changed(model=None, bayesian=None, score=None)
    variants = [plain.changed(score=score) for score in SCORES if score != "bayesian"]
    if setup.settings.bayesian or (isinstance(scheme, Tournament) and scheme.scored_layers <= 32):
        variants.append(setup.changed(model=None, score="bayesian"))
    return {score_name(variant): variant for variant in (*variants, setup)}


def under_other_keys(setup: Setup, sample: Documents) -> Floats:
    """[keys, documents]. A key moves the p-values of templated documents all at once."""
    (watermark,), first = setup.watermarks, setup.hypotheses[0]
    spread = sample[:: math.ceil(len(sample) / _DOCUMENTS_FOR_OTHER_KEYS)]
    shape = (_OTHER_KEYS, len(first.scheme.key.numbers))
    keys = np.random.default_rng(0).integers(2 ** min(first.scheme.key_bits, 63), size=shape)
    rows, settings = [], replace(setup.settings, model=None)
    for key in keys.tolist():
        other = Setup.of([under_key(watermark, key, first.tried.tokenizer)], settings)
        hypotheses = [replace(h, background=first.background) for h in other.hypotheses]
        rows.append(p_values(replace(other, hypotheses=hypotheses), spread))
    return np.array(rows)
