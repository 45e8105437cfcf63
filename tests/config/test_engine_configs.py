import hashlib
import json
from pathlib import Path

import pytest

import wmk
from tests.generation.drawing import marked_ids
from tests.support import DATA, KEY, LAYER_KEYS, MODEL, completions, entry, json_lines, write_lines
from wmk.config.files import find_config
from wmk.config.selection import Selection
from wmk.schemes.watermark import keyed_scheme

ROWS = {row["watermark"]: row for row in json_lines((DATA / "more-engines.jsonl").read_text())}
SGLANG_KEY = "9123456789abcdef"
GREEN = {"gamma": 0.5, "delta": 2.0, "hash_key": 15485863, "z_threshold": 4.0}
MARKLLM_KGW = {"algorithm_name": "KGW", "prefix_length": 1, "window_scheme": "left", **GREEN}
TEXTSEAL = {"ngram": 3, "key_a": 15485863, "key_b": 15485863 + 12345, "p_threshold": 0.01}


def saved(settings):
    Path("mark.json").write_text(json.dumps(settings))
    return "mark.json"


def meanings(settings):
    marks = wmk.load_watermarks(saved(settings))
    return [(mark.scheme, *keyed_scheme(mark).key.numbers) for mark in marks]


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        ("sglang-gumbel", {"key": SGLANG_KEY}),
        ("sglang-gumbel", {"key": f"0x{SGLANG_KEY}"}),
        ("sglang-dual", {"key": SGLANG_KEY, "key_b": "42", "mixing_probability": 0.3}),
        ("markllm", MARKLLM_KGW | {"f_scheme": "time"}),
        ("markllm", MARKLLM_KGW | {"f_scheme": "min"}),
        ("unigram", {"algorithm_name": "Unigram", **GREEN}),
        ("textseal", {"algorithm_name": "TextSeal", "mixing_alpha": 0.5, **TEXTSEAL}),
        ("textseal2", {"algorithm_name": "TextSeal2", "rho": 0.9, "compile": True, **TEXTSEAL}),
    ],
)
def test_an_engines_own_file_gives_its_own_score(row, settings):
    result = wmk.Detector(config=saved(settings), tokenizer=MODEL).detect(ROWS[row]["token_ids"])
    assert result.verdict == "detected"
    assert result.score.value == pytest.approx(ROWS[row]["expected"]["score"])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"key": 42}, [("gumbel", 42)]),
        ({"key": "42"}, [("gumbel", 42), ("sglang-gumbel", 66)]),
        ({"key": "42", "context_width": 4}, [("gumbel", 42)]),
        ({"key": "42", "enforce_all": True}, [("sglang-gumbel", 66)]),
        ({"key": "4a"}, [("sglang-gumbel", 74)]),
        ({"key": KEY}, [("gumbel", int(KEY))]),
        ({"keys": [1, 2], "ngram_len": 5}, [("synthid-hf", 1, 2), ("synthid-deepmind", 1, 2)]),
        ({"keys": [1], "ngram_len": 5, "sampling_table_size": 65536}, [("synthid-hf", 1)]),
        ({"watermarking_config": {"keys": [1], "ngram_len": 5}}, [("synthid-hf", 1)]),
        ({"keys": [1], "ngram_len": 5, "num_candidates": 40}, [("synthid-deepmind", 1)]),
        ({"keys": [-7]}, [("synthid-deepmind", -7)]),
        ({"algorithm_name": "SynthID", "keys": [1], "ngram_len": 5}, [("synthid-hf", 1)]),
    ],
)
def test_every_engine_that_could_have_written_a_file(settings, expected):
    assert meanings(settings) == expected


