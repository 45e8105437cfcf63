import json
import shutil
import sys
from functools import cache

import numpy as np
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import models, pre_tokenizers

from tests.support import GPT2, MODEL
from wmk.text.tokenizer import Tokenizer, load_tokenizer

T5 = "google-t5/t5-small"
AWKWARD = [
    *" \n\t\r\x0b\x1c\x1d\x85\xa0\u2028\u3000\u200d\u0301\ufeff\x00\x04",
    *"0123\xb2\xbd\u0663\u2167\u3007\U0001d7d8\U00011f50\u088f\u1df6\u4f60\u0416\U0001f600",
    *("  ", "\n\n", "'s", "'LL", "the", " a", ".", "<|endoftext|>", "<|im_end|>", "<|"),
    *("<|wmk:next-text|>", "<|wmk:next", "-text|>"),
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=25).map("".join)


# The pattern that Llama 3 splits by. Qwen's differs in taking one digit at a time.
PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


DEEPSEEK_PATTERNS = (
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+"
    "| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
)
LIKE = {
    "llama": ([PATTERN], None),
    "qwen": ([PATTERN.replace("{1,3}", "")], {"type": "NFC"}),
    "deepseek": (DEEPSEEK_PATTERNS, {"type": "Sequence", "normalizers": []}),
}


