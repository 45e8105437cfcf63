"""A model's tokenizer, loaded on first use. `tokenizers` defines the right ids."""

import hashlib
import json
import threading
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import tokenizers

from wmk.core.arrays import Ints, TokenIds, offsets_of
from wmk.core.batch import TokenBatch
from wmk.core.disk_cache import CacheEntry
from wmk.core.errors import WmkError, first_line
from wmk.core.hub import DEFAULT_MODEL, DEFAULT_VOCABULARY, model_file, split_revision
from wmk.text.byte_level import ByteLevelEncoder, is_byte_level
from wmk.text.definition import byte_lengths, read_definition
from wmk.text.other_formats import ORIGINAL_OF_GGUF, refuse_other_formats
from wmk.text.second_format import in_first_format
from wmk.text.word_cache import WordCacheEncoder, word_cache_encoder

FastEncoder: TypeAlias = ByteLevelEncoder | WordCacheEncoder

_PROBES = [
    "It's 3.14159,  isn't it?\n\n1. First\n\t22  333 x\u00b2 \u00bd\u00a0 4 \u0663\u0664 ",
    "\u041f\u0440\u0438\u0432\u0435\u0442 \u4f60\u597d\u3000",
    "\U0001f468\u200d\U0001f469 e\u0301\u2028",
    "def f(x):\n    return x  # I'LL\x0b\x0c\x1c\x85\x00 <|endoftext|> </s>\n\n\n",
]
# `tokenizers` gets through this much in about the time that the fast encoder takes to build.
_CHARACTERS_THAT_REPAY_FAST = 900_000
_REMEDY = "give --tokenizer a hub name, a folder or a tokenizer.json"


def utf8_positions(encoded: bytes, byte_offsets: Ints) -> tuple[Ints, Ints]:
    """Byte offsets as character offsets: rounded down, and rounded up."""
    if encoded.isascii():
        return byte_offsets, byte_offsets
    continuations = np.flatnonzero(np.frombuffer(encoded, np.uint8) & 0xC0 == 0x80)
    return (
        byte_offsets - np.searchsorted(continuations, byte_offsets, side="right"),
        byte_offsets - np.searchsorted(continuations, byte_offsets),
    )


