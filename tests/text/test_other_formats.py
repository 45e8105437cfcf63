import hashlib
import json
from pathlib import Path

import pytest

from tests.support import DATA, GPT2, json_lines
from wmk.text.tokenizer import Tokenizer, load_tokenizer

TEKKEN = {"config": {"pattern": r"\p{L}+", "num_vocab_tokens": 150000}, "vocab": []}
FILES = [
    ("a.gguf", b"GGUF\x03\0\0\0\x10\x01\xff", "a GGUF file", "was made from"),
    ("tokenizer.model", b"\n\x0e\n\x05<unk>\x15\0\0\0\0\x18\x02", "SentencePiece", "sentencepiece"),
    ("tokenizer.model", b"IQ== 0\nIg== 1\n", "tiktoken", "hub name"),
    ("tekken.json", json.dumps(TEKKEN, indent=4).encode(), "Tekken", "mistral-common"),
]


@pytest.mark.parametrize(("name", "content", "named", "remedy"), FILES)
def test_the_format_is_named_with_its_remedy(run, tmp_path, name, content, named, remedy):
    Path("a.txt").write_text("Some words.")
    for file in (name, "sha256-0123abcd"):
        Path(file).write_bytes(content)
    for source in (tmp_path / name, tmp_path / "sha256-0123abcd", tmp_path):
        for command in (["detect", "a.txt", "--key=5"], ["init", "--engine=vllm"]):
            ran = run(*command, "--tokenizer", source)
            assert (ran.status, named in ran.err, remedy in ran.err) == (2, True, True)
    assert not Path("wmk.key").exists()


def test_a_tokenizer_json_beside_them_is_used(tmp_path):
    Path("a.gguf").write_bytes(b"GGUF")
    Path("tokenizer.json").write_bytes(load_tokenizer(GPT2).definition)
    assert Tokenizer(str(tmp_path)).length() == 50257


SAVED_BY_1 = json_lines((DATA / "saved-by-tokenizers-1.jsonl").read_text("utf-8"))


@pytest.mark.parametrize("row", SAVED_BY_1, ids=lambda row: row["name"])
def test_a_file_that_tokenizers_1_saved_gives_the_ids_that_it_gave(row):
    Path("tokenizer.json").write_text(json.dumps(row["saved"]))
    tokenizer = Tokenizer("tokenizer.json")
    assert tokenizer.encode([row["text"]]).ids.tolist() == row["ids"]
    assert tokenizer.fast or row["name"] == "like Mistral"
    assert tokenizer.sha256 == hashlib.sha256(Path("tokenizer.json").read_bytes()).hexdigest()


def test_a_step_that_only_tokenizers_1_has_is_named(run):
    saved = SAVED_BY_1[0]["saved"] | {"piece_normalizer": {"type": "PrefixSpace"}}
    Path("tokenizer.json").write_text(json.dumps(saved))
    Path("a.txt").write_text("Some words.")
    ran = run("detect", "a.txt", "--key", 1, "--tokenizer", "tokenizer.json")
    assert ran.status == 2
    assert all(words in ran.err for words in ("tokenizers 1.0", "PrefixSpace", "hub name"))
