"""Each exported file, as its engine's own config class reads it."""

import ast
import json
import sys
import types
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
import yaml

import wmk
from tests.support import MODEL
from wmk.deployment.probe.ways import STRICT_WAYS
from wmk.schemes.watermark import keyed_scheme

# Importing these for real would start the whole engine.
BARE_PACKAGES = (
    "vllm",
    "vllm.config",
    "sglang",
    "sglang.kernels",
    "sglang.kernels.ops",
    "sglang.kernels.ops.sampling",
    "sglang.srt.sampling.watermarking",
)


@pytest.fixture(scope="module", autouse=True)
def sources(engines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for path in (engines / "wheels").glob("*.whl"):
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.endswith(".py")])
    for name in BARE_PACKAGES:
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(folder.joinpath(*name.split(".")))]


def exported(run, engine, scheme, file, *flags):
    """The mark's keys. Its context is 3 tokens wide, which is no engine's default."""
    run(
        "init",
        "--engine",
        engine,
        "--scheme",
        scheme,
        "--tokenizer",
        MODEL,
        "--param=context_width=3",
    )
    assert run("export", "-o", file, *flags).status == 0
    return list(keyed_scheme(wmk.load_watermarks()[0]).key.numbers)


@pytest.mark.parametrize(("scheme", "name"), [("gumbel",) * 2, ("dual-gumbel", "dual_key_gumbel")])
@pytest.mark.parametrize("file", ["a.json", "a.yaml"])
def test_vllm(run, scheme, name, file):
    keys, text = exported(run, "vllm", scheme, file, "--enforce"), Path(file).read_text()
    text += "port: 8001\n" * (file == "a.yaml")  # as an operator adds to it
    settings = yaml.safe_load(text)["watermark-config"] if file == "a.yaml" else json.loads(text)
    config = import_module("vllm.config.watermarking").WatermarkConfig(**settings)
    assert ([config.key], config.algorithm, config.context_width) == (keys, name, 3)
    assert config.enforce


def test_sglang_gumbel(run):
    keys = exported(run, "sglang", "sglang-gumbel", "a.json")
    module = import_module("sglang.srt.sampling.watermarking.config")
    config = module.load_watermark_config("a.json", algorithm="gumbel")
    assert [module.parse_watermark_key(config.key) % 2**64] == keys
    assert (config.context_window, config.default_enabled, config.enforce_all) == (3, True, False)


def test_sglang_lets_the_strict_probes_requests_past_enforce_all():
    config = import_module("sglang.srt.sampling.watermarking.config")
    source = Path(config.__file__).with_name("gumbel").joinpath("adapter.py").read_text()
    (rule,) = (n for n in ast.parse(source).body if getattr(n, "name", "").startswith("resolve_w"))
    names = {}  # the rest of its module needs the whole engine
    exec(f"from __future__ import annotations\n{ast.unparse(rule)}", names)

    def resolved(name):
        (way,) = (way for way in STRICT_WAYS if way.name == name)
        request = config.normalize_watermark_request(way.fields["watermark"])
        server = {"default_key": "0x1", "default_context_window": 4, "enforce_all": True}
        return names[rule.name](request, server_enabled=True, default_enabled=True, **server)[:2]

    assert resolved("SGLang own key")[0] != "0x1"
    assert resolved("SGLang own window") == ("0x1", 1)
    with pytest.raises(ValueError, match="not allowed"):
        resolved("SGLang opt-out")


def test_sglang_synthid(run):
    keys = exported(run, "sglang", "synthid-deepmind", "a.json")
    module = import_module("sglang.srt.sampling.watermarking.config")
    read = module.load_watermark_config("a.json", algorithm="synthid")
    config = import_module("sglang.srt.sampling.watermarking.synthid.algorithm").SynthIDConfig(
        tuple(read.keys), read.ngram_len, context_history_size=read.context_history_size
    )
    assert (list(config.keys), config.context_width, read.default_enabled) == (keys, 3, True)


@pytest.mark.parametrize("scheme", ["synthid-hf", "kgw"])
def test_transformers(run, scheme):
    from transformers import GenerationConfig

    keys = exported(run, "transformers", scheme, "generation_config.json")
    config = GenerationConfig.from_pretrained(".")
    config.validate(strict=True)
    mark = config.watermarking_config
    if scheme == "kgw":
        assert ([mark.hashing_key], mark.context_width) == (keys, 3)
    else:
        assert (mark.keys, mark.ngram_len) == (keys, 4)


@pytest.mark.parametrize("engine", ["vllm", "sglang", "transformers"])
def test_what_wmk_generates_is_found_with_the_exported_file(run, engine):
    run("init", "--engine", engine, "--tokenizer", MODEL)
    run("export", "-o", "a.json")
    lengths = ["--min-new-tokens=80", "--max-new-tokens=80", "--temperature=1"]
    assert run("generate", "Write a story about a lighthouse.", *lengths, "-o", "a.txt").status == 0
    (record,) = run("detect", "a.txt", "--config", "a.json", "--format=jsonl").records
    sys.__stderr__.write(f"\n{engine}: log10 p {record['log10_p']:.1f}\n")
    assert record["verdict"] == "detected"
