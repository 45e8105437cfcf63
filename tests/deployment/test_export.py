import json
import os
import stat
import subprocess
from pathlib import Path

import pytest
import yaml

import wmk
from tests.generation.drawing import marked_ids
from tests.support import GPT2, KEY, LAYER_KEYS, MODEL, write_lines
from wmk.schemes.watermark import keyed_scheme

LAYERS = ",".join(map(str, LAYER_KEYS))


def saved(name="out.json"):
    return json.loads(Path(name).read_text())


def local_model(**generation):
    Path("m").mkdir()
    config = {"model_type": "gemma3", "text_config": {"eos_token_id": 5}, "pad_token_id": 6}
    Path("m/config.json").write_text(json.dumps(config))
    if generation:
        Path("m/generation_config.json").write_text(json.dumps(generation))
    return "m/generation_config.json"


@pytest.mark.parametrize(
    ("flags", "scheme", "file", "started"),
    [
        (
            "vllm --scheme gumbel",
            "gumbel",
            "a.json",
            f'vllm serve {MODEL} --watermark-config "$(cat a.json)"',
        ),
        ("vllm", "dual-gumbel", "a.yaml", f"vllm serve {MODEL} --config a.yaml"),
        ("vllm --scheme dual-gumbel --param mix=0.3", "dual-gumbel", "a.json", "vllm serve"),
        ("sglang --scheme sglang-gumbel", "sglang-gumbel", "a.json", "--enable-watermark"),
        ("sglang --param context_width=3", "synthid-deepmind", "a.json", "algorithm synthid"),
        ("transformers --param context_width=2", "synthid-hf", "a.json", "transformers serve"),
        ("transformers --scheme kgw --param bias=6", "kgw", "a.json", "transformers serve"),
    ],
)
def test_the_exported_file_is_the_same_mark(run, flags, scheme, file, started):
    assert run("init", "--tokenizer", MODEL, "--engine", *flags.split()).status == 0
    Path(file).touch(0o644)
    ran = run("export", "-o", file)
    assert (ran.status, ran.err, started in ran.out) == (0, "", True)
    assert stat.S_IMODE(Path(file).stat().st_mode) == 0o600
    (ours,), (theirs,) = wmk.load_watermarks(), wmk.load_watermarks(file)
    assert ours.scheme == theirs.scheme == scheme
    assert ours.params | {"history": 0} == theirs.params | {"history": 0}
    assert keyed_scheme(ours).key == keyed_scheme(theirs).key
    for key in keyed_scheme(ours).key.numbers:
        assert str(key) not in ran.out and f"{key:x}" not in ran.out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("init --engine vllm", "needs --tokenizer"),
        ("init --engine ollama --tokenizer m", "vllm"),
        ("init --engine vllm --tokenizer m --scheme kgw", "dual-gumbel or gumbel"),
        ("init --engine transformers --tokenizer m --param leaves=3", "only 2 leaves"),
        ("export --key 5", "--output"),
        ("export --key 5 -o a", "--engine"),
        ("export --key 5 --scheme gumbel -o -", "never prints"),
        ("export --key 5 --scheme gumbel -o .", "a file's name"),
        ("export --key 5 --scheme gumbel -o no/a", "cannot write"),
        ("export --key 5,6 --scheme sglang-gumbel --param share_a=1 -o a", "share_a"),
        ("export --key 5,5 --scheme synthid-deepmind -o a", "distinct keys"),
        ("export --key 5 --scheme kgw --param seeding=markllm -o a", "lefthash and selfhash"),
        ("export --key 5 --scheme kgw -o a", "--model"),
        ("export --key 5 --scheme kgw --enforce -o a", "drop --enforce"),
    ],
)
def test_what_an_engine_cannot_do_is_refused_and_leaves_no_file(run, arguments, named):
    ran = run(*arguments.split())
    assert (ran.status, ran.out, named in ran.err, os.listdir()) == (2, "", True, [])


