"""The notes that change how a result must be understood, in a statement's plain words."""

import re
from collections.abc import Sequence

from wmk.detector.result import Finding

_REMEDY = re.compile(r"; see --[\w-]+")
_ONLY_FOR_THE_OPERATOR = re.compile(r"^--|\bids were ignored")
# By a phrase of the detector's note. Its other notes are about method, or name other watermarks.
_PLAIN_WORDS = {
    "so both were scored": (
        "The record holds the model's output in two forms that differ. Both were checked, so the "
        "result may be about either."
    ),
    "so they are stale": (
        "The record's text differs from the numbers that stand for its words, so only the text was "
        "checked."
    ),
    "only the ids were scored": (
        "The record's text was not checked, only the numbers that stand for its words."
    ),
    "another tokenizer made them": (
        "The record seems to come from another model than the one that this check was set up for, "
        "so a watermark could be missed."
    ),
    "By its saved logprobs": (
        "The wording is so predictable that even a real watermark would probably be missed."
    ),
}


def in_plain_words(notes: Sequence[str]) -> list[str]:
    """The detector's notes that limit a result, with no name, and nothing that a key decided."""
    joined = " ".join(notes)
    return [plain for phrase, plain in _PLAIN_WORDS.items() if phrase in joined or plain in notes]


def caveats(finding: Finding) -> list[str]:
    """A reader's notes say what was read and what was not, so each is shown unless ruled out."""
    document, result = finding.document, finding.result
    of_reader = [note for note in document.notes if not _ONLY_FOR_THE_OPERATOR.search(note)]
    told = [_REMEDY.sub("", note) for note in of_reader]
    told += in_plain_words(result.notes)
    if result.background_tokens and result.reason != "background":
        told.append("Phrases that are common in texts known to be unmarked were not counted.")
    if result.verdict == "detected" and document.read_as and document.read_as.caveat:
        told.append(document.read_as.caveat)
    return told