def test_sweet_is_lefthash_with_half_the_vocabulary():
    settings = {"algorithm_name": "SWEET", "hash_key": 1, "entropy_threshold": 0.9}
    params = wmk.load_watermarks(saved(settings))[0].params
    assert (params["seeding"], params["gamma"]) == ("lefthash", 0.5)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"key": 123456, "context_window": 4}, "quotes"),
        ({"key_b": "123456"}, "no key"),
        ({"key": "123456", "context_window": 65}, "context_window"),
        ({"key": "123456", "context_window": 4, "algorithm": "gumbel"}, "unknown setting"),
        ({"algorithm_name": "EXP"}, "reads only KGW"),
        (MARKLLM_KGW | {"window_scheme": "self"}, "window_scheme"),
        (MARKLLM_KGW | {"prefix_length": 2, "f_scheme": "min"}, "f_scheme"),
        ({"algorithm_name": "EWD", "prefix_length": 2}, "prefix_length 1"),
    ],
)
def test_what_cannot_be_read_is_refused(settings, named):
    with pytest.raises(wmk.WmkError, match=named) as raised:
        meanings(settings)
    assert "123456" not in str(raised.value)


def test_flags_still_apply_to_a_file_with_two_meanings(run, monkeypatch):
    keys = ",".join(map(str, keyed_scheme(entry("synthid-deepmind")).key.numbers))
    rows = [completions(name)[0] for name in ("synthid-hf", "synthid-deepmind")]
    config = saved({"keys": LAYER_KEYS, "ngram_len": 5})

    def found(*flags):
        ran = run("detect", write_lines(Path("a.jsonl"), rows), "--format=jsonl", *flags)
        return [record.get("scheme") for record in ran.records]

    assert found("--config", config, "--key", keys) == ["synthid-hf", "synthid-deepmind"]
    monkeypatch.setenv("WMK_KEY", keys)
    assert found("--config", config, "--tokenizer", MODEL) == ["synthid-hf", "synthid-deepmind"]
    assert found("--config", config, "--param", "rng=cpu") == ["synthid-hf", None]
    assert found("--config", config, "--watermark", "synthid-hf") == ["synthid-hf", None]
    for flag in ("--watermark", "--scheme"):
        assert found("--config", config, flag, "synthid-deepmind") == [None, "synthid-deepmind"]


def test_a_command_that_needs_one_watermark_says_which_it_took(run):
    path = write_lines(Path("a.jsonl"), completions("synthid-hf"))
    ran = run("train", path, "--config", saved({"keys": LAYER_KEYS, "ngram_len": 5}), "-o", "fit")
    assert "read as synthid-hf" in ran.err and "--watermark synthid-deepmind" in ran.err


def test_synthid_text_is_warned_of_even_when_it_is_detected(run):
    config = saved({"algorithm": "synthid_text", "key": int(KEY)})
    path = write_lines(Path("a.jsonl"), completions("synthid")[:1])
    ran = run("detect", path, "--config", config, "--format=jsonl")
    assert ran.records[0]["verdict"] == "detected" and "no release of vLLM" in ran.err
    with pytest.warns(UserWarning, match="no release of vLLM"):
        wmk.load_watermarks(config)


@pytest.mark.parametrize("flags", [[], ["--scheme=synthid"], ["--key=7"]])
def test_synthid_text_is_also_tried_as_vllms_draft(run, flags):
    draft = int.from_bytes(hashlib.sha256(b"synthid_text" + bytes(7) + b"\x07").digest()[:8])
    marks = {"synthid": wmk.Watermark(7), "synthid-vllm-draft": wmk.Watermark(draft, depth=30)}
    rows = [{"token_ids": marked_ids(mark, 60)} for mark in marks.values()]
    config = saved({"algorithm": "synthid_text", "key": 8 if "--key=7" in flags else 7})
    path = write_lines(Path("a.jsonl"), rows)
    ran = run("detect", path, "--config", config, "--format=jsonl", *flags)
    assert [(r["verdict"], r["watermark"]) for r in ran.records] == [("detected", n) for n in marks]
    alone = wmk.Detector(marks["synthid-vllm-draft"]).detect(rows[1]["token_ids"])
    assert ran.records[1]["p_value"] == pytest.approx(2 * alone.p_value, rel=1e-9, abs=0)


