"""Picks a faster encoder for a tokenizer, where one gives the very ids that `tokenizers` does."""

from collections.abc import Callable
from typing import TypeAlias

import tokenizers

from wmk.core.disk_cache import CacheEntry
from wmk.text.byte_level import ByteLevelEncoder, Encode, is_byte_level
from wmk.text.definition import read_definition
from wmk.text.word_cache import WordCacheEncoder, word_cache_encoder

FastEncoder: TypeAlias = ByteLevelEncoder | WordCacheEncoder

_PROBES = [
    "It's 3.14159,  isn't it?\n\n1. First\n\t22  333 x\u00b2 \u00bd\u00a0 4 \u0663\u0664 ",
    "\u041f\u0440\u0438\u0432\u0435\u0442 \u4f60\u597d\u3000",
    "\U0001f468\u200d\U0001f469 e\u0301\u2028",
    "def f(x):\n    return x  # I'LL\x0b\x0c\x1c\x85\x00 <|endoftext|> </s>\n\n\n",
]


def build_fast_encoder(
    raw: bytes, load_exact: Callable[[], tokenizers.Tokenizer], encode_exactly: Encode
) -> FastEncoder | None:
    """None where the tokenizer is not of a kind known to match, or fails a comparison.

    `tokenizers`' ids for the probes are kept on disk, so that a later run need not load its own
    copy of a byte-level tokenizer.
    """
    entry = CacheEntry(raw, b"probed ids", ascii((tokenizers.__version__, _PROBES)).encode())
    if not (expected := entry.read()):
        entry.write(expected := _probed(encode_exactly))
    encoder: FastEncoder | None
    try:
        definition = read_definition(raw)
        if is_byte_level(definition):
            encoder = ByteLevelEncoder(definition, encode_exactly)
        else:
            encoder = word_cache_encoder(definition, load_exact())
    except (ValueError, KeyError, RuntimeError):
        return None
    return encoder if encoder and _probed(encoder.encode) == expected else None


def _probed(encode: Encode) -> bytes:
    return encode(_PROBES).ids.astype("<u4").tobytes()
