"""Translates other engines' watermark settings into wmk.toml entries."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wmk.config import engine_fields as fields
from wmk.config.keys import is_hex_key
from wmk.core.errors import WmkError
from wmk.schemes.parameters import check_settings
from wmk.schemes.registry import scheme_named

Table = dict[str, Any]

_VLLM_SCHEMES = {"gumbel": "gumbel", "dual_key_gumbel": "dual-gumbel", "synthid_text": "synthid"}
_NOT_IN_VLLM = (
    "no release of vLLM up to 0.36 has synthid_text. It is read as wmk's own synthid, and as "
    "vLLM's draft at commit f92ee48. Other drafts may hash otherwise, and would not be found."
)
_VLLM_DRAFT = {"name": "synthid-vllm-draft", "depth": 30}


@dataclass(frozen=True)
class SecondReading:
    """What a file means if another program than the likeliest one wrote it."""

    writer: str
    entry: Table
    key_tag: bytes | None = None  # that program hashes the key with this before it uses it


@dataclass(frozen=True)
class Translation:
    entry: Table
    second: SecondReading | None = None
    warning: str | None = None


def vllm_flags(text: str | bytes) -> tuple[Table, Table]:
    """Those of a file for `vllm serve --config`: the watermark's, and the others."""
    import yaml

    try:
        flags = yaml.safe_load(text)
    except yaml.YAMLError as error:  # its message quotes the line, which may hold the key
        mark = getattr(error, "problem_mark", None)
        raise WmkError(
            f"it is not valid YAML{f', at line {mark.line + 1}' if mark else ''}"
        ) from None
    marking: Table = {}
    others: Table = {}
    for name, value in flags.items() if isinstance(flags, dict) else ():
        flag = str(name).partition(".")[0].replace("_", "-")
        (marking if flag == fields.VLLM_FLAG else others)[name] = value
    return marking, others


def from_vllm_yaml(text: str) -> Table:
    settings: Table = {}
    for name, value in vllm_flags(text)[0].items():
        setting = name.partition(".")[2]
        whole = json.loads(value) if isinstance(value, str) and not setting else value
        settings |= {setting: value} if setting else _without_nulls(whole)
    if not settings:
        raise WmkError(f"it has no {fields.VLLM_FLAG}; name the file that vllm serve is given")
    return {fields.VLLM_FLAG: settings}


def by_profile(config: Table) -> dict[str | None, Table]:
    """Each named set of settings, the default first. Those beside `profiles` hold for all."""
    if "profiles" not in config:
        return {None: config}
    shared = dict(config)
    profiles, default = shared.pop("profiles"), shared.pop("default_profile", None)
    tables = profiles.values() if isinstance(profiles, dict) else ()
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise WmkError('profiles must name sets of settings, as in {"main": {"keys": [1, 2]}}')
    if default not in (None, *profiles):
        raise WmkError(f"default_profile must be one of {', '.join(map(repr, profiles))}")
    return {name: shared | profiles[name] for name in sorted(profiles, key=lambda n: n != default)}


def translate(config: Table, path: Path) -> Translation:
    settings = config.get("watermarking_config", config.get(fields.VLLM_FLAG, config))
    given, may_be_sglangs = _without_nulls(settings), settings is config
    if "algorithm_name" in given:
        return Translation(_from_markllm(given))
    if given.keys() & {"ngram_len", "keys", "num_candidates"}:
        return _from_synthid(given, _tokenizer_beside(path), may_be_sglangs)
    if given.keys() & {"hashing_key", "greenlist_ratio", "seeding_scheme"}:
        entry = _renamed(given, fields.TRANSFORMERS_KGW, "kgw")
        return Translation(entry | _tokenizer_beside(path))
    if given.keys() & (fields.SGLANG_GUMBEL.keys() - fields.VLLM.keys()):
        return Translation(_from_sglang_gumbel(given))
    if given.keys() == {"key"} and may_be_sglangs and is_hex_key(given["key"]):
        sglangs, key = _from_sglang_gumbel(given), given["key"].lower()
        if key.isdecimal() or key.startswith("0x"):
            return Translation(_from_vllm(given), SecondReading("SGLang", sglangs))
        return Translation(sglangs)
    if given.keys() & fields.VLLM.keys() == {"key"} and (unknown := given.keys() - {"key"}):
        raise WmkError(
            f"unknown setting {min(unknown)!r}; vLLM's settings are {', '.join(fields.VLLM)}, and "
            f"SGLang's are {', '.join(fields.SGLANG_GUMBEL)}"
        )
    if given.keys() & fields.VLLM.keys():
        entry = _from_vllm(given)
        if given.get("algorithm") != "synthid_text":
            return Translation(entry)
        draft = SecondReading("vLLM's draft", _VLLM_DRAFT | entry, key_tag=b"synthid_text")
        return Translation(entry, draft, _NOT_IN_VLLM)
    raise WmkError(
        "it has neither a watermarking_config nor the watermark settings of vLLM, SGLang or MarkLLM"
    )