@cache
def tokenizer_like(name):
    if name not in LIKE:
        return load_tokenizer(name)
    saved = json.loads(load_tokenizer(GPT2).definition)
    patterns, saved["normalizer"] = LIKE[name]
    split = {"type": "Split", "behavior": "Isolated", "invert": False}
    steps = [split | {"pattern": {"Regex": pattern}} for pattern in patterns]
    steps.append(saved["pre_tokenizer"] | {"use_regex": False})
    saved["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    if name == "llama":  # in the newer form, as pairs
        saved["model"]["merges"] = [merge.split(" ") for merge in saved["model"]["merges"]]
    saved["model"]["ignore_merges"] = name == "llama"
    tokenizer = Tokenizer(name)
    tokenizer.definition = json.dumps(saved).encode()
    return tokenizer


@pytest.mark.parametrize("name", [MODEL, GPT2, *LIKE])
@settings(max_examples=300)
@given(texts=st.lists(TEXTS, min_size=1, max_size=8))
def test_fast_encoder_gives_the_oracles_ids(name, texts):
    tokenizer = tokenizer_like(name)
    fast, exact = tokenizer.fast.encode(texts), tokenizer.encode_exactly(texts)
    assert fast.ids.tolist() == exact.ids.tolist()
    assert fast.offsets.tolist() == exact.offsets.tolist()


def test_every_numeral_and_space_is_cut_as_the_oracle_cuts_it():
    characters = [c for c in map(chr, range(sys.maxunicode)) if c.isnumeric() or c.isspace()]
    texts = [form.format(c) for c in characters for form in ("a {0}{0}b", "a {0}5", "a  {0}")]
    tokenizer = load_tokenizer(MODEL)
    assert np.array_equal(tokenizer.fast.encode(texts).ids, tokenizer.encode_exactly(texts).ids)


@pytest.mark.parametrize("name", ["qwen", "deepseek"])
def test_characters_new_to_unicode_are_split_as_the_oracle_splits_them(name):
    texts = [f"a{c}'s {c}1.{c}\u0301 " for c in map(chr, [*range(0x800, 0x2C00), 0xA7CE, 0x10940])]
    tokenizer = tokenizer_like(name)
    assert np.array_equal(tokenizer.fast.encode(texts).ids, tokenizer.encode_exactly(texts).ids)


@pytest.mark.parametrize(
    "split", [{"pattern": {"Regex": r"\w+"}}, {"behavior": "MergedWithNext"}, {"invert": True}]
)
def test_an_unknown_way_of_splitting_uses_the_oracle(split):
    saved = json.loads(tokenizer_like("qwen").definition)
    saved["pre_tokenizer"]["pretokenizers"][0] |= split
    tokenizer = Tokenizer("splits otherwise")
    tokenizer.definition = json.dumps(saved).encode()
    assert tokenizer.fast is None


def test_remembered_words_are_dropped_when_they_are_many(tmp_path, monkeypatch):
    monkeypatch.setattr("wmk.text.byte_level._MOST_EXTRA_TOKENS", 1000)
    tokenizer = small_tokenizer(tmp_path, [("a", "b")])
    first = tokenizer.fast._native
    tokenizer.fast.encode(["new words " * 200])
    assert_is_fast_and_right(tokenizer)
    assert tokenizer.fast._native is not first


def test_other_kinds_of_tokenizer_use_the_oracle():
    saved = json.loads(load_tokenizer(T5).definition)
    saved["normalizer"] = {"type": "Replace", "pattern": {"String": "a b"}, "content": "c"}
    tokenizer = Tokenizer("joins words")
    tokenizer.definition = json.dumps(saved).encode()
    assert tokenizer.fast is None


@pytest.mark.parametrize("word", ["Caf\xe9", "Cafe\u0301"])
@pytest.mark.parametrize("name", [MODEL, GPT2, T5, "qwen", "deepseek"])
def test_character_ranges_match_the_oracles(name, word):
    text, tokenizer = f"{word} \U0001f600 <|endoftext|>\u4f60\u597d 12\nend", tokenizer_like(name)
    encoding = tokenizer.exact.encode(text, add_special_tokens=False)
    starts, ends = tokenizer.character_ranges(text, np.array(encoding.ids, np.uint32))
    assert list(zip(starts.tolist(), ends.tolist(), strict=True)) == encoding.offsets


def test_a_files_truncation_and_padding_are_ignored(tmp_path):
    saved = json.loads(load_tokenizer(GPT2).definition)
    saved["truncation"] = {"max_length": 3, "strategy": "LongestFirst", "stride": 0}
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    tokenizer = Tokenizer(str(tmp_path))
    for encode in (tokenizer.encode_exactly, tokenizer.fast.encode):
        assert len(encode(["a b<|endoftext|> c d e"]).ids) == 6


def small_tokenizer(folder, merges):
    """Byte-level BPE that knows only these merges."""
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    made = tokenizers.Tokenizer(models.BPE({token: n for n, token in enumerate(tokens)}, merges))
    made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made.save(str(folder / "tokenizer.json"))
    return Tokenizer(str(folder))


def assert_is_fast_and_right(tokenizer):
    assert np.array_equal(tokenizer.fast.encode(["abc"]).ids, tokenizer.encode_exactly(["abc"]).ids)


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "wmk"


def test_a_later_run_does_not_load_the_oracle(tmp_path, cache_folder):
    first, later = (small_tokenizer(tmp_path, [("a", "b")]) for _ in range(2))
    assert first.fast.encode(["abc"]).ids.tolist() == later.fast.encode(["abc"]).ids.tolist()
    assert ("exact" in vars(first), "exact" in vars(later)) == (True, False)


def test_a_damaged_cache_does_not_move_a_token(cache_folder):
    def ends():
        tokenizer, text = Tokenizer(MODEL), "A caf\u00e9 on the corner"
        return tokenizer.character_ranges(text, tokenizer.encode([text]).ids)[1].tolist()

    assert ends() == ends() == [1, 6, 9, 13, 20]
    (entry,) = cache_folder.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"\x03\0", b"\x04\0"))
    assert ends() == [1, 6, 9, 13, 20]


@pytest.mark.parametrize("fault", ["stale", "changed", "cut", "unwritable"])
def test_no_fault_of_the_cache_changes_the_ids(tmp_path, cache_folder, fault):
    merges = [("a", "b"), ("b", "c")]
    assert_is_fast_and_right(small_tokenizer(tmp_path, merges))
    (entry,) = cache_folder.iterdir()
    kept = entry.read_bytes()
    if fault == "stale":
        merges.reverse()
    elif fault == "changed":
        entry.write_bytes(kept[:-4] + b"\xff" * 4)
    elif fault == "cut":
        entry.write_bytes(kept[:-9])
    else:
        shutil.rmtree(cache_folder)
        cache_folder.touch()  # no folder can be made, even by root
    assert_is_fast_and_right(small_tokenizer(tmp_path, merges))