def test_an_engines_entry_can_be_added_and_is_exported_by_name(run):
    run("init")
    added = run("init", "--add", "prod", "--engine", "sglang", "--tokenizer", GPT2)
    assert "wmk export -o watermark.json --watermark prod" in added.err
    assert "--watermark" in run("export", "-o", "out.json").err
    assert "also an input" in run("export", "-o", "wmk.key", "--watermark", "prod").err
    ran = run("export", "-o", "out.json", "--watermark", "prod", "--model", "a/b@v2")
    assert "--model-path a/b --revision v2" in ran.out
    assert f":30000 --config out.json --tokenizer {GPT2}" in ran.out


def test_sglang_marks_by_default_and_gets_hex_keys(run):
    run("export", "--scheme=sglang-gumbel", "--key=66,0xff", "--enforce", "-o", "out.json")
    assert saved() == {
        "key": "0x0000000000000042",
        "key_b": "0x00000000000000ff",
        "context_window": 4,
        "mixing_probability": 0.5,
        "default_enabled": True,
        "enforce_all": True,
    }


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--scheme=gumbel --key=42", "published"),
        ("--scheme=gumbel --key=42 --tenant=acme", "published"),
        ("--scheme=sglang-gumbel --key=0x0123456789abcdef", "published"),
        ("--scheme=synthid-deepmind --key=654,400,836", "published"),
        ("--scheme=gumbel --key=20240131", "small"),
        (f"--scheme=synthid-deepmind --key={LAYERS}", "small"),
    ],
)
def test_a_weak_key_is_warned_of(run, flags, warning):
    ran = run("export", *flags.split(), "-o", "out.json")
    assert (ran.status, warning in ran.err) == (0, True)


@pytest.mark.parametrize("scheme", ["gumbel", "sglang-gumbel"])
def test_a_tenants_file_finds_only_that_tenants_text(run, scheme):
    mark = wmk.Watermark(KEY, scheme=scheme)
    marks = [mark.for_tenant("acme"), mark.for_tenant("other"), mark]
    texts = write_lines(Path("a.jsonl"), [{"token_ids": marked_ids(m, 40)} for m in marks])
    run("export", "--scheme", scheme, "--key", KEY, "--tenant", "acme", "-o", "out.json")
    records = run("detect", texts, "--config", "out.json", "--format=jsonl").records
    assert [record["verdict"] for record in records] == ["detected", *["not_detected"] * 2]


def test_transformers_keeps_the_models_settings_and_samples(run):
    from transformers import GenerationConfig, SynthIDTextWatermarkingConfig

    path = local_model(eos_token_id=[2, 7], temperature=0.6, top_k=1, do_sample=False)
    run("init", "--engine=transformers", "--tokenizer", MODEL)
    ran = run("export", "-o", path)
    assert "top_k was dropped" in ran.err and "server:\n  transformers serve m\n" in ran.out
    loaded = GenerationConfig.from_pretrained("m")
    assert (loaded.eos_token_id, loaded.temperature, loaded.do_sample) == ([2, 7], 0.6, True)
    assert loaded.top_k != 1
    assert isinstance(loaded.watermarking_config, SynthIDTextWatermarkingConfig)
    assert loaded.watermarking_config.keys == json.loads(f"[{Path('wmk.key').read_text()}]")


def test_a_file_outside_the_model_has_the_hubs_settings_and_the_steps_to_serve_it(run):
    run("init", "--engine=transformers", "--tokenizer", MODEL)
    Path("config.json").write_text('{"port": 80}')
    ran = run("export", "-o", "out.json")
    assert saved()["eos_token_id"] == 2
    assert f"hf download {MODEL} --local-dir model\n  install -m 600 out.json model/" in ran.out


def test_a_model_with_no_generation_config_keeps_its_special_tokens(run):
    path = local_model()
    run("export", "--scheme=kgw", "--key", KEY, "-o", path)
    assert (saved(path)["eos_token_id"], saved(path)["pad_token_id"]) == (5, 6)


