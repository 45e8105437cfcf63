"""`--healthy`: wmk's own results from a period when marking worked."""

import math
import re
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Literal, TypeAlias

import msgspec
import numpy as np

from wmk.core.errors import WmkError, first_line
from wmk.detector.gate.cusum import LOG10_CUTS, Steps
from wmk.detector.gate.rules import Gate
from wmk.detector.hypotheses import Setup
from wmk.detector.result import Result, Score, Tried

# Results hold no text, so replies are taken to be identical if these figures are.
Figures: TypeAlias = tuple[float, float, int, int]  # log10_p, score, tokens, scored tokens

FEWEST_REPLIES = 30
_REMEMBERED_REPLIES = 100
_OPENING_REPLIES = 25
_NARROW_HITS = 10  # within a factor of 10 of alpha; a whole log with so many has misses too
_REMAKE = "make one from a healthy log, with wmk detect --no-locate --format jsonl --healthy=''"


class Saved(msgspec.Struct, gc=False):
    """The fields of a saved result that a reference needs."""

    log10_p: float | None
    score: Score | None
    tokens: int
    scored_tokens: int
    tried: tuple[Tried, ...]
    schema: Literal[1] = 1
    part: str = "answer"
    group: str | None = None
    reason: str | None = None
    spans: tuple[msgspec.Raw, ...] = ()
    verdict: str | None = None


class _Report(msgspec.Struct):
    results: list[Saved]


def figures_of(result: Result | Saved) -> Figures:
    score = result.score.value if result.score else 0
    return result.log10_p or 0, score, result.tokens, result.scored_tokens


class Recent(OrderedDict[Figures, None]):
    """The last replies that were counted. A copy of one of them is no further evidence."""

    def admits(self, reply: Figures) -> bool:
        if reply in self:
            return False
        self[reply] = None
        if len(self) > _REMEMBERED_REPLIES:
            self.popitem(last=False)
        return True


def fitted_steps(replies: Sequence[Figures], risk: float, streams: int) -> Steps:
    """Take the weaker of the laws that a run would see: once under way, and as it opens.

    They differ where stock replies are common, since a run that opens has met none of them yet.
    """
    starts = range(0, len(replies), _OPENING_REPLIES)
    opening = [reply for at in starts for reply in set(replies[at : at + _OPENING_REPLIES])]
    under_way = list(filter(Recent().admits, replies))
    shares = [(np.array(own)[:, :1] <= LOG10_CUTS).mean(0) for own in (opening, under_way)]
    return Steps.fit(np.minimum(*shares), len(set(replies)), risk, streams)


def read_reference(
    path: Path, gate: Gate, setup: Setup, model_score_name: Callable[[Setup], str]
) -> list[Saved]:
    """Give the results that this gate would have judged, if this run can be compared with them."""
    judged = [
        result
        for result in _saved_results(path)
        if gate.covers(result.part)
        and result.scored_tokens >= gate.min_tokens
        and not (gate.allow_predictable and result.reason == "too_predictable")
    ]
    ours = _described(setup.tried)
    if theirs := {_described(tried) for tried in {result.tried for result in judged}} - {ours}:
        raise WmkError(
            f"the reference {path} tried {min(theirs)}, and this run tries {ours}; {_REMAKE}"
        )
    saved = {result.score.name for result in judged if result.score}
    scores = {hypothesis.statistic.name for hypothesis in setup.hypotheses}
    if setup.settings.model:
        from wmk.detector.trials.model.replay import SCORE_NAME

        if SCORE_NAME in saved:
            scores.add(SCORE_NAME)
        elif model_score_name(setup) == SCORE_NAME:  # asked last, since it loads the model
            scores = {SCORE_NAME}
    if theirs := saved - scores:
        raise WmkError(
            f"the reference {path} has the score {min(theirs)}, and this run has "
            f"{' or '.join(sorted(scores))}; give both runs the same --score and --model"
        )
    replies = set(map(figures_of, judged))
    if (count := len(replies)) < FEWEST_REPLIES:
        raise WmkError(
            f"the reference {path} is too small: it has {count} different replies that are long "
            f"enough to judge, and needs {FEWEST_REPLIES}; a few thousand are better"
        )
    if not any(result.verdict == "detected" for result in judged):
        raise WmkError(
            f"the reference {path} shows too little mark: none of its replies is detected; check "
            "the key, and make it without --quiet, from a period when marking worked"
        )
    margins = [math.log10(gate.alpha) - reply[0] for reply in replies]
    if min(margins) >= 0 and sum(margin < 1 for margin in margins) >= _NARROW_HITS:
        raise WmkError(f"the reference {path} lacks its misses; make it again without --quiet")
    return judged


def _saved_results(path: Path) -> list[Saved]:
    try:
        text = path.read_text("utf-8-sig")
        if re.match(r'\s*\{\s*"results"', text):
            return msgspec.json.decode(text, type=_Report).results
        return msgspec.json.Decoder(Saved).decode_lines(text)
    except OSError as error:
        raise WmkError(f"cannot read the reference {path}: {error.strerror}; {_REMAKE}") from None
    except (ValueError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else first_line(error)
        raise WmkError(f"the reference {path} is not wmk's results ({cause}); {_REMAKE}") from None


def _described(tried: Sequence[Tried]) -> str:
    """A tokenizer's file may lie in another folder on the machine that made the reference."""
    names = (f"{t.name} ({t.scheme}, {PureWindowsPath(t.tokenizer).name})" for t in tried)
    return ", ".join(sorted(names))
