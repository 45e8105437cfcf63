"""A tokenizer.json as `tokenizers` 1.0 saves it, rewritten for the versions that wmk can use."""

from typing import Any

import msgspec

from wmk.text.definition import read_definition, steps_of

Step = dict[str, Any]

_GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_SPLIT = {"type": "Split", "behavior": "Isolated", "invert": False}


def in_first_format(saved: bytes) -> bytes:
    """Any other file is returned as it is. Raises `ValueError` or `KeyError` if it has no like."""
    if b'"piece_normalizer"' not in saved:
        return saved
    second = read_definition(saved)
    steps = list(map(_with_plain_patterns, steps_of(second["pre_tokenizer"], "pretokenizers")))
    if second["piece_normalizer"]:
        steps = _with_metaspace(steps, second["piece_normalizer"])
    if second["model"].pop("byte_level", False):
        splits_as_gpt2 = steps[-1:] == [_SPLIT | {"pattern": {"Regex": _GPT2_PATTERN}}]
        as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
        steps[len(steps) - splits_as_gpt2 :] = [as_bytes | {"use_regex": splits_as_gpt2}]
    sequence = {"type": "Sequence", "pretokenizers": steps}
    # wmk adds no special token and never truncates, so the settings for those are left out.
    return msgspec.json.encode(
        {
            "version": "1.0",
            "added_tokens": second["added_tokens"],
            "normalizer": _with_plain_patterns(second["normalizer"]),
            "pre_tokenizer": steps[0] if len(steps) == 1 else sequence,
            "model": second["model"],
            "decoder": _with_plain_patterns(second["decoder"]),
        }
    )


def _with_plain_patterns(part: Any) -> Any:
    """The second format names each pattern's syntax, and leaves out a split's defaults."""
    if isinstance(part, list):
        return list(map(_with_plain_patterns, part))
    if not isinstance(part, dict):
        return part
    if "syntax" in part:
        return part["pattern"]
    defaults = _SPLIT if part.get("type") == "Split" else {}
    return defaults | {name: _with_plain_patterns(value) for name, value in part.items()}


def _with_metaspace(steps: list[Step], pieces: Step) -> list[Step]:
    """SentencePiece's handling of spaces was one of the splitting steps."""
    space = pieces.get("replacement")
    before_spaces = _SPLIT | {"behavior": "MergedWithNext", "pattern": {"String": space}}
    if pieces["type"] != "Metaspace" or steps not in ([], [before_spaces]):
        raise ValueError(f"its {pieces['type']} step has no equal")
    metaspace = {"type": "Metaspace", "replacement": space, "prepend_scheme": pieces["prepend"]}
    any_space = [{"type": "WhitespaceSplit"}] if pieces["whitespace_match"] == "any_unicode" else []
    if any_space and not (steps and pieces["prepend"] == "always"):
        raise ValueError("its handling of spaces has no equal")
    return [*any_space, metaspace | {"split": bool(steps)}]
