import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

import wmk
from tests.support import GPT2, LAYER_KEYS, every_scheme

MARKS = [
    *every_scheme()[:5],
    wmk.Watermark(7, scheme="kgw"),
    wmk.Watermark(8, context_width=1),
    None,
]


def logits_for(request, step):
    logits = torch.randn(1, 6, generator=torch.Generator().manual_seed(1000 * request + step))
    return wmk.warp(logits, wmk.Sampling(top_k=request % 3 * 2))


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(0, 11), unique=True, min_size=1), max_size=20), st.data())
def test_requests_that_join_move_and_leave_get_what_they_get_alone(steps, data):
    shared, alone = wmk.BatchWatermarker(), {}
    for step, requests in enumerate(steps):
        for request in set(requests) - alone.keys():
            alone[request] = wmk.BatchWatermarker()
            for marker in (shared, alone[request]):
                marker.add(request, MARKS[request % len(MARKS)])
        marked = shared.apply(requests, torch.cat([logits_for(r, step) for r in requests]))
        shared.advance(requests, marked.argmax(1))
        for request, row in zip(requests, marked, strict=True):
            assert torch.equal(row, alone[request].apply([request], logits_for(request, step))[0])
            alone[request].advance([request], [row.argmax()])
        for request in data.draw(st.sets(st.sampled_from(requests), max_size=1)):
            shared.release(request)
            del alone[request]
        assert shared.live == len(alone)
    for request in alone:
        shared.release(request)
    assert shared.live == 0


@pytest.mark.parametrize(("history", "last"), [(8192, False), (1, True)])
def test_early_and_repeated_contexts_are_left_unmarked(history, last):
    marker = wmk.BatchWatermarker(wmk.Watermark(1, context_width=2, history=history))
    logits, changed = torch.zeros(1, 50), []
    for token in [1, 2, 1, 2, 9]:
        changed.append(not torch.equal(marker.apply(["a"], logits), logits))
        marker.advance(["a"], [token])
    assert changed == [False, False, True, True, last]


def test_a_mark_is_never_left_out_in_silence():
    with pytest.raises(wmk.WmkError, match="add it first"):
        wmk.BatchWatermarker().apply(["a"], torch.zeros(1, 5))
    with pytest.raises(wmk.WmkError, match="greedy"):
        wmk.BatchWatermarker().add("a", MARKS[0], sampling=wmk.Sampling(top_k=1))


@pytest.mark.parametrize("name", ["synthid-hf", "lefthash", "selfhash"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_marking_equals_transformers_without_truncation(name, device):
    if name == "synthid-hf":
        theirs = transformers.SynthIDTextWatermarkingConfig(5, LAYER_KEYS)
        ours = wmk.Watermark(LAYER_KEYS, scheme=name, rng=device)
    else:
        theirs = transformers.WatermarkingConfig(
            hashing_key=77, seeding_scheme=name, context_width=2
        )
        threads = 256
        if device == "cuda":
            gpu = torch.cuda.get_device_properties(0)
            threads = gpu.multi_processor_count * gpu.max_threads_per_multi_processor
        ours = wmk.Watermark(
            77, scheme="kgw", seeding=name, context_width=2, rng=device, cuda_threads=threads
        )
    processor, marker = theirs.construct_processor(300, device), wmk.BatchWatermarker(ours)
    ids = torch.tensor([[3, 3]], device=device)
    for step in range(8):
        logits = torch.randn(1, 300, generator=torch.Generator().manual_seed(step)).to(device)
        expected, found = processor(ids, logits).softmax(1), marker.apply([0], logits).softmax(1)
        if step >= 2 or name == "synthid-hf":  # transformers' KGW also reads the prompt
            torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-3)
        ids = torch.cat([ids, found.argmax(1, keepdim=True)], 1)
        marker.advance([0], ids[:, -1])


@pytest.fixture(scope="module")
def gpt2():
    return transformers.AutoModelForCausalLM.from_pretrained(GPT2)


def generated(model, config, tokens=60, **options):
    torch.manual_seed(0)
    options = {"do_sample": True, "min_new_tokens": tokens, "max_new_tokens": tokens} | options
    return model.generate(torch.tensor([[464, 1621]]), watermarking_config=config, **options)[:, 2:]


@pytest.mark.parametrize(
    ("theirs", "scheme", "key"),
    [
        (transformers.SynthIDTextWatermarkingConfig(5, LAYER_KEYS), "synthid-hf", LAYER_KEYS),
        (transformers.WatermarkingConfig(hashing_key=77, bias=3.0), "kgw", 77),
    ],
)
def test_wmk_finds_what_transformers_marked(gpt2, theirs, scheme, key):
    text = transformers.AutoTokenizer.from_pretrained(GPT2).decode(generated(gpt2, theirs)[0])
    assert wmk.Detector(key=key, scheme=scheme, tokenizer=GPT2).detect(text).rng == "cpu"


def test_transformers_finds_what_wmk_marked(gpt2):
    ids = generated(gpt2, wmk.WatermarkingConfig(key=77, scheme="kgw", bias=3))
    detector = transformers.WatermarkDetector(
        gpt2.config, "cpu", transformers.WatermarkingConfig(hashing_key=77)
    )
    assert detector(ids, z_threshold=4).all()
    ids = generated(gpt2, wmk.WatermarkingConfig(key=LAYER_KEYS, scheme="synthid-hf"))
    processor = transformers.SynthIDTextWatermarkingConfig(5, LAYER_KEYS).construct_processor(
        50257, "cpu"
    )
    assert processor.compute_g_values(ids).float().mean() > 0.55


@pytest.mark.parametrize("scheme", ["synthid-hf", "kgw"])
def test_a_mark_made_with_cudas_generator_is_found_by_default(gpt2, scheme):
    key = LAYER_KEYS if scheme == "synthid-hf" else 77
    (ids,) = generated(gpt2, wmk.WatermarkingConfig(key=key, scheme=scheme, rng="cuda"))
    assert wmk.Detector(key=key, scheme=scheme, tokenizer=GPT2).detect(ids).rng == "cuda"


def test_the_hook_serves_a_second_call(gpt2):
    config = wmk.WatermarkingConfig(key=42)
    first, second = (generated(gpt2, config, 40, num_return_sequences=2) for _ in range(2))
    assert torch.equal(first, second)
    assert [r.verdict for r in wmk.Detector(key=42).detect_many(second)] == ["detected"] * 2


@pytest.mark.parametrize("options", [{"do_sample": False}, {"num_beams": 2}, {"top_k": 1}])
def test_the_hook_refuses_searches(gpt2, options):
    with pytest.raises(wmk.WmkError, match="cannot carry"):
        generated(gpt2, wmk.WatermarkingConfig(key=42), **options)
