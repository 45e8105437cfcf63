"""A card gives the CPU's results, or is caught. Torch's CPU device stands in for one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import wmk
from tests.schemes.promise import marked_ids
from tests.support import COMPLETIONS, CONFIG, KEY, MARKED, batch_of, random_ids, write_lines
from wmk.core.devices import Card
from wmk.detector.gate.rules import Gate
from wmk.detector.hypotheses import Setup
from wmk.detector.scan import in_order
from wmk.detector.scan.job import Job
from wmk.detector.scorer import card, checked, cpu, dispatch
from wmk.detector.scorer.jobs import Sums, Texts
from wmk.detector.settings import Settings
from wmk.inputs.assembly import Pending
from wmk.inputs.options import ReadOptions
from wmk.inputs.shards import plan
from wmk.schemes.tenants import TENANT_SCHEMES
from wmk.schemes.watermark import keyed_scheme

BEFORE, AFTER = random_ids(0, 2, 700).tolist()
TEXTS = [
    *(row["token_ids"] for row in COMPLETIONS[::3]),
    BEFORE + MARKED[0]["token_ids"] + AFTER,
    *(AFTER[:size] for size in (0, 3, 20, 21, 120)),
    AFTER[:5] * 100,
]
TENANTS = [f"acct-{number}" for number in range(300)]


@pytest.fixture
def trips(monkeypatch):
    """The names of the card's functions, as they are called."""
    calls = []
    for name in ("sums", "best_keys"):
        real = getattr(card, name)
        monkeypatch.setattr(card, name, lambda *a, n=name, f=real: calls.append(n) or f(*a))
    return calls


@pytest.fixture
def every_search_is_large(monkeypatch):
    monkeypatch.setattr(dispatch, "_HASHES_THAT_REPAY_A_TRIP", 0)
    monkeypatch.setattr(dispatch, "_SECONDS_TO_START_A_CARD", 0)


def tenants_texts(entry):
    own = marked_ids(keyed_scheme(entry.for_tenant("acct-217")), 3).tolist()
    return [*TEXTS, own, BEFORE + own + AFTER]


@pytest.mark.parametrize("options", [{}, {"score": "mean"}, {"locate": True}], ids=str)
def test_a_card_gives_the_cpus_results(any_card, trips, options):
    marks = [wmk.Watermark(KEY), wmk.Watermark(2**64 - 1, name="wide", context_width=6, depth=11)]
    on_cpu, on_card = (wmk.Detector(marks, device=d, **options) for d in ("cpu", "cuda"))
    assert on_card.detect_many(TEXTS) == on_cpu.detect_many(TEXTS)
    if not options:
        assert on_card.detect_pooled(TEXTS) == on_cpu.detect_pooled(TEXTS)
    assert "sums" in trips


def test_apples_gpu_is_given_no_scoring(no_card_yet, monkeypatch):
    """Where torch has no such device, any work that went there would fail."""
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    on_cpu, on_mps = (
        wmk.Detector(wmk.Watermark(KEY), device=d).detect_many(TEXTS) for d in ("cpu", "mps")
    )
    assert on_mps == on_cpu


def test_every_scheme_goes_through_the_scorer_with_a_background(any_card, trips):
    background = write_lines(Path("background.jsonl"), [{"token_ids": BEFORE}] * 5)
    on_cpu, on_card = (
        wmk.Detector(config=CONFIG, device=device, background=background).detect_many(TEXTS)
        for device in ("cpu", "cuda")
    )

    def exact(result):
        return result.verdict, result.watermark, result.scored_tokens, result.background_tokens

    assert list(map(exact, on_card)) == list(map(exact, on_cpu))
    assert [r.log10_p for r in on_card] == pytest.approx([r.log10_p for r in on_cpu], abs=1e-8)
    assert trips and any(result.background_tokens for result in on_card)


@pytest.mark.parametrize("scheme", TENANT_SCHEMES)
def test_a_card_ranks_tenants_as_the_cpu_does(any_card, trips, monkeypatch, scheme):
    monkeypatch.setattr(card, "_HASHES_AT_ONCE", 300_000)
    entry = wmk.Watermark(42, scheme=scheme, tenants=TENANTS)
    texts = tenants_texts(entry)
    on_cpu, on_card = (wmk.Detector(entry, device=d).detect_many(texts) for d in ("cpu", "cuda"))
    assert [r.tenant for r in on_card] == [r.tenant for r in on_cpu]
    assert [r.log10_p for r in on_card] == pytest.approx([r.log10_p for r in on_cpu], abs=1e-8)
    assert (on_card[-2].tenant, "best_keys" in trips) == ("acct-217", True)


def test_auto_takes_a_card_only_for_a_large_search(stand_in, trips, logged, monkeypatch):
    entry = wmk.Watermark(42, tenants=TENANTS)
    wmk.Detector(entry).detect_many(TEXTS)
    assert (trips, logged) == ([], [])
    monkeypatch.setattr(dispatch, "_HASHES_THAT_REPAY_A_TRIP", 1e5)
    monkeypatch.setattr(dispatch, "HASHES_A_SECOND", 1e3)
    wmk.Detector(entry).detect_many(TEXTS)
    assert (set(trips), logged) == ({"best_keys"}, ["Using torch's CPU device in place of a GPU."])


