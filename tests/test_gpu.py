"""Whole jobs on a CUDA GPU. They need no network, so the model is small and has random weights."""

import pytest
import tokenizers
import torch
import transformers

import wmk
from tests.support import COMPLETIONS, LAYER_KEYS, write_lines

pytestmark = pytest.mark.gpu
DEVICE = "cuda"


def random_model(vocabulary):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        eos_token_id=0,
    )
    return transformers.LlamaForCausalLM(config).to(torch.bfloat16)  # as models are published


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator([row["text"] for row in COMPLETIONS], 2000, special_tokens=["</s>"])
    trained.save(path := str(folder / "tokenizer.json"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=path, eos_token="</s>")
    tokenizer.save_pretrained(folder)
    random_model(len(tokenizer)).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("scheme", ["synthid", "gumbel", "dual-gumbel", "kgw", "textseal"])
def test_text_generated_on_a_gpu_is_detected(run, model_folder, tmp_path, scheme):
    prompts = [{"prompt": row["prompt"]} for row in COMPLETIONS[:3]]
    mark = ("--key", 7, "--scheme", scheme, "--tokenizer", model_folder, "--format", "jsonl")
    model = ("--model", model_folder, "--raw", "--device", DEVICE)
    requests = ("--requests", write_lines(tmp_path / "prompts.jsonl", prompts))
    sampling = ("--max-new-tokens", 150, "--seed", 1, "--logprobs", 5)
    ran = run("generate", *requests, *mark, *model, *sampling, "-o", "marked.jsonl")
    assert ran.status == 0, ran.err
    for options in ((), model):
        ran = run("detect", "marked.jsonl", *mark, *options)
        assert [record["verdict"] for record in ran.records] == ["detected"] * 3, ran.err


@pytest.mark.parametrize("name", ["synthid-hf", "lefthash", "selfhash"])
@pytest.mark.parametrize("vocabulary", [30_000, 151_936, 262_144])
def test_what_transformers_marks_on_a_gpu_is_detected_on_the_cpu(name, vocabulary):
    if name == "synthid-hf":
        theirs = transformers.SynthIDTextWatermarkingConfig(5, LAYER_KEYS)
        key, settings = LAYER_KEYS, {"scheme": name}
    else:
        theirs = transformers.WatermarkingConfig(hashing_key=77, seeding_scheme=name)
        card = torch.cuda.get_device_properties(0)
        threads = card.multi_processor_count * card.max_threads_per_multi_processor
        settings = {"scheme": "kgw", "seeding": name, "context_width": 1, "vocab_size": vocabulary}
        key, settings = 77, settings | {"cuda_threads": threads}
    model, prompt = random_model(vocabulary).to(DEVICE), torch.tensor([[5, 6]], device=DEVICE)
    (ids,) = model.generate(
        prompt, watermarking_config=theirs, do_sample=True, min_new_tokens=100, max_new_tokens=100
    )
    result = wmk.Detector(wmk.Watermark(key, **settings), device="cpu").detect(ids.tolist())
    assert (result.verdict, result.rng) == ("detected", DEVICE)
