"""The peer of `wmk detect`: it parses a log and tokenizes its texts on all cores, and no more.

It needs msgspec and `tokenizers` 1.0, which transformers rules out, and so an environment apart.

python benchmarks/tokenize_only.py calls.jsonl tokenizer.json
"""

import sys
from itertools import islice

import msgspec
import tokenizers


def text_of(record: dict) -> str:
    if "text" in record:
        return record["text"]
    return record.get("response", record)["choices"][0]["message"]["content"]


if __name__ == "__main__":
    log, definition = sys.argv[1:]
    tokenizer, tokens = tokenizers.Tokenizer.from_file(definition).compile(), 0
    with open(log, "rb") as lines:
        texts = map(text_of, map(msgspec.json.decode, lines))
        while batch := list(islice(texts, 4096)):
            tokens += sum(map(len, tokenizer.encode_batch(batch, add_special_tokens=False)))
    print(f"{tokens:,} tokens", file=sys.stderr)
