"""The closest records so far. They take the same room however long the log is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Ints
from wmk.inputs.document import Document
from wmk.tracing.sources import REPEATS, Holders, without_bulk
from wmk.tracing.suspects import Overlap, Suspects
from wmk.tracing.words import Words

_BEHIND_THE_REPLY = 1 - 1e-9  # where one of its `REPEATS` ranks
_FOR_EXACTNESS = 1e-12  # it only tells apart records that have the same words


class Candidate(NamedTuple):
    document: Document
    similarity: float  # as `Suspects.similarities` gives it
    is_copied: bool
    shared_words: int
    words_in_prompt: int  # of the suspect's
    is_in_prompt: bool


@dataclass
class Closest:
    """For one suspect."""

    candidates: list[Candidate] = field(default_factory=list)  # closest first, then as logged
    equals: Counter[float] = field(default_factory=Counter)  # the records at their similarities
    copies: int = 0  # the replies that are close enough for a `copy` or an `edited`
    prompts: int = 0  # the records whose prompt is
    first_prompt: Document | None = None

    def merge(self, later: "Closest", most: int) -> None:
        both = self.candidates + later.candidates
        self.candidates = sorted(both, key=lambda candidate: -candidate.similarity)[:most]
        kept = (candidate.similarity for candidate in self.candidates)
        self.equals = Counter({value: self.equals[value] + later.equals[value] for value in kept})
        self.copies += later.copies
        self.prompts += later.prompts
        self.first_prompt = self.first_prompt or later.first_prompt


def closest_in(
    documents: Sequence[Document], suspects: Suspects, most: int
) -> tuple[list[Closest], Holders]:
    """For each suspect and for each of their words, among one batch of the log."""
    texts = ["" if d.part == "prompt" else d.text or "" for d in documents]
    words = Words.of(texts)
    overlap = suspects.overlap(words)
    exactness = suspects.exactness(texts, overlap)
    similarities = suspects.similarities(words, overlap) + _FOR_EXACTNESS * exactness
    is_repeat = np.array([document.part in REPEATS for document in documents])
    similarities[is_repeat] *= _BEHIND_THE_REPLY
    in_prompts, prompt_of = _prompt_overlap(documents, suspects)
    is_in_prompt = in_prompts.is_copied[prompt_of] & ~is_repeat[:, None]
    copies = overlap.is_copied[~is_repeat].sum(0)

    found = []
    for suspect, own in enumerate(np.ascontiguousarray(similarities.T)):
        floor = np.partition(own, -most)[-most] if len(own) > most else 0
        rows = np.flatnonzero((own >= floor) & (own > 0))
        candidates = [
            Candidate(
                without_bulk(documents[row]),
                float(own[row]),
                bool(overlap.is_copied[row, suspect]),
                int(overlap.words[row, suspect]),
                int(in_prompts.words[prompt_of[row], suspect]),
                bool(in_prompts.is_copied[prompt_of[row], suspect]),
            )
            for row in rows[np.argsort(-own[rows], kind="stable")[:most]].tolist()
        ]
        closest = Closest(candidates, Counter(own[rows].tolist()), int(copies[suspect]))
        if supplied := [documents[at] for at in is_in_prompt[:, suspect].nonzero()[0].tolist()]:
            closest.prompts = len({(d.source, d.line, d.row) for d in supplied})
            closest.first_prompt = without_bulk(supplied[0])
        found.append(closest)
    return found, Holders.of(documents, overlap, exactness, in_prompts, suspects)


def _prompt_overlap(documents: Sequence[Document], suspects: Suspects) -> tuple[Overlap, Ints]:
    """That of each distinct prompt, and which one each document has."""
    numbers: dict[str, int] = {}
    prompt_of = [numbers.setdefault(_supplied(document), len(numbers)) for document in documents]
    return suspects.overlap(Words.of(list(numbers))), np.array(prompt_of)


def _supplied(document: Document) -> str:
    """What the request held, besides the model's earlier turns."""
    prompt = document.text if document.part == "prompt" else document.prompt
    if prompt is None or isinstance(prompt, str):
        return prompt or ""
    return "\n".join(turn["content"] for turn in prompt if turn.get("role") != "assistant")