class Tokenizer:
    def __init__(self, source: str) -> None:
        self.source = source
        self._characters_seen = 0
        self._building = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        """A worker gets the definition itself, since it may have no way to fetch it."""
        state = {"_saved": self._saved} if self.is_available else {"is_available": False}
        return load_tokenizer, (self.source,), state

    @cached_property
    def _saved(self) -> bytes:
        """The contents of its tokenizer.json."""
        refuse_other_formats(self.source)
        path = Path(self.source).expanduser()
        if not path.is_file():
            remedy = ORIGINAL_OF_GGUF if "gguf" in self.source.lower() else _REMEDY
            path = model_file(self.source, "tokenizer.json", remedy)
        return path.read_bytes()

    @cached_property
    def definition(self) -> bytes:
        """That file, in the format that `tokenizers` reads."""
        saved = self._saved
        try:
            return in_first_format(saved)
        except (ValueError, KeyError, TypeError) as error:
            raise WmkError(
                f"{self.source} was saved by tokenizers 1.0 or later, in a form that wmk cannot "
                f"read ({first_line(error)}); give --tokenizer the model's hub name, or the "
                "tokenizer.json that the model came with"
            ) from None

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self._saved).hexdigest()

    @cached_property
    def exact(self) -> tokenizers.Tokenizer:
        definition = self.definition
        try:
            loaded = tokenizers.Tokenizer.from_str(definition.decode("utf-8-sig"))
        except Exception as error:  # the library raises plain Exception
            raise WmkError(
                f"{self.source} is not a tokenizer ({first_line(error)}); {_REMEDY}"
            ) from None
        loaded.no_truncation()
        loaded.no_padding()
        return loaded

    @cached_property
    def fast(self) -> FastEncoder | None:
        """None where the tokenizer is not of a kind known to match, or fails a comparison."""
        # The right ids are kept on disk, so that a later run need not load `tokenizers`' own copy.
        probes = ascii((tokenizers.__version__, _PROBES)).encode()
        entry = CacheEntry(self.definition, b"probed ids", probes)
        if not (expected := entry.read()):
            entry.write(expected := self.encode_exactly(_PROBES).ids.tobytes())
        encoder: FastEncoder | None
        try:
            definition = read_definition(self.definition)
            if is_byte_level(definition):
                encoder = ByteLevelEncoder(definition, self.encode_exactly)
            else:
                encoder = word_cache_encoder(definition, self.exact)
        except (ValueError, KeyError, RuntimeError):
            return None
        return encoder if encoder and encoder.encode(_PROBES).ids.tobytes() == expected else None

    def expect(self, characters: int) -> FastEncoder | None:
        """The fast encoder, once it has been told of enough text to repay building that."""
        self._characters_seen += characters
        if self._characters_seen < _CHARACTERS_THAT_REPAY_FAST:
            return None
        with self._building:
            return self.fast

    def encode(self, texts: Sequence[str]) -> TokenBatch:
        """Whole texts, with no BOS or EOS added."""
        fast = self.expect(sum(map(len, texts)))
        return fast.encode(texts) if fast else self.encode_exactly(texts)

    def encode_exactly(self, texts: Sequence[str]) -> TokenBatch:
        if not texts:
            return TokenBatch.of([])
        encodings = self.exact.encode_batch_fast(list(texts), add_special_tokens=False)
        return TokenBatch.of([np.array(encoding.ids, np.uint32) for encoding in encodings])

    def decode(self, ids: TokenIds, *, special: bool = True) -> str:
        return str(self.exact.decode(ids.tolist(), skip_special_tokens=not special))

    def is_named(self, model: str) -> bool:
        """Whether a record's `model` is this one's, with or without its owner or folder."""
        ours = split_revision(self.source)[0].removesuffix("tokenizer.json")
        return Path(ours).name.lower() == Path(split_revision(model)[0]).name.lower()

    @cached_property
    def is_available(self) -> bool:
        try:
            return bool(self.definition)
        except WmkError:
            return False

    @cached_property
    def known_size(self) -> int | None:
        """One more than its largest id. Saved ids need no tokenizer, so it may be missing."""
        if self.source == DEFAULT_MODEL:
            return DEFAULT_VOCABULARY
        return max(self.exact.get_vocab().values()) + 1 if self.is_available else None

    def character_ranges(self, text: str, ids: TokenIds) -> tuple[Ints, Ints]:
        """Where each token starts and ends in `text`. For ids that do not spell it, an estimate."""
        if self._byte_lengths is not None and ids.max(initial=0) < len(self._byte_lengths):
            edges, encoded = offsets_of(self._byte_lengths[ids]), text.encode()
            if edges[-1] == len(encoded):
                down, up = utf8_positions(encoded, edges)
                return down[:-1], up[1:]
        encoding = self.exact.encode(text, add_special_tokens=False)
        if encoding.ids == ids.tolist():
            starts, ends = np.array(encoding.offsets, np.int64).reshape(-1, 2).T
            return starts, ends
        stream = tokenizers.decoders.DecodeStream(skip_special_tokens=False)
        lengths = [len(stream.step(self.exact, token) or "") for token in ids.tolist()]
        edges = np.minimum(offsets_of(lengths), len(text))
        return edges[:-1], edges[1:]

    @cached_property
    def _byte_lengths(self) -> Ints | None:
        entry = CacheEntry(self.definition, b"byte lengths")
        if kept := entry.read():
            return np.frombuffer(kept, "<i8")
        try:
            lengths = byte_lengths(read_definition(self.definition))
        except (ValueError, KeyError):
            return None
        if lengths is not None:
            entry.write(lengths.astype("<i8").tobytes())
        return lengths

    def length(self) -> int:
        """How many tokens it has, as `len(tokenizer)` counts them in transformers."""
        return int(self.exact.get_vocab_size(with_added_tokens=True))

    def model_vocabulary_size(self) -> int:
        """From the model's config. It can exceed the tokenizer's own, so it is never guessed."""
        remedy = "set vocab_size to the model's, as in --param vocab_size=50257"
        try:
            config = json.loads(model_file(self.source, "config.json", remedy).read_bytes())
            return int((config.get("text_config") or config)["vocab_size"])
        except (json.JSONDecodeError, KeyError, TypeError, AttributeError):
            raise WmkError(f"the config of {self.source} has no vocab_size; {remedy}") from None


@cache
def load_tokenizer(source: str) -> Tokenizer:
    """One object for each name, so that watermarks which share a tokenizer share its work."""
    return Tokenizer(source)