def test_a_large_search_imports_no_torch_where_there_is_no_driver():
    if torch.cuda.is_available():
        pytest.skip("this machine has a driver")
    script = (
        "import sys; from wmk.core.devices import card_for; "
        "print(card_for('auto'), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "None False\n"


def wrong(scores):
    return scores + 1


def wrong_for_some_keys(scores):
    scores[3::4] += 1
    return scores


def failing(_):
    raise RuntimeError("CUDA error: an illegal memory access was encountered")


def out_of_memory(_):
    raise torch.OutOfMemoryError("CUDA out of memory")


def spoil(monkeypatch, fault, after):
    """Make the card's hashing go wrong, once it has been right a number of times."""
    real, calls = card.CardBatch.philox, []

    def philox(*arguments):
        calls.append(None)
        return fault(real(*arguments)) if len(calls) > after else real(*arguments)

    monkeypatch.setattr(card.CardBatch, "philox", philox)
    return calls


FAULTS = [(wrong, "gave a wrong answer"), (failing, "failed"), (out_of_memory, "ran out of memory")]


@pytest.mark.parametrize("after", [0, 2], ids=["from the start", "in mid-run"])
@pytest.mark.parametrize(("fault", "said"), [*FAULTS, (wrong_for_some_keys, "gave a wrong")])
def test_auto_goes_back_to_the_cpu_with_one_warning(
    stand_in, every_search_is_large, logged, monkeypatch, fault, said, after
):
    entry = wmk.Watermark(42, tenants=TENANTS)
    texts, calls = tenants_texts(entry), spoil(monkeypatch, fault, after)
    expected = wmk.Detector(entry, device="cpu").detect_many(texts)
    for _ in range(3):
        assert wmk.Detector(entry).detect_many(texts) == expected
    _, warning = logged
    assert (warning.startswith(f"the GPU {said}"), len(calls)) == (True, after + 1)


@pytest.mark.parametrize("after", [0, 1], ids=["from the start", "in mid-run"])
@pytest.mark.parametrize(("fault", "said"), FAULTS)
def test_a_card_that_was_asked_for_is_an_error(run, stand_in, monkeypatch, fault, said, after):
    spoil(monkeypatch, fault, after)
    log = write_lines(Path("log.jsonl"), MARKED)
    ran = run("detect", log, "--key", KEY, "--device", "cuda", "--format", "jsonl")
    assert (ran.status, ran.out) == (2, "")
    assert ran.err.startswith("Using torch's CPU device")
    assert f"the GPU {said} while scoring" in ran.err
    assert "use --device cpu" in ran.err


def test_jobs_that_wait_for_the_card_go_as_one_batch(monkeypatch):
    marks = ((keyed_scheme(wmk.Watermark(KEY)), "weighted-mean"),)
    jobs = [Sums(marks, Texts(batch_of(*TEXTS[n::3]), None), 100) for n in range(3)]
    feeder = checked.CheckedCard(Card("cpu", is_required=True))
    feeder.sums(jobs[0])
    sizes, real = [], card.sums
    monkeypatch.setattr(card, "sums", lambda j, d: sizes.append(len(j.texts.batch)) or real(j, d))
    with ThreadPoolExecutor(3) as threads:
        with feeder._turn:
            answers = [threads.submit(feeder.sums, job) for job in jobs]
            while len(feeder._waiting) < 3:
                pass
        for job, answer in zip(jobs, answers, strict=True):
            found, right = answer.result(), cpu.sums(job)
            assert np.array_equal(found.scored, right.scored)
            for ours, theirs in zip(found.totals[0], right.totals[0], strict=True):
                assert np.array_equal(ours[..., : theirs.shape[-1]], theirs)
    assert (sizes, feeder._waiting) == ([len(TEXTS)], [])


@pytest.mark.parametrize("fault", [None, failing])
def test_workers_read_and_their_parent_feeds_the_card(run, any_card, trips, monkeypatch, fault):
    monkeypatch.setattr(in_order, "_TOKENS_THAT_REPAY_WORKERS", 0)
    monkeypatch.setattr(plan, "SHARD_BYTES", 8000)
    log = write_lines(Path("log.jsonl"), [{"token_ids": ids} for ids in TEXTS if ids] * 3)
    command = ("detect", log, "--key", KEY, "--format", "jsonl", "--jobs", 2, "--device")
    expected = run(*command, "cpu")
    if fault:
        spoil(monkeypatch, fault, 2)
    monkeypatch.setattr(dispatch.Scorer, "totals", None)  # only a worker may be asked
    ran = run(*command, "cuda")
    if fault:
        assert (ran.status, "the GPU failed while scoring" in ran.err) == (2, True)
    else:
        assert (ran.status, ran.out) == (expected.status, expected.out)
    assert len(trips) > 2


def test_a_clusters_driver_needs_no_card_to_hand_out_a_search(no_card_yet, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(in_order, "_TOKENS_THAT_REPAY_WORKERS", 0)
    monkeypatch.setattr(plan, "SHARD_BYTES", 8000)
    log = write_lines(Path("log.jsonl"), [{"token_ids": BEFORE}] * 20)
    entry = wmk.Watermark(42, tenants=map(str, range(1000)))
    gate = Gate(alpha=0.001, min_tokens=25)
    job = Job(Setup.of([entry], Settings(device="cuda")), ReadOptions(), gate, list)
    cluster = Mock(**{"capacity.return_value": 2, "submit.return_value": lambda: ([], Pending())})
    list(in_order.ShardRunner(job, [str(log)], lambda *_: cluster, always_on_workers=True).run())
    assert cluster.submit.call_count > 1
