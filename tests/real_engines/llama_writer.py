"""Runs beside llama-cpp-python, with no torch: llama_writer.py GGUF MODE TOKENS PROMPT..."""

import json
import sys

from llama_cpp import Llama, LlamaGrammar
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

import wmk

# Under transformers 5, the converter leaves this out of the GGUF, which makes it another model.
ROPE_THETA = 100_000

gguf, mode, tokens, *prompts = sys.argv[1:]
draft = LlamaPromptLookupDecoding(num_pred_tokens=2) if mode == "draft" else None
grammar = LlamaGrammar.from_string("root ::= [a-zA-Z .]+") if mode == "grammar" else None
llm = Llama(
    gguf,
    rope_freq_base=ROPE_THETA,
    draft_model=draft,
    logits_all=bool(draft),
    n_threads=1,
    n_threads_batch=1,
    verbose=False,
)
processor = wmk.LlamaCppProcessor(wmk.load_watermarks()[0], seed=0)
if mode != "listed":
    processor.attach(llm)
settings = {
    "listed": {"logits_processor": [processor]},
    "bias": {"logit_bias": dict.fromkeys(llm.tokenize(b" the", add_bos=False), -100)},
    "broken": {"logits_processor": [lambda ids, scores: 1 / 0]},
}
for prompt in prompts:
    reply = llm.create_chat_completion(
        [{"role": "user", "content": prompt}],
        max_tokens=int(tokens),
        grammar=grammar,
        **settings.get(mode, {}),
    )
    print(json.dumps({"text": reply["choices"][0]["message"]["content"]}))