@pytest.mark.parametrize("source", ['key = "42,0x1F"', 'key_env = "MINE"', 'key_file = "a.key"'])
def test_an_entry_may_read_its_key_as_hex(source, monkeypatch):
    def key():
        return keyed_scheme(wmk.load_watermarks()[0]).key.numbers

    Path("wmk.toml").write_text(f'[[watermark]]\nscheme="textseal"\nkey_format="hex"\n{source}')
    Path("a.key").write_text("42, 1f\n")
    monkeypatch.setenv("MINE", "42,1F")
    assert key() == (66, 31)
    monkeypatch.setenv("WMK_KEY", "10")
    assert key() == (16,)


def test_a_named_gpu_replaces_the_files_generator():
    detector = wmk.Detector(config=saved({"hashing_key": 1}), params={"gpu": "T4"})
    assert detector.detect(list(range(100))).scored_tokens == 98
    Path("wmk.toml").write_text('[[watermark]]\nscheme = "kgw"\nkey = "1"\nrng = "cpu"')
    assert wmk.Detector(params={"gpu": "T4"}).detect(list(range(100))) == detector.detect(
        list(range(100))
    )


def test_a_negative_says_when_the_gpu_was_assumed(run):
    path = write_lines(Path("a.jsonl"), completions(None)[:1])
    flags = ["detect", path, "--scheme=kgw", "--key=1", "--param=seeding=selfhash"]
    assumed, named = run(*flags), run(*flags, "--param=gpu=h100")
    assert "--param gpu=" in assumed.out + assumed.err
    assert "--param gpu=" not in named.out + named.err


def test_a_negative_says_when_sglangs_key_was_read_as_decimal(run):
    path = write_lines(Path("a.jsonl"), completions(None)[:1])
    flags = ["detect", path, "--scheme=sglang-gumbel"]
    assert "read as decimal" in run(*flags, "--key=0x1f,42").err
    assert "read as decimal" not in run(*flags, "--key=0x1f,0x42").err
    config = saved({"key": "42", "context_window": 4})
    assert "read as decimal" not in run("detect", path, "--config", config).err


def test_a_misspelt_setting_is_answered_with_both_engines_names():
    with pytest.raises(wmk.WmkError, match=r"context_windw.*context_width.*context_window"):
        wmk.load_watermarks(saved({"key": SGLANG_KEY, "context_windw": 3}))


@pytest.mark.parametrize("scheme", ["synthid-hf", "synthid-deepmind"])
def test_every_profile_is_tried_under_both_hashes(run, scheme):
    marked = {"keys": list(keyed_scheme(entry(scheme)).key.numbers), "ngram_len": 5}
    other = {"keys": LAYER_KEYS, "ngram_len": 5}
    Path("a.txt").write_text(completions(scheme)[0]["text"])

    def found(profiles, *flags):
        config = saved({"default_profile": "main", "profiles": profiles})
        (record,) = run("detect", "a.txt", "--config", config, "--format=jsonl", *flags).records
        return record["watermark"]

    suffix = "" if scheme == "synthid-hf" else "-synthid-deepmind"
    assert found({"main": marked}) == f"main{suffix}"
    both = {"old": marked, "main": other}
    assert found(both) == found(both, "--watermark=old") == f"old{suffix}"
    assert found(both, "--watermark=main") is None


def test_a_command_that_needs_one_watermark_takes_the_default_profile():
    profiles = {name: {"keys": [n, 9], "ngram_len": 5} for n, name in enumerate(["old", "main"])}
    config = find_config(saved({"default_profile": "main", "profiles": profiles}))
    assert Selection(config).one_watermark().name == "main"
    assert "--watermark main-synthid-deepmind" in Selection(config).one_watermark_warning()
    chosen = Selection(config, scheme="synthid-deepmind", names=["old"])
    assert [mark.name for mark in chosen.watermarks()] == ["old-synthid-deepmind"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"profiles": {}}, "profiles must name"),
        ({"profiles": [{"keys": [1]}]}, "profiles must name"),
        ({"profiles": {"a": {"keys": [1]}}, "default_profile": "b"}, "one of 'a'"),
    ],
)
def test_wrong_profiles_are_refused(settings, cause):
    with pytest.raises(wmk.WmkError, match=cause):
        meanings(settings)
