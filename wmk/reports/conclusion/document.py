"""One document's conclusion: what was found, how strongly, what that shows, and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wmk.detector import Finding, Result, watermark_label
from wmk.reports.base import RunDescription, for_display
from wmk.reports.conclusion import limits, other_evidence
from wmk.reports.conclusion.batch import BatchConclusion
from wmk.reports.conclusion.extent import Extent
from wmk.reports.conclusion.limits import Code, Limit
from wmk.reports.wording.result_wording import (
    counted,
    is_very_strong,
    matched,
    one_in,
    p_value,
    strength,
)

# By verdict or reason: in brief, and as a sentence.
_VERDICTS = {
    "not_detected": ("No watermark found", "No watermark was found"),
    "too_short": ("Too short to tell", "The check cannot tell"),
    "background": ("Cannot tell", "The check cannot tell"),
    "nothing_to_score": ("Cannot tell", "The check cannot tell"),
    "too_predictable": ("Too predictable to tell", "The check cannot tell"),
    "no_key": ("No label found", "No label was found"),
    "error": ("Could not be read", "The file could not be checked"),
}
_QUALIFIERS: dict[Code, str] = {
    "unread": " in the part that could be read",
    "near_miss": " at this threshold",
    "low_power": ", but one cannot be ruled out",
}
_WHY = {
    "background": "Nearly all of the wording is also in the background of texts that were taken "
    "to be unmarked, so it was not counted.",
    "nothing_to_score": "One of the watermarks had nothing to score.",
    "too_predictable": "The wording is so predictable that even a real watermark would probably be "
    "missed: the text is too predictable to rule a mark out.",
    "no_key": "With no key, wmk cannot tell whether the wording carries a watermark.",
    "error": "Nothing is known about whether it carries a watermark.",
}
_IN_OTHER_WORDS = ("repair", "ambiguous")  # the notes that a limit stands for
_CHANCE_IS_LIKELIER = ("shared_text", "short_context")
_MARKED = (
    "Unless {} explains it, some wording came from a model or a person with this key, or was put "
    "together from such a model's output."
)
_NO_EXTENT = Extent()


@dataclass(slots=True)
class Conclusion:
    """Its words may quote the document, so a view escapes them."""

    result: Result
    found: Sequence[str]  # sentences
    shows: str  # what follows from them
    extent: Extent
    limits: Sequence[Limit]
    notes: Sequence[str]  # for an operator, of what was done. They limit nothing.

    @classmethod
    def of(cls, finding: Finding, run: RunDescription) -> "Conclusion":
        """It lacks the limits of the run, until it is put `within` its batch."""
        document, result = finding.document, finding.result
        extent = Extent.of(for_display(finding, run)) if finding.locations else _NO_EXTENT
        detected = result.verdict == "detected"
        missed = not detected and result.verdict != "error"
        own = [
            *limits.of_document(finding, extent, run),
            *limits.standing(run, detected=detected, missed=missed),
        ]
        told = () if finding.error else (*document.notes, *finding.notes)
        notes = [str(n) for n in told if not n.for_layperson and n.code not in _IN_OTHER_WORDS]
        if any(limit.code == "link" for limit in own):  # the score of a link is beside the point
            return cls(result, [], "", extent, own, notes)
        found = _of_detection(result, run) if detected else _of_miss(finding, run)
        return cls(result, found, _shows(result, run), extent, own, notes)

    def within(self, batch: BatchConclusion) -> "Conclusion":
        result = self.result
        if result.verdict == "error":
            return self
        missed = result.verdict != "detected"
        applies = {
            "assumed": missed,
            "nothing_found": missed and not other_evidence.clauses(result),
        }
        more = [
            *limits.of_unread_parts(batch.unread_parts.get(result.source or "", ())),
            *(limit for limit in batch.of_run if applies.get(limit.code, True)),
        ]
        shows = self.shows
        if not missed and any(limit.code in _CHANCE_IS_LIKELIER for limit in more):
            shows = _MARKED.format("chance or the warning")
        return replace(self, shows=shows, limits=[*self.limits, *more])

    def has(self, code: Code) -> bool:
        return any(limit.code == code for limit in self.limits)

    @property
    def verdict(self) -> str:
        """In a few words."""
        return self._with_other_evidence(self._headings()[0])

    @property
    def heading(self) -> str:
        """The same as a sentence, with no full stop."""
        return self._with_other_evidence(self._headings()[1])

    @property
    def other_evidence(self) -> list[tuple[str, str]]:
        """Each label and each other detector's answer: its kind, and what it proves."""
        return other_evidence.described(self.result)

    def _headings(self) -> tuple[str, str]:
        result = self.result
        if result.verdict == "detected":
            if self.has("shared_text") and not is_very_strong(result.log10_p):
                doubt = "but shared wording may be the cause"
                return f"Watermark matched, {doubt}", f"This text matches the watermark, {doubt}"
            if self.extent.marked_outside and self.extent.percent is None:
                where = f"in {self.extent.marked_outside}, not in the body of the text"
                return f"Watermark detected {where}", f"A watermark was found {where}"
            return "Watermark detected", f"{self._marked_part()} carries a watermark"
        if self.has("link") and result.reason != "no_key":
            return "Link not opened", "The link was not opened, so its document was not checked"
        tail = ""
        if result.verdict == "not_detected" or result.reason == "no_key":
            tail = "".join(words for code, words in _QUALIFIERS.items() if self.has(code))
        if result.reason == "no_key":
            tail += ", and there was no key to try"
        brief, sentence = _VERDICTS[result.reason or result.verdict]
        return brief + tail, sentence + tail

    def _marked_part(self) -> str:
        if self.extent.percent is None:
            return (
                "Some text in this file" if self.has("outside_body") else "All or part of this text"
            )
        if self.extent.is_whole:
            return "This text"
        return "At least part of this text" if self.extent.reaches_ends else "Part of this text"

    def _with_other_evidence(self, heading: str) -> str:
        """`heading` is about wmk's own search for a watermark, which needs a key."""
        clauses = other_evidence.clauses(self.result)
        if self.result.reason == "no_key" and self.result.tampering:
            clauses.append("possible tampering was found")
        if not (clauses and self.result.reason == "no_key"):
            clauses.insert(0, heading)
        if any(answer.error for answer in self.result.detectors):
            clauses.append("asking another detector failed")
        joined = "; ".join(clauses)
        return joined[0].upper() + joined[1:]


