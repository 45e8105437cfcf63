"""The other forms in which models ship a tokenizer. wmk names them, and reads none."""

import re
from pathlib import Path
from typing import NamedTuple

from wmk.core.errors import WmkError

ORIGINAL_OF_GGUF = (
    "give --tokenizer the model that the GGUF was made from, such as "
    "HuggingFaceTB/SmolLM2-135M-Instruct, since one converted from a GGUF can give other ids"
)
_HEAD = 4096  # a GGUF file holds the weights too


def _conversion(filename: str, packages: str) -> str:
    return (
        "give --tokenizer the model's hub name or its tokenizer.json. If it has none, run pip "
        f"install {packages}, and make one in the folder that holds {filename}: python -c "
        '"from transformers import TokenizersBackend as T; '
        "T.from_pretrained('.').save_pretrained('converted')\""
    )


class _Format(NamedTuple):
    name: str
    start: bytes  # a pattern, since Ollama and the hub's cache name files by their hashes
    remedy: str


_FORMATS = (
    _Format("a GGUF file", rb"GGUF", ORIGINAL_OF_GGUF),
    _Format(
        "a SentencePiece model",
        rb"\n.\n.{2,64}\x15",  # in protobuf: a piece, its text, and its score
        _conversion("tokenizer.model", "transformers sentencepiece protobuf"),
    ),
    _Format(
        "a Tekken tokenizer, Mistral's own format",
        rb'\s*\{.*"num_vocab_tokens"\s*:',
        _conversion("tekken.json", "transformers mistral-common"),
    ),
    _Format(
        "a tiktoken vocabulary",  # as Llama 3's tokenizer.model is
        rb"[A-Za-z0-9+/=]+ 0\r?\n",
        "give --tokenizer the model's hub name or its tokenizer.json, since this file does not say "
        "how text is split",
    ),
)


def refuse_other_formats(source: str) -> None:
    """Raises if `source` is such a file, or a folder that has one and no tokenizer.json."""
    path = Path(source).expanduser()
    files = [path]
    if path.is_dir() and not (path / "tokenizer.json").is_file():
        files = [*path.glob("tekken*.json"), *path.glob("*.model*"), *path.glob("*.gguf")]
    for file in filter(Path.is_file, files):
        with file.open("rb") as opened:
            head = opened.read(_HEAD)
        for name, start, remedy in _FORMATS:
            if re.match(start, head, re.DOTALL):
                raise WmkError(f"{file} is {name}, and wmk reads only tokenizer.json; {remedy}")
