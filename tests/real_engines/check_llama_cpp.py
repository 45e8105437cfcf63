"""The processor in a real llama-cpp-python, on a GGUF of SmolLM2."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import wmk
from tests.support import KEY, json_lines, write_lines

SUBJECTS = ("a lighthouse", "a baker", "a fox", "a storm", "a robot", "a ferry", "a map", "a king")
PROMPTS = [f"Write a long story about {subject}." for subject in SUBJECTS]
TOKENS = 80


@pytest.fixture(scope="module")
def gguf(engines, local_model):
    path, converter = local_model / "model.gguf", engines / "llama/bin/convert_hf_to_gguf.py"
    command = [sys.executable, converter, local_model, "--outfile", path, "--outtype", "f32"]
    environment = os.environ | {"PYTHONPATH": str(engines / "convert")}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return path


@pytest.fixture
def written(engines, gguf):
    def by_llama_cpp(scheme, mode, prompts):
        Path("wmk.toml").write_text(f'[[watermark]]\nscheme = "{scheme}"\nkey = "{KEY}"')
        command = [engines / "llama/bin/python", Path(__file__).with_name("llama_writer.py")]
        output = subprocess.check_output([*command, gguf, mode, str(TOKENS), *prompts], text=True)
        return [row["text"] for row in json_lines(output)]

    return by_llama_cpp


def strength(texts):
    """Powers of ten of evidence in 100 tokens."""
    pooled = wmk.Detector().detect_pooled(texts)
    return -100 * pooled.log10_p / pooled.scored_tokens


def test_its_text_is_marked_about_as_strongly_as_wmk_generates(run, written):
    theirs = strength(written("synthid", "plain", PROMPTS))
    requests = write_lines(Path("a.jsonl"), [{"prompt": prompt} for prompt in PROMPTS])
    ran = run("generate", "--requests", requests, "--seed=0", "--max-new-tokens", TOKENS)
    ours = strength([row["text"] for row in ran.records])
    sys.__stderr__.write(f"\nllama.cpp {theirs:.1f}, wmk generate {ours:.1f}\n")
    assert 0.75 < theirs / ours < 1.33


@pytest.mark.parametrize("mode", ["listed", "draft", "grammar", "bias"])
def test_the_mark_survives_a_draft_model_a_grammar_and_a_logit_bias(written, mode):
    texts = written("gumbel", mode, PROMPTS[:1])
    assert wmk.Detector().detect_pooled(texts).log10_p < -6
    assert mode != "grammar" or re.fullmatch("[a-zA-Z .]+", "".join(texts))
    assert mode != "bias" or " the " not in "".join(texts)


def test_a_processor_that_fails_stops_the_completion(written, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        written("gumbel", "broken", PROMPTS[:1])
    assert "would not be marked" in capfd.readouterr().err


def test_the_gguf_is_refused_as_a_tokenizer(run, gguf):
    assert "is a GGUF file" in run("init", "--tokenizer", gguf).err
