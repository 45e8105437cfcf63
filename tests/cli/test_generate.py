import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from openai.types.chat import ChatCompletion

from tests.support import CONFIG, GPT2, KEY, MODEL, write_lines

SMALL = ("--model", GPT2, "--seed", 1)


def test_round_trip_in_a_set_up_folder(run):
    assert run("init").status == 0
    key = Path("wmk.key").read_text().strip()
    assert Path("wmk.key").stat().st_mode & 0o777 == 0o600
    assert Path(".gitignore").read_text() == "wmk.key\n"
    assert (run("init").status, Path("wmk.key").read_text().strip()) == (2, key)
    Path("wmk.key").write_text(KEY)
    ran = run("generate", "Write a story about a lighthouse.", "--max-new-tokens", 80, "--seed", 1)
    Path("FILE").write_text(ran.out)
    assert "Watermark strength" in ran.err
    assert ran.err.endswith("Detect it with: wmk detect FILE\n")
    assert "Watermark detected" in run("detect", "FILE").out


def test_the_suggested_command_detects_the_text(run):
    flags = (
        "--key",
        KEY,
        "--scheme",
        "gumbel",
        "--param",
        "context_width=3",
        "--max-new-tokens",
        40,
    )
    ran = run("generate", "Once", *SMALL, *flags, "-o", "a b.txt")
    assert KEY not in ran.err
    command = shlex.split(ran.err.split("with: wmk ")[1].replace("YOUR_KEY", KEY))
    assert run(*command, "--expect", "watermarked").status == 0


def test_a_mixed_batch_is_found_under_each_rows_own_key(run, tmp_path):
    names = ["synthid", "gumbel", "dual-gumbel", "synthid-hf", "synthid-deepmind", "kgw"]
    Path("wmk.toml").write_text(
        CONFIG.read_text().replace(MODEL, GPT2).replace("vocab_size = 49152", "bias = 4")
    )
    rows = [{"prompt": f"The {name} story began when", "watermark": name} for name in names]
    rows += [
        {"prompt": "It", "watermark": False},
        {"prompt": "It", "watermark": "synthid", "key": 5},
    ]
    path = write_lines(tmp_path / "requests.jsonl", rows)
    flags = ("--temperature", 1.1, "--min-new-tokens", 70, "--max-new-tokens", 70)
    assert run("generate", "--requests", path, *SMALL, *flags, "-o", "out.jsonl").status == 0
    found = run("detect", "out.jsonl", "--format", "jsonl").records
    assert [(r["watermark"], r["also_detected"]) for r in found] == [
        (n, []) for n in [*names, None, None]
    ]
    found = run("detect", "out.jsonl", "--format", "jsonl", "--watermark", "synthid", "--key", 5)
    assert [r["verdict"] == "detected" for r in found.records] == [False] * 7 + [True]


