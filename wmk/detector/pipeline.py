"""The one road from documents to results: prepare, run the trials, decide, explain."""

from collections.abc import Iterable, Iterator, Sequence

from wmk.core.compute import map_ahead
from wmk.core.kernel_choice import repeated
from wmk.core.secrets import concealed
from wmk.detector.decide import decide
from wmk.detector.explain.findings import Findings
from wmk.detector.hypotheses import Setup
from wmk.detector.readings.prepare import Remarks, prepare
from wmk.detector.readings.readings import Readings
from wmk.detector.result import Finding
from wmk.detector.trials.run import run_trials
from wmk.inputs.batching import BATCH_TOKENS, batches
from wmk.inputs.document import Document

_MODEL_BATCH_TOKENS = 4096  # small, so that progress shows


def judge(setup: Setup, documents: Sequence[Document], expected_tokens: int = 0) -> list[Finding]:
    """`expected_tokens` is the size of the whole job, of which this is one batch."""
    prepared, remarks = read(setup, documents)
    with repeated(expected_tokens / max(len(prepared[0].batch.ids), 1)):
        return judge_readings(setup, prepared, remarks)


def judge_all(
    setup: Setup, documents: Iterable[Document], count: int = 0
) -> Iterator[list[Finding]]:
    """A batch at a time, while the next is gathered. `count` is of all the documents expected."""

    def judge_numbered(numbered: tuple[int, list[Document]]) -> list[Finding]:
        done, batch = numbered
        with repeated(max(count / len(batch), done)):  # or else expect as many batches again
            return judge(setup, batch)

    numbered = enumerate(batches(documents, batch_tokens(setup)))
    if setup.settings.model:  # torch fills the cores by itself
        return map(judge_numbered, numbered)
    # On a CPU, a second batch in flight would only wait for the GIL.
    return map_ahead(judge_numbered, numbered, 2 if setup.settings.device == "cuda" else 1)


def batch_tokens(setup: Setup, *, local: bool = True) -> int:
    if setup.settings.model:
        return _MODEL_BATCH_TOKENS
    if setup.settings.device == "cuda" and local:
        from wmk.detector.trials.fused import batch_tokens_for_gpu

        return batch_tokens_for_gpu()
    return BATCH_TOKENS


def read(setup: Setup, documents: Sequence[Document]) -> tuple[list[Readings], Remarks]:
    """`prepare`, and then refuse ids that a scheme has no value for: they mean a wrong set-up."""
    prepared, remarks = prepare(documents, list(setup.by_tokenizer), restore=setup.settings.clean)
    remarks.errors = {n: concealed(error, setup.keys) for n, error in remarks.errors.items()}
    for readings in prepared:
        group = setup.by_tokenizer[readings.tokenizer]
        narrowest = min(group, key=lambda hypothesis: hypothesis.scheme.largest_token)
        for reading in readings.batch.sequences_beyond(narrowest.scheme.largest_token):
            remarks.errors.setdefault(
                int(readings.owners[reading]),
                f"it has token ids beyond the vocab_size of {narrowest.tried.name!r}; check that "
                "setting and the tokenizer",
            )
    return prepared, remarks


def judge_readings(setup: Setup, prepared: Sequence[Readings], remarks: Remarks) -> list[Finding]:
    trials, read_by, reader = [], [], None
    if setup.settings.model:
        from wmk.detector.trials.model.reader import ModelReader

        reader = ModelReader(setup.settings)
    for readings in prepared:
        group = setup.by_tokenizer[readings.tokenizer]
        trials += run_trials(group, readings, setup.settings, remarks, reader)
        read_by += [readings] * len(group)
    owners = [readings.owners for readings in read_by]
    decision = decide(trials, owners, len(prepared[0].documents), setup.settings.alpha)
    return Findings(setup, read_by, trials, decision, remarks).all()
