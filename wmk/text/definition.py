"""A tokenizer.json's settings, read without its vocabulary and merges, which are most of it."""

from typing import Any

import msgspec
import numpy as np

from wmk.core.arrays import Ints

_LARGE = ("vocab", "merges")


def read_definition(raw: bytes) -> dict[str, Any]:
    """The model's `vocab` and `merges` stay `msgspec.Raw`. Raises `ValueError` or `KeyError`."""
    parts = msgspec.json.decode(raw.removeprefix(b"\xef\xbb\xbf"), type=dict[str, msgspec.Raw])
    model = msgspec.json.decode(parts.pop("model"), type=dict[str, msgspec.Raw])
    return _decoded(parts) | {"model": _decoded(model)}


def _decoded(fields: dict[str, msgspec.Raw]) -> dict[str, Any]:
    return {
        name: raw if name in _LARGE else msgspec.json.decode(raw) for name, raw in fields.items()
    }


def steps_of(stage: dict[str, Any] | None, listed_as: str) -> list[dict[str, Any]]:
    """Those of a normalizer or a pre-tokenizer, which may be a `Sequence`, even an empty one."""
    return [] if stage is None else list(stage.get(listed_as, [stage]))


def bpe_vocabulary(definition: dict[str, Any]) -> dict[str, int]:
    return msgspec.json.decode(definition["model"]["vocab"], type=dict[str, int])


def keeps_nfc_text(definition: dict[str, Any]) -> bool:
    """Whether its normalizer, if it has one, leaves a text in Unicode's composed form as it is."""
    return steps_of(definition.get("normalizer"), "normalizers") in ([], [{"type": "NFC"}])


def byte_lengths(definition: dict[str, Any]) -> Ints | None:
    """Each token's length in UTF-8, where tokens are plain runs of a composed text's bytes."""
    spells_bytes = (definition.get("decoder") or {}).get("type") == "ByteLevel"
    if not (spells_bytes and "merges" in definition["model"] and keeps_nfc_text(definition)):
        return None
    finishers = steps_of(definition.get("post_processor"), "processors")
    if definition.get("normalizer") and any(step.get("trim_offsets") for step in finishers):
        return None  # GPT-NeoX's, whose tokens are placed without their spaces
    vocabulary = bpe_vocabulary(definition)
    added = {t["id"]: len(t["content"].encode()) for t in definition.get("added_tokens", ())}
    lengths = np.zeros(max(max(vocabulary.values()), max(added, default=0)) + 1, np.int64)
    lengths[list(vocabulary.values())] = list(map(len, vocabulary))
    lengths[list(added)] = list(added.values())
    return lengths