@pytest.mark.parametrize("model", [GPT2, MODEL])
def test_logprobs_match_a_plain_forward_pass_and_neighbours_change_nothing(run, tmp_path, model):
    rows = [
        {"prompt": "A much longer prompt that ends first", "max_new_tokens": 2},
        {"prompt": "The sea is", "max_new_tokens": 8, "logprobs": 3, "prompt_logprobs": 0},
    ]
    flags = ("--model", model, "--raw", "--seed", 1, "--key", 1, "--min-new-tokens", 2)
    _, row = run("generate", "--requests", write_lines(tmp_path / "a", rows), *flags).records
    (alone,) = run("generate", "--requests", write_lines(tmp_path / "b", rows[1:]), *flags).records
    assert row["token_ids"] == alone["token_ids"]

    ids = (
        transformers.AutoTokenizer.from_pretrained(model)(row["prompt"]).input_ids
        + row["token_ids"]
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    expected = network(torch.tensor([ids])).logits[0].detach().log_softmax(1)
    first, *positions = row["prompt_logprobs"] + row["logprobs"]
    assert first is None
    for at, (token, position) in enumerate(zip(ids[1:], positions, strict=True)):
        ranked = expected[at].argsort(descending=True).tolist()
        top = ranked[:3] if at + 1 >= len(row["prompt_logprobs"]) else []
        assert list(map(int, position)) == list(dict.fromkeys([token, *top]))
        for name, saved in position.items():
            assert saved["logprob"] == pytest.approx(expected[at, int(name)].item(), abs=1e-3)
        assert position[str(token)]["rank"] == ranked.index(token) + 1


def test_openai_form_parses_and_reads_back(run):
    flags = ("--key", 1, "--format", "openai", "--logprobs", 2, "--max-new-tokens", 40)
    Path("a.json").write_text(run("generate", "Once", *SMALL, *flags).out)
    (choice,) = ChatCompletion.model_validate_json(Path("a.json").read_text()).choices
    assert {len(entry.top_logprobs) for entry in choice.logprobs.content} == {2}
    assert run("detect", "a.json", "--key", 1, "--expect", "watermarked").status == 0


def test_a_loop_is_stopped_and_weak_text_is_warned_of(run):
    flags = ("--key", 1, "--temperature", 0.05, "--format", "jsonl", "--stop-on-repetition")
    ran = run("generate", "one two one two one two one", *SMALL, *flags)
    assert ran.records[0]["finish_reason"] == "repetition"
    assert "too predictable" in ran.err
    assert "too short" in run("generate", "Once", *SMALL, "--key", 1, "--max-new-tokens", 4).err


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"prompt": "a"}, "no key"),
        ({"prompt": "a", "key": 1, "top_k": 1}, "greedy"),
        ({"prompt": "a", "key": 1, "temperature": 0}, "greedy"),
        ({"prompt": "a", "key": 1, "topk": 5}, "topk"),
        ({"prompt": "a", "key": 1, "watermark": False}, "false"),
        ({"key": 1}, "prompt"),
    ],
)
def test_requests_are_checked_before_the_model_loads(run, tmp_path, row, cause):
    path = write_lines(tmp_path / "a", [{"prompt": "a", "key": 1}, row])
    ran = run("generate", "--requests", path, "--model", "/no/such/model")
    assert (ran.status, ran.out) == (2, "")
    assert "line 2" in ran.err
    assert cause in ran.err


def test_a_model_that_the_watermark_could_not_read_is_refused(run):
    ran = run("generate", "Once", *SMALL, "--config", CONFIG, "--watermark", "synthid")
    assert (ran.status, "could not be detected" in ran.err) == (2, True)


def test_a_cache_that_detect_filled_does_not_cost_the_chat_template(tmp_path):
    folder = Path(hf_hub_download(MODEL, "model.safetensors")).parents[2]
    copy = shutil.copytree(
        folder,
        tmp_path / folder.name,
        symlinks=True,
        copy_function=os.symlink,
        ignore=shutil.ignore_patterns(".no_exist", "tokenizer_config.json"),
    )
    assert not list(copy.rglob("tokenizer_config.json"))
    code = (
        "from wmk.generation.model import load_model;"
        f"model = load_model({MODEL!r}, 'cpu');"
        "print(model.decode(model.prompt_ids('Hello', raw=False), special=True))"
    )
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    assert b"<|im_start|>user" in subprocess.check_output(
        [sys.executable, "-c", code], env=environment
    )


def test_samples_are_fresh_draws_for_each_prompt_and_are_read_back_apart(run):
    prompts = write_lines(Path("p.jsonl"), [{"prompt": "Once", "id": "a"}, {"prompt": "The"}])
    flags = (*SMALL, "--no-watermark", "--max-new-tokens", 8, "--min-new-tokens", 8)
    rows = run("generate", "--requests", prompts, "--samples", 3, *flags).records
    assert [row["prompt"] for row in rows] == ["Once"] * 3 + ["The"] * 3
    assert len({row["text"] for row in rows}) == 6
    found = run("detect", write_lines(Path("r.jsonl"), rows), "--key", KEY, "--format", "jsonl")
    assert len(found.records) == 6
    assert len(run("generate", "Once", "--samples", 2, *flags).records) == 2
    assert "--samples must be" in run("generate", "Once", "--samples", 0, *flags).err
