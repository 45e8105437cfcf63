"""The one road from documents to results: prepare, run the trials, decide, explain."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from msgspec import structs

from wmk.core.cores import map_ahead
from wmk.core.devices import expects_card
from wmk.core.kernel_choice import repeated
from wmk.core.secrets import concealed
from wmk.detector.decide import Trials, decide
from wmk.detector.explain.findings import Findings
from wmk.detector.explain.places import repairs
from wmk.detector.explain.repetition import repetition_findings
from wmk.detector.hypotheses import Setup
from wmk.detector.keyless import add_keyless_evidence
from wmk.detector.notes import NO_TENANT, Notes, beyond_vocabulary
from wmk.detector.power import power, too_predictable
from wmk.detector.readings.prepare import prepare
from wmk.detector.readings.readings import Readings
from wmk.detector.result import Finding, Repair, by_field, failure, without_key
from wmk.detector.scorer.dispatch import Scorer
from wmk.detector.trials.finalists import hypotheses_for
from wmk.detector.trials.outcomes import Trial
from wmk.detector.trials.run import run_trials
from wmk.detector.trials.sums import sum_trials
from wmk.inputs.document import Document
from wmk.inputs.shards.batching import BATCH_TOKENS, batches
from wmk.labels.in_text import without_labels
from wmk.text.line_ends import normalised
from wmk.text.restoring.copies import restorations, unhidden
from wmk.text.tokenizer import load_tokenizer

_SLOW_BATCH_TOKENS = 4096  # few, so that progress shows
_CARD_MODEL_BATCH_TOKENS = 65_536  # two of a model's largest passes
_HASHES_IN_A_BATCH = 10**9  # of a search of many keys, so that results keep coming


def examine(setup: Setup, documents: Sequence[Document], expected_tokens: int = 0) -> list[Finding]:
    """`expected_tokens` is the size of the whole job, of which this is one batch."""
    if source := setup.settings.repetition_tokenizer:
        return repetition_findings(documents, load_tokenizer(source), setup.settings.repetition)
    suspects: Sequence[int] = range(len(documents))
    if setup.hypotheses:
        prepared, notes = read(setup, documents)
        with repeated(expected_tokens / max(len(prepared[0].batch.ids), 1)):
            findings, suspects = examine_readings(setup, prepared, notes), notes.may_be_labelled
    else:
        findings = [failure(d, d.error) if d.error else without_key(d) for d in documents]
    if setup.is_keyless:
        for document, finding in zip(documents, findings, strict=True):
            if finding.result.verdict != "error":
                finding.result = structs.replace(finding.result, **by_field(_repairs(document)))
    add_keyless_evidence(setup, documents, findings, suspects)
    return findings


def _repairs(document: Document) -> list[Repair]:
    """Also of hidden characters that are too few to be worth a reading."""
    text = normalised(without_labels(document.text or ""))
    return repairs(document, [*restorations(text), *unhidden(text)])


def examine_all(
    setup: Setup, documents: Iterable[Document], count: int = 0
) -> Iterator[list[Finding]]:
    """A batch at a time, while the next is gathered. `count` is of all the documents expected."""

    def examine_numbered(numbered: tuple[int, list[Document]]) -> list[Finding]:
        done, batch = numbered
        with repeated(max(count / len(batch), done)):  # or else expect as many batches again
            return examine(setup, batch)

    numbered = enumerate(batches(documents, batch_tokens(setup)))
    if setup.settings.model:  # torch fills the cores by itself
        return map(examine_numbered, numbered)
    return map_ahead(examine_numbered, numbered)


def batch_tokens(setup: Setup) -> int:
    if setup.settings.model and expects_card(setup.settings.device):
        return _CARD_MODEL_BATCH_TOKENS
    if setup.settings.model or setup.remotes:
        return _SLOW_BATCH_TOKENS
    if keys := setup.searched_keys:
        return min(max(_HASHES_IN_A_BATCH // keys, 1), BATCH_TOKENS)
    return BATCH_TOKENS


def read(setup: Setup, documents: Sequence[Document]) -> tuple[list[Readings], Notes]:
    """`prepare`, and then refuse ids that a scheme has no value for: they mean a wrong set-up."""
    prepared, notes = prepare(documents, list(setup.by_tokenizer), restore=setup.settings.clean)
    conceal = partial(concealed, keys=setup.keys)
    notes.errors = {number: error.censored(conceal) for number, error in notes.errors.items()}
    if setup.settings.tenants == "named":
        for number in (n for n, document in enumerate(documents) if document.tenant is None):
            notes.errors.setdefault(number, NO_TENANT)
    for readings in prepared:
        group = setup.by_tokenizer[readings.tokenizer]
        narrowest = min(group, key=lambda hypothesis: hypothesis.scheme.largest_token)
        for reading in readings.batch.sequences_beyond(narrowest.scheme.largest_token):
            error = beyond_vocabulary(narrowest.tried.name)
            notes.errors.setdefault(int(readings.owners[reading]), error)
    return prepared, notes


def examine_readings(setup: Setup, prepared: Sequence[Readings], notes: Notes) -> list[Finding]:
    hypotheses, trials, read_by, reader = [], [], [], None
    if setup.settings.model:
        from wmk.detector.trials.model.reader import ModelReader

        reader = ModelReader(setup.settings)
    for readings in prepared:
        group = hypotheses_for(setup, readings, notes)
        hypotheses += group
        trials += run_trials(group, readings, setup.settings, notes, reader)
        read_by += [readings] * len(group)
    documents, setup = prepared[0].documents, setup.testing(hypotheses)
    sharing = np.array([document.sharing_alpha for document in documents], np.int64)
    tested = [
        Trials(h.tried.name, own, read.owners, sharing[read.owners], h.weight, h.stands_for)
        for h, own, read in zip(hypotheses, trials, read_by, strict=True)
    ]
    predictable = too_predictable(tested, len(documents), setup.settings)
    decision = decide(tested, predictable, setup.settings)
    powers = power(setup, documents, notes, tested)
    return Findings(setup, read_by, trials, decision, powers, notes).all()


def whole_trials(setup: Setup, readings: Readings) -> list[Trial]:
    """Each hypothesis's plain sum, with nothing paid for. `decide_search` pays for them."""
    totals = Scorer(setup.settings).totals(setup.hypotheses, readings.batch)
    return sum_trials(setup.hypotheses, totals, readings.batch, setup.settings.alpha)


def model_score_name(setup: Setup) -> str:
    """What a model makes of the first hypothesis's score."""
    from wmk.detector.trials.model.reader import ModelReader
    from wmk.detector.trials.model.replay import SCORE_NAME

    hypothesis = setup.hypotheses[0]
    shared = ModelReader(setup.settings).shares(hypothesis.tokenizer)
    return SCORE_NAME if shared and hypothesis.scheme.replay_limit > 0 else "surprise-weighted"
