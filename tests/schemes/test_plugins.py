import json
import pickle
import tomllib
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

import wmk
from examples.plugin.wmk_example_scheme import SplitMix, mixed
from tests.schemes.promise import marked_ids, too_often
from tests.support import DATA, GPT2, KEY, MARKED, UNMARKED, random_ids, write_lines
from wmk.schemes import registry
from wmk.schemes.watermark import keyed_scheme

EXAMPLE = DATA.parents[1] / "examples/plugin"


class Race(wmk.TokenScheme):
    name, version, context_width, null = "race", "2", 3, wmk.Uniform()

    def values(self, key, contexts, tokens):
        state = mixed(np.full(len(tokens), key, np.uint64))
        for column in (*contexts.T, tokens):
            state = mixed(state ^ column.astype(np.uint64))
        return (state >> np.uint64(11)) * 2.0**-53

    def embed(self, probs, values):
        return np.arange(len(probs)) == np.argmax(np.log(values) / probs)


def variant(base, **members):
    return type("Variant", (base,), members)


def altered(base, change):
    """`change` is given the base's `values`, and its arguments."""
    return variant(base, values=lambda _, *given: change(base().values, *given))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The example's entry point, beside some that are broken."""
    declared = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    points = declared["wmk.schemes"] | {
        "missing": "no_such_module:Scheme",
        "other": "json:JSONDecoder",
        "misnamed": "wmk_example_scheme:SplitMix",
        "gumbel": "no_such_module:Scheme",
    }
    info = tmp_path / "site/plugins-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugins\nVersion: 1\n")
    lines = "".join(f"{name} = {value}\n" for name, value in points.items())
    (info / "entry_points.txt").write_text(f"[wmk.schemes]\n{lines}")
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.syspath_prepend(EXAMPLE)
    registry._entry_points.cache_clear()
    yield
    registry._entry_points.cache_clear()


@pytest.mark.parametrize("scheme", [SplitMix, Race, variant(SplitMix, context_width=0)])
def test_a_sound_scheme_passes_finds_its_mark_and_holds_alpha(scheme):
    wmk.testing.check_scheme(scheme)
    mark = wmk.Watermark(7, scheme=scheme)
    detector = wmk.Detector(mark, locate=True)
    assert detector.detect(marked_ids(keyed_scheme(mark), 4)).verdict == "detected"
    results = detector.detect_many(random_ids(0, 300, 40))
    assert not too_often(np.array([result.p_value for result in results]))
    looped = detector.detect(random_ids(1, 12).tolist() * 50)
    assert looped.scored_tokens == 12


@pytest.mark.parametrize(
    ("scheme", "cause"),
    [
        (variant(SplitMix, null=wmk.Bernoulli(0.48)), "biased"),
        (altered(Race, lambda f, *given: f(*given) ** 0.95), "biased"),
        (altered(Race, lambda f, *given: np.round(f(*given), 2)), "biased"),
        (altered(Race, lambda f, k, c, t: f(k, c, t * 0)), "flags an unmarked"),
        (altered(Race, lambda f, k, c, t: f(k, c * 0, t)), "biased|flags an unmarked"),
        (altered(Race, lambda f, k, c, t: f(k, np.sort(c), t)), "flags an unmarked"),
        (altered(Race, lambda f, k, c, t: f(5, c, t)), "do not depend on the key|flags"),
        (altered(Race, lambda f, k, c, t: np.sort(f(k, c, t))), "different values"),
        (altered(SplitMix, lambda f, *given: 2 * f(*given)), "a 0 or a 1"),
        (altered(Race, lambda f, *given: f(*given) * np.nan), "from 0 to 1"),
        (variant(SplitMix, embed=lambda _, probs, values: probs), "leaves no mark"),
        (variant(SplitMix, null=0.5), "its null"),
    ],
)
def test_a_faulty_scheme_is_rejected(scheme, cause):
    with pytest.raises(wmk.WmkError, match=cause):
        wmk.testing.check_scheme(scheme)


