"""One probe, way by way."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.deployment.probe.judging import Outcome, WayResult, could_rule_out, judge
from wmk.deployment.probe.replies import is_stream, reply_texts
from wmk.deployment.probe.server import Server
from wmk.deployment.probe.ways import PLAIN, Way, fresh_prompts
from wmk.detector import Examiner
from wmk.remote.client import StatusError
from wmk.schemes.families.gumbel_max import GumbelMax
from wmk.schemes.watermark import keyed_scheme

_LISTED_MODELS = 5
_NOT_STREAMED = Note("not_streamed", "The server answered whole, and did not stream.")
_ONE_CHOICE = Note("one_choice", "The server gave only one choice.")
_IDENTICAL_CHOICES = Note(
    "identical_choices",
    "The choices of one request were identical, so they count once. The server may not be "
    "sampling.",
)
_FORCED_CHOICES = Note(
    "forced_choices",
    "The choices of one request were identical, so they count once. The scheme is the cause: its "
    "key picks each token, so one prompt often gets the same reply.",
    "For more varied replies, see the scheme that wmk init --engine picks.",
)
_IDENTICAL_REPLIES = Note(
    "identical_replies",
    "Different prompts got identical replies, so a cache or a fixed answer may stand in front of "
    "the model.",
)
_TOO_LITTLE = Note(
    "too_little",
    "The replies were too short or too repetitive to rule a mark out.",
    "If they were cut off, as a reasoning model's are, raise --max-tokens.",
)
_FAINT = Note("faint", "There is a faint sign of the mark.", "Raise --max-tokens.")


def choose_model(server: Server, examiner: Examiner) -> str:
    """The server's only model, or else the one that a watermark's tokenizer names."""
    tokenizers = list(examiner.setup.by_tokenizer)
    try:
        listed = server.models() or [tokenizers[0].source]
    except WmkError as error:
        raise _unusable(server, error) from None
    named = [model for model in listed if any(own.is_named(model) for own in tokenizers)]
    if len(named or listed) > 1:
        some = ", ".join(listed[:_LISTED_MODELS])
        raise WmkError(f"the server has several models, such as {some}; choose one with --model")
    return (named or listed)[0]


class Probe:
    def __init__(self, server: Server, examiner: Examiner, model: str, max_tokens: int) -> None:
        self._server, self._examiner = server, examiner
        self._fields, self._max_tokens = {"model": model}, max_tokens
        self._prompts = fresh_prompts()
        self._seen: set[str] = set()

    def results(self, ways: Sequence[Way]) -> Iterator[WayResult]:
        """Raises `WmkError` if a plain request fails, since no other way means anything then."""
        ordinary = [self._tried(way) for way in ways if way.is_ordinary]
        # One replica that does not mark leaves too little in each way, but enough in them all.
        outcome, _, _ = judge(self._examiner, [text for _, texts in ordinary for text in texts])
        for result, _ in ordinary:
            has_misses = result.outcome == "marked" and result.detected_alone < result.replies
            is_partly = has_misses and outcome == "partly_marked"
            yield replace(result, outcome="partly_marked") if is_partly else result
        for way in ways:
            if not way.is_ordinary:
                yield self._tried(way)[0]

    def _tried(self, way: Way) -> tuple[WayResult, list[str]]:
        texts: list[str] = []
        notes: list[Note] = []
        try:
            for _ in range(way.requests):
                texts += self._ask(way, notes)
        except WmkError as error:
            if way is PLAIN:
                raise _unusable(self._server, error) from None
            is_refused = isinstance(error, StatusError) and error.is_refusal and not texts
            outcome: Outcome = "refused" if is_refused and self._still_serves() else "inconclusive"
            return WayResult(way.name, way.is_ordinary, outcome, notes=(str(error),)), []
        return self._judged(way, texts, notes), texts

    def _still_serves(self) -> bool:
        """A token whose budget has run out is refused too, whatever it asks for."""
        try:
            self._server.complete(next(self._prompts), 1, self._fields)
        except WmkError:
            return False
        return True

    def _ask(self, way: Way, notes: list[Note]) -> list[str]:
        body = self._server.complete(
            next(self._prompts), self._max_tokens, {**self._fields, **way.fields}
        )
        texts = reply_texts(body)
        written = list(filter(None, texts))
        if "stream" in way.fields and not is_stream(body):
            notes.append(_NOT_STREAMED)
        if "n" in way.fields and len(texts) == 1:
            notes.append(_ONE_CHOICE)
        if len(set(written)) < len(written):
            notes.append(_IDENTICAL_CHOICES)
        if self._seen.intersection(written):
            notes.append(_IDENTICAL_REPLIES)
        self._seen.update(written)
        return texts

    def _judged(self, way: Way, texts: list[str], notes: list[Note]) -> WayResult:
        outcome, pooled, detected = judge(self._examiner, texts)
        if outcome == "inconclusive":
            notes.append(_FAINT if could_rule_out(pooled) else _TOO_LITTLE)
        found = pooled.watermark if pooled.verdict == "detected" else None
        marks = (mark for mark in self._examiner.setup.watermarks if mark.name == found)
        if any(isinstance(keyed_scheme(mark), GumbelMax) for mark in marks):
            notes = [_FORCED_CHOICES if note is _IDENTICAL_CHOICES else note for note in notes]
        return WayResult(
            way=way.name,
            ordinary=way.is_ordinary,
            outcome=outcome,
            replies=len(texts),
            detected_alone=detected,
            scored_tokens=pooled.scored_tokens,
            log10_p=pooled.log10_p,
            watermark=found,
            notes=tuple(map(str, dict.fromkeys(notes))),
        )


def _unusable(server: Server, error: WmkError) -> WmkError:
    status = error.status if isinstance(error, StatusError) else 0
    if status in (401, 403):
        remedy = "put the server's token in OPENAI_API_KEY, or name a variable with --token-env"
    elif 300 <= status < 400:
        remedy = "wmk follows no redirect, so give the final URL"
    elif isinstance(error, StatusError) and error.is_refusal:
        remedy = (
            "check the URL and --model, and for a model with no chat template end the URL in "
            "/v1/completions"
        )
    else:
        remedy = "check the URL and the server's log, and for a slow server raise --timeout"
    return WmkError(Note("probe_failed", f"cannot probe {server.address} ({error})", remedy))