def test_a_link_into_the_hubs_cache_is_not_followed_and_git_ignores_the_file(run):
    Path(".git").mkdir()
    Path("blob").write_text('{"top_p": 0.9}')
    Path(path := local_model()).symlink_to("../blob")
    run("export", "--scheme=kgw", "--key", KEY, "-o", path)
    assert (saved("blob"), saved(path)["top_p"]) == ({"top_p": 0.9}, 0.9)
    assert Path("m/.gitignore").read_text() == "generation_config.json\n"


@pytest.mark.parametrize("name", ["a.json", "deploy/[a] b.json"])
def test_a_file_that_git_tracks_is_refused_and_left_as_it_is(run, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("{}")
    subprocess.run("git init -q && git add .", shell=True, check=True)
    ran = run("export", "--scheme=gumbel", "--key", KEY, "-o", name)
    assert (ran.status, ran.out, "git rm --cached" in ran.err) == (2, "", True)
    assert (Path(name).read_text(), list(Path().rglob(".gitignore"))) == ("{}", [])
    subprocess.run(["git", "--literal-pathspecs", "rm", "-q", "--cached", name], check=True)
    assert run("export", "--scheme=gumbel", "--key", KEY, "-o", name).status == 0
    assert subprocess.run(["git", "check-ignore", "-q", name]).returncode == 0


@pytest.mark.parametrize(
    ("scheme", "named"), [("gumbel", "use_beam_search"), ("sglang-gumbel", "its own key")]
)
def test_enforcing_names_the_ways_out_that_remain(run, scheme, named):
    assert named in run("export", "--scheme", scheme, "--key", KEY, "-o", "a.json", "--enforce").out


def test_transformers_is_not_to_batch_continuously(run):
    ran = run("export", "--scheme=kgw", "--key", KEY, "-o", local_model())
    assert "Do not give it --continuous-batching" in ran.out


def test_vllms_yaml_is_read_after_an_operator_has_added_to_it(run):
    run("export", "--scheme=dual-gumbel", "--key", KEY, "--param=mix=0.3", "-o", "a.yaml")
    added = f"# Staging\nport: 8001\n{Path('a.yaml').read_text()}served-model-name: [a, b]\n"
    Path("a.yaml").write_text(added, "utf-8-sig", newline="\r\n")
    (mark,) = wmk.load_watermarks("a.yaml")
    assert (mark.scheme, mark.params["mix"]) == ("dual-gumbel", 0.3)
    assert keyed_scheme(mark).key.numbers == (int(KEY),)


def test_a_new_key_keeps_what_an_operator_added_to_vllms_yaml(run):
    path, export = Path("a.yaml"), ("export", "--scheme=gumbel", "--key", KEY, "-o", "a.yaml")
    path.write_text("api-key: letmein\nwatermark_config.key: 42\nport: 8001\n", "utf-8-sig")
    run(*export)
    flags = yaml.safe_load(path.read_text())
    assert flags.pop("watermark-config")["key"] == int(KEY)
    assert flags == {"api-key": "letmein", "port": 8001}
    path.write_text(mistyped := "port: 8001: x")
    assert (run(*export).status, path.read_text()) == (2, mistyped)


@pytest.mark.parametrize(
    "text",
    [
        '{"watermark-config": {"key": 42, "context_width": 3}}',
        """watermark_config: '{"key": 42, "context_width": 3}'""",
        "watermark-config.key: 42\nwatermark-config.context_width: 3",
    ],
)
def test_vllms_yaml_is_read_in_each_of_its_forms(text):
    Path("a.yml").write_text(text)
    (mark,) = wmk.load_watermarks("a.yml")
    assert (mark.params["context_width"], keyed_scheme(mark).key.numbers) == (3, (42,))


@pytest.mark.parametrize(
    ("text", "named"),
    [(f"watermark-config:\n  key: {KEY}: x", "at line 2"), ("port: 1", "no watermark-config")],
)
def test_yaml_that_cannot_be_used_is_named_without_its_key(run, text, named):
    Path("a.yaml").write_text(text)
    ran = run("detect", "a.yaml", "--config", "a.yaml")
    assert (ran.status, named in ran.err, KEY in ran.err) == (2, True, False)
