"""Other engines' settings: their name -> ours, or None for one that is not simply renamed."""

from typing import Any, TypeAlias

Names: TypeAlias = dict[str, str | None]


def _ignored(*names: str) -> Names:
    return dict.fromkeys(names)


def under_their_names(ours: dict[str, Any], names: Names) -> dict[str, Any]:
    """Those of our settings that the engine has."""
    return {theirs: ours[name] for theirs, name in names.items() if name and name in ours}


VLLM_FLAG = "watermark-config"  # what holds the settings in a file for `vllm serve --config`
YAML_SUFFIXES = (".yaml", ".yml")  # of such a file
VLLM: Names = {
    "key": "key",
    "key_file": "key_file",
    "alpha": "mix",
    "context_width": "context_width",
    "depth": "depth",
    "deduplicate_contexts_max_history": "history",
    **_ignored(
        "algorithm", "prf", "deduplicate_contexts", "allow_target_only_watermarking", "enforce"
    ),
}

_SYNTHID: Names = {"keys": "key", "ngram_len": "context_width", "context_history_size": "history"}
_TABLE: Names = {"sampling_table_size": "table_size", "sampling_table_seed": "table_seed"}
TRANSFORMERS_SYNTHID = _SYNTHID | _TABLE | _ignored("skip_first_ngram_calls", "debug_mode")
TRANSFORMERS_KGW: Names = {
    "hashing_key": "key",
    "greenlist_ratio": "gamma",
    "bias": "bias",
    "seeding_scheme": "seeding",
    "context_width": "context_width",
}

_SGLANG = _ignored("default_enabled", "enforce_all")
SGLANG_GUMBEL: Names = {
    "context_window": "context_width",
    "mixing_probability": "share_a",
    **_ignored("key", "key_b", "max_probability"),
    **_SGLANG,
}
SGLANG_SYNTHID = _SYNTHID | _ignored("num_candidates", "skip_first_ngram_calls") | _SGLANG

_GREEN_LIST: Names = {"hash_key": "key", "gamma": "gamma", "delta": "bias", "z_threshold": None}
_KGW: Names = _GREEN_LIST | {"prefix_length": "context_width"}
_TEXTSEAL: Names = {
    "ngram": "context_width",
    **_ignored("key_a", "key_b", "p_threshold", "default_temperature", "default_top_p"),
}
# By `algorithm_name`: the scheme, and the settings.
MARKLLM: dict[str, tuple[str, Names]] = {
    "KGW": ("kgw", _KGW | _ignored("f_scheme", "window_scheme")),
    "SWEET": ("kgw", _KGW | _ignored("entropy_threshold")),
    "EWD": ("kgw", _KGW),
    "Unigram": ("unigram", _GREEN_LIST),
    "SynthID": (
        "synthid-hf",
        _SYNTHID
        | _TABLE
        | {"num_leaves": "leaves"}
        | _ignored("watermark_mode", "detector_type", "threshold"),
    ),
    "TextSeal": (
        "textseal",
        _TEXTSEAL
        | {"mixing_alpha": "share_a"}
        | _ignored("scoring_method", "use_entropy_weighting", "min_p_value"),
    ),
    "TextSeal2": (
        "textseal2",
        _TEXTSEAL
        | {"rho": "rho"}
        | _ignored("repeated_windows", "num_speculative_tokens", "compile"),
    ),
}