@pytest.mark.parametrize(
    "scheme",
    [
        variant(SplitMix, null=wmk.Uniform()),
        variant(SplitMix, null=wmk.Bernoulli(0.25)),
        altered(Race, lambda f, *given: np.sqrt(f(*given))),
        altered(Race, lambda f, *given: np.round(f(*given), 2)),
        altered(Race, lambda f, *given: 2 * f(*given)),
    ],
)
def test_values_outside_the_declared_null_are_refused_in_a_scan(scheme):
    with pytest.raises(wmk.WmkError, match="is broken: its values") as raised:
        wmk.Detector(wmk.Watermark(KEY, scheme=scheme)).detect(UNMARKED[0]["text"])
    assert KEY not in str(raised.value)


def test_a_failure_in_a_plugin_is_an_error_that_hides_the_key():
    failing = altered(SplitMix, lambda f, key, *_: {}[key])
    with pytest.raises(wmk.WmkError, match="splitmix is broken: it raised KeyError") as raised:
        wmk.Detector(wmk.Watermark(KEY, scheme=failing)).detect(MARKED[0]["token_ids"])
    assert KEY not in str(raised.value)


def test_a_scheme_with_no_embed_refuses_to_generate():
    reader = variant(SplitMix, embed=wmk.TokenScheme.embed)
    wmk.testing.check_scheme(reader)
    with pytest.raises(wmk.WmkError, match="can only detect"):
        wmk.BatchWatermarker().add(0, wmk.Watermark(1, scheme=reader))


def test_a_detector_with_a_plugin_survives_a_pickle():
    detector, ids = wmk.Detector(wmk.Watermark(7, scheme=Race)), MARKED[0]["token_ids"]
    assert pickle.loads(pickle.dumps(detector)).detect(ids) == detector.detect(ids)


def test_the_example_runs_through_the_commands(run, installed):
    assert run("init", "--scheme", "splitmix", "--tokenizer", GPT2).status == 0
    Path("wmk.key").write_text(KEY)
    lengths = ("--min-new-tokens", 80, "--max-new-tokens", 80)
    text = run("generate", "Once upon a time", "--model", GPT2, "--seed", 1, *lengths).out
    Path("marked.txt").write_text(text)
    Path("mixed.txt").write_text(f"{UNMARKED[0]['text']}\n\n{text}")
    (record,) = run("detect", "mixed.txt", "--locate", "--format", "jsonl").records
    assert (record["scheme"], len(record["spans"])) == ("splitmix", 1)
    assert record["spans"][0]["start"] > 0.8 * len(UNMARKED[0]["text"])

    write_lines(Path("human.jsonl"), [{"text": row["text"]} for row in UNMARKED])
    measured = json.loads(
        run("evaluate", "human.jsonl", "--marked", "marked.txt", "--format", "json").out
    )
    assert measured["by_length"][-1]["detected"]["rate"] == 1

    pem = Ed25519PrivateKey.generate().private_bytes(
        Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()
    )
    Path("k.pem").write_bytes(pem)
    signed = run("detect", "marked.txt", "--sign", "k.pem").out
    assert '"version": "1"' in signed


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing", "no_such_module"), ("other", "TokenScheme"), ("misnamed", "calls itself")],
)
def test_a_broken_plugin_is_an_error_only_for_whoever_names_it(run, installed, name, cause):
    entries = (f'[[watermark]]\nscheme = "{own}"\nkey = "1"\n' for own in (name, "gumbel"))
    Path("wmk.toml").write_text("".join(entries))
    path = write_lines(Path("a.jsonl"), MARKED[:1])
    assert run("detect", path, "--watermark", "gumbel").status == 0
    ran = run("detect", path)
    assert (ran.status, f"the scheme {name}" in ran.err, cause in ran.err) == (2, True, True)
