"""What a mark does to replies: each prompt's marked replies against its unmarked ones."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations, product
from statistics import fmean
from typing import NamedTuple

import numpy as np
import regex

from wmk.core.arrays import Bools, Floats
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.detector import Setup, likeliest_ids
from wmk.evaluation.figures import Cost, Difference
from wmk.inputs.document import Document
from wmk.scoring.repetition.batch import find_repetitions

LEVEL = 0.01  # for each of five measures, so 5% in all
FEWEST_PROMPTS = 8  # with fewer, all of them lean one way by chance more often than LEVEL
MOST_REPLIES = 100  # of one prompt, since overlap compares every pair
_SUBSET_BITS = 11
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"  # there a character stands for a word
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


class Reply(NamedTuple):
    text: str
    tokens: int
    loops: bool
    hit_limit: bool | None


def measure_cost(setup: Setup, marked: Sequence[Document], control: Sequence[Document]) -> Cost:
    ours, theirs = _by_prompt(setup, marked), _by_prompt(setup, control)
    # The share that is distinct falls as replies are added, so both sides get the same number.
    counts = {p: min(len(ours[p]), len(theirs[p]), MOST_REPLIES) for p in ours if p in theirs}
    if not counts:
        raise WmkError(
            "--control compares replies to the same prompts, and no prompt is in both it and the "
            "marked text; give logs with their requests and the same system prompt, or the jsonl "
            "of wmk generate --requests"
        )

    def compared(measure: Callable[[str, list[Reply]], float], fewest: int) -> Difference | None:
        pairs = [
            [measure(prompt, side[prompt][:count]) for side in (ours, theirs)]
            for prompt, count in counts.items()
            if count >= fewest
        ]
        return difference(*np.array(pairs).T) if pairs else None

    # Otherwise the side that saved its finish reasons would seem to be cut off more often.
    counts_limit = all(
        reply.hit_limit is not None
        for side in (ours, theirs)
        for prompt, count in counts.items()
        for reply in side[prompt][:count]
    )

    def runs_on(reply: Reply) -> bool:
        return reply.loops or (counts_limit and bool(reply.hit_limit))

    model, device, raw = setup.settings.model, setup.settings.device, setup.settings.raw

    def perplexity(prompt: str, replies: list[Reply]) -> float:
        return _perplexity(model, device, raw, prompt, tuple(reply.text for reply in replies))

    return Cost(
        prompts=len(counts),
        replies=sum(counts.values()),
        left_out=len(marked) + len(control) - 2 * sum(counts.values()),
        level=LEVEL,
        distinct=compared(lambda _, own: len({reply.text for reply in own}) / len(own), 2),
        overlap=compared(lambda _, own: overlap([reply.text for reply in own]), 2),
        length=compared(lambda _, own: fmean(reply.tokens for reply in own), 1),
        repetition=compared(lambda _, own: fmean(map(runs_on, own)), 1),
        counts_limit=counts_limit,
        perplexity=compared(perplexity, 1) if model else None,
    )


def difference(marked: Floats, control: Floats) -> Difference:
    """From one figure of each side for each prompt.

    If the mark changes nothing, a prompt's difference is as likely to have either sign. The means
    of random subsets of the prompts then cut the line into parts that are equally likely to hold
    zero (Hartigan, 1969). Unlike the bootstrap's, that level is exact for a dozen prompts.
    """
    each, low, high = marked - control, None, None
    if len(each) >= FEWEST_PROMPTS:
        subsets = _subsets(len(each))
        means = np.sort(np.einsum("sp,p->s", subsets, each) / subsets.sum(1)).round(12)
        beyond = int((len(means) + 1) * LEVEL / 2)
        low, high = float(means[beyond - 1]), float(means[-beyond])
    is_real = low is not None and high is not None and not low <= 0 <= high
    return Difference(len(each), fmean(marked), fmean(control), fmean(each), low, high, is_real)


@lru_cache(maxsize=2)
def _subsets(prompts: int) -> Bools:
    """[subsets, prompts], none of them empty: all that there are, or else a random sample."""
    if prompts <= _SUBSET_BITS:
        subsets = np.array(list(product((False, True), repeat=prompts)))
    else:
        subsets = np.random.default_rng(0).integers(2, size=(2**_SUBSET_BITS, prompts), dtype=bool)
    return subsets[subsets.any(1)]


def overlap(texts: Sequence[str]) -> float:
    """The mean Jaccard index of word 4-grams, over pairs. A shorter text is one such gram."""
    split = (_WORD.findall(text.lower()) for text in texts)
    grams = [{tuple(own[at : at + 4]) for at in range(max(len(own) - 3, 1))} for own in split]
    return fmean(len(a & b) / len(a | b) for a, b in combinations(grams, 2))


def _by_prompt(setup: Setup, documents: Sequence[Document]) -> dict[str, list[Reply]]:
    """By the prompt's turns as JSON, so that a chat's log pairs with a file of plain prompts."""
    tokenizer = setup.hypotheses[0].tokenizer
    prompted = [document for document in documents if document.prompt]
    # Saved ids run a little longer than their text's, and one side alone may have them.
    ids = list(likeliest_ids((Document(d.text) if d.text else d for d in prompted), tokenizer))
    loops = find_repetitions(TokenBatch.of(ids), setup.settings.repetition)
    replies: dict[str, list[Reply]] = {}
    for number, (document, own) in enumerate(zip(prompted, ids, strict=True)):
        prompt = document.prompt
        turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        text = tokenizer.decode(own) if document.text is None else document.text
        reply = Reply(text, len(own), number in loops, document.hit_limit)
        replies.setdefault(json.dumps(turns, sort_keys=True), []).append(reply)
    return replies


@lru_cache(maxsize=4096)  # several watermarks share one control
def _perplexity(source: str, device: str, raw: bool, prompt: str, texts: tuple[str, ...]) -> float:
    from wmk.generation.model import load_model
    from wmk.generation.predictions import predict

    model = load_model(source, device)
    batch = TokenBatch.of([np.array(model.encode(text), np.uint32) for text in texts])
    prefixes = [model.prompt_ids(json.loads(prompt), raw=raw)] * len(texts)
    surprises = predict(model, prefixes, batch, temperature=1.0, candidates=1).surprises
    return float(np.exp(surprises.sum() / max(len(surprises), 1)))