def _shows(result: Result, run: RunDescription) -> str:
    if result.verdict == "detected":
        return _MARKED.format("chance")
    if result.verdict == "not_detected":
        tried = run.setup.tried
        which = "the one watermark"
        if len(tried) > 1:
            which = "any published key" if run.setup.is_keyless else "any of the watermarks"
        name = f", {tried[0].name}" if run.detailed and len(tried) == 1 else ""
        return f"This check found no close enough match for {which} that it tried{name}."
    is_open = result.verdict == "inconclusive" and result.reason != "no_key"
    return "The text may or may not carry a watermark." if is_open else ""


def _of_detection(result: Result, run: RunDescription) -> list[str]:
    log10_p = result.log10_p or 0.0
    if not run.detailed:
        return [f"The evidence is {strength(log10_p)}."]
    chance = one_in(log10_p) if log10_p > -15 else "less than 1 in a million billion"
    found = [
        f"{strength(log10_p).capitalize()} evidence of {matched(result)}.",
        f"In text that owes nothing to marked text, the chance of a match this close is {chance}.",
    ]
    if not result.ambiguous_with:
        found += (
            f"There is also {strength(other.log10_p)} evidence of "
            f"{watermark_label(other.name, other.tenant)}."
            for other in result.also_detected
        )
    return found


def _of_miss(finding: Finding, run: RunDescription) -> list[str]:
    document, result = finding.document, finding.result
    if why := _WHY.get(result.reason or result.verdict):
        return [why]
    if result.reason == "too_short":
        if not ((document.text or "").strip() or document.token_ids is not None):
            return ["It gave no text to check."]
        scored = counted(result.scored_tokens, "token")
        counts = f": {scored} could be scored, and a verdict needs {run.gate.min_tokens}"
        return [f"The text is too short to check, or to rule a mark out{counts * run.detailed}."]
    if run.detailed and not limits.is_near_miss(result, run.gate.alpha):
        return [f"Its score is within what chance gives (p-value {p_value(result.log10_p)})."]
    return []