def _without_nulls(settings: object) -> Table:
    if not isinstance(settings, dict):
        raise WmkError("its watermarking_config holds no settings")
    return {name: value for name, value in settings.items() if value is not None}


def _tokenizer_beside(path: Path) -> Table:
    beside = path.with_name("tokenizer.json").is_file()
    return {"tokenizer": str(path.parent.resolve())} if beside else {}


def _from_synthid(given: Table, tokenizer: Table, may_be_sglangs: bool) -> Translation:
    """transformers and SGLang have four settings in common, but hash differently."""
    ours = _with_context_width(given) if "ngram_len" in given or not may_be_sglangs else given
    only_sglangs = given.keys() & (
        fields.SGLANG_SYNTHID.keys() - fields.TRANSFORMERS_SYNTHID.keys()
    )
    sglangs = None
    if may_be_sglangs and (only_sglangs or given.keys() <= fields.SGLANG_SYNTHID.keys()):
        sglangs = _renamed(ours, fields.SGLANG_SYNTHID, "synthid-deepmind") | tokenizer
        if only_sglangs or "ngram_len" not in given:  # transformers has no default for it
            return Translation(sglangs)
    entry = _renamed(_with_context_width(given), fields.TRANSFORMERS_SYNTHID, "synthid-hf")
    return Translation(entry | tokenizer, SecondReading("SGLang", sglangs) if sglangs else None)


def _with_context_width(given: Table) -> Table:
    """An n-gram is a context and one token more."""
    if type(given.get("ngram_len")) is not int or given["ngram_len"] < 2:
        raise WmkError("ngram_len must be a whole number, 2 or more")
    return given | {"ngram_len": given["ngram_len"] - 1}


def _from_vllm(given: Table) -> Table:
    scheme = _VLLM_SCHEMES.get(str(given.get("algorithm", "gumbel")))
    if scheme is None:
        raise WmkError(f"algorithm must be one of {', '.join(_VLLM_SCHEMES)}")
    if given.get("prf", "philox") != "philox":
        raise WmkError("prf must be philox")
    # A saved config lists every field, those that its algorithm ignores too.
    unused = {"alpha": scheme != "dual-gumbel", "depth": scheme != "synthid"}
    return _renamed({n: v for n, v in given.items() if not unused.get(n)}, fields.VLLM, scheme)


def _from_sglang_gumbel(given: Table) -> Table:
    entry = _renamed(given, fields.SGLANG_GUMBEL, "sglang-gumbel")
    keys = _pair_of_keys(given, "key", "key_b")
    if not all(map(is_hex_key, keys)):
        raise WmkError("SGLang's keys are strings of 1 to 16 hex digits; put the key in quotes")
    return entry | ({"key": [int(key, 16) for key in keys]} if keys else {})


def _from_markllm(given: Table) -> Table:
    algorithm = str(given.pop("algorithm_name"))
    if algorithm not in fields.MARKLLM:
        raise WmkError(f"of MarkLLM's algorithms, wmk reads only {', '.join(fields.MARKLLM)}")
    scheme, names = fields.MARKLLM[algorithm]
    entry = _renamed(_with_context_width(given) if algorithm == "SynthID" else given, names, scheme)
    one_token = entry.get("context_width", 1) == 1
    if algorithm == "KGW":
        # With one token of context, every f_scheme is the same function.
        multiplies = one_token or given.get("f_scheme", "time") == "time"
        if not multiplies or given.get("window_scheme", "left") != "left":
            raise WmkError("wmk reads MarkLLM's KGW with f_scheme time and window_scheme left")
        entry["seeding"] = "markllm"
    elif scheme == "kgw":
        if not one_token:
            raise WmkError(f"wmk reads MarkLLM's {algorithm} only with prefix_length 1")
        entry.setdefault("gamma", 0.5)
    elif given.get("watermark_mode") == "non-distortionary":
        entry.pop("leaves", None)  # that mode plays two leaves, whatever num_leaves is
    keys = _pair_of_keys(given, "key_a", "key_b")
    return entry | ({"key": keys} if keys else {})


def _pair_of_keys(given: Table, first: str, second: str) -> list[Any]:
    if second in given and first not in given:
        raise WmkError(f"it has {second} but no {first}; add that")
    return [given[name] for name in (first, second) if name in given]


def _renamed(given: Table, names: Mapping[str, str | None], scheme: str) -> Table:
    entry: Table = {"scheme": scheme}
    for theirs, value in given.items():
        if theirs not in names:
            raise WmkError(f"unknown setting {theirs!r}; the settings are {', '.join(names)}")
        if ours := names[theirs]:
            entry[ours] = value
            if not ours.startswith("key"):
                try:
                    check_settings(scheme_named(scheme), {ours: value})
                except WmkError as error:
                    raise WmkError(f"{theirs} is out of range: {error}") from None
    return entry
