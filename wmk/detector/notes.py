"""What results say besides their numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from wmk.core.notes import Note, caveat, first_few

Scored: TypeAlias = Literal["text", "ids", "both"]

_NAMED = 5


@dataclass
class Notes:
    """Gathered while a batch is examined, by the document's number."""

    errors: dict[int, Note] = field(default_factory=dict)
    by_document: dict[int, tuple[Note, ...]] = field(default_factory=dict)
    # For the records whose text does not stand for all that was scored.
    scored: dict[int, Scored] = field(default_factory=dict)

    may_be_labelled: Sequence[int] = ()

    def add(self, document: int, note: Note) -> None:
        if note not in (earlier := self.by_document.get(document, ())):
            self.by_document[document] = (*earlier, note)


def _both_scored(sentence: str) -> Note:
    return Note(
        "both_scored",
        sentence,
        for_layperson="The record holds the model's output in two forms that differ. Both were "
        "checked, so the result may be about either.",
    )


IDS_CUT_SHORT = _both_scored("The token ids do not spell all of the text, so both were scored.")
IDS_HOLD_MORE = _both_scored(
    "The token ids do not spell only the text (they hold a prompt too, or the text is a preview), "
    "so both were scored."
)
IDS_UNRELATED = _both_scored(
    "The token ids do not spell the text, so both were scored. Check the tokenizer."
)
IDS_STALE = Note(
    "ids_stale",
    "The token ids start like the text and then differ, so they are stale and were ignored.",
    for_layperson="The record's text differs from the numbers that stand for its words, so only "
    "the text was checked.",
)
IDS_IGNORED = Note("ids_ignored", "The token ids were ignored: their tokenizer is not clear.")
ONLY_IDS = Note(
    "only_ids",
    "No tokenizer could be loaded, so only the ids were scored.",
    for_layperson="The record's text was not checked, only the numbers that stand for its words.",
)
WEIGHTED_BY_LOGPROBS = Note("weighted", "Positions were weighted by the saved logprobs.")
WEIGHTED_BY_SURPRISE = Note(
    "weighted", "Tokens were weighted by how much they surprised the model."
)
TOO_PREDICTABLE = Note(
    "too_predictable",
    "The model finds this text so predictable, for its length, that even a real mark would "
    "probably be missed. Code, lists, a low temperature and greedy decoding all look like this.",
)
PREDICTABLE_BY_LOGPROBS = Note(
    "predictable_by_logprobs",
    "By its saved logprobs, this text is so predictable that even a real mark would probably be "
    "missed.",
    for_layperson="The wording is so predictable that even a real watermark would probably be "
    "missed.",
)
MOSTLY_BACKGROUND = caveat(
    "mostly_background",
    "Most of its wording is also in the background text, and was not counted. So a mark could "
    "have been missed.",
)
MOSTLY_LINKS = caveat(
    "mostly_links",
    "The text is mostly a link. What it leads to was not opened, since wmk does not open links.",
)
SPANS_COUNT_TOKENS = Note(
    "spans_count_tokens", "The record has no text, so its spans count tokens."
)

NO_P_VALUE = Note(
    "no_p_value",
    "its p-value could not be computed; please report this, with the scheme's settings",
)
_ONLY_IDS = "it has only token ids, and the watermarks use several tokenizers"
AMBIGUOUS_IDS = Note(
    "ambiguous_ids",
    _ONLY_IDS,
    "choose one with --watermark, or name the ids' tokenizer in a `tokenizer` field",
    f"{_ONLY_IDS}; send its text, or name the ids' tokenizer in a `tokenizer` field",
)


NO_TENANT = Note(
    "no_tenant",
    "it names no tenant, so there is no key to try",
    "check --tenant-field, or leave such records out with --where",
)


def unlisted_tenant(watermark: str) -> Note:
    return Note(
        "unlisted_tenant",
        f"Its tenant is not among those that {watermark!r} lists. That id's key was tried all the "
        "same.",
    )


def foreign_ids(tokenizer: str) -> Note:
    return Note(
        "foreign_ids",
        f"Some token ids are beyond the vocabulary of {tokenizer}, so another tokenizer made them. "
        "They were scored as they are.",
        for_layperson="The record seems to come from another model than the one that this check "
        "was set up for, so a watermark could be missed.",
    )


def beyond_vocabulary(watermark: str) -> Note:
    return Note(
        "beyond_vocabulary",
        f"it has token ids beyond the vocab_size of {watermark!r}; check that setting and the "
        "tokenizer",
    )


def nothing_to_score(watermarks: Sequence[str]) -> Note:
    return Note(
        "nothing_to_score",
        f"Nothing could be scored for {_listed(watermarks)}, so that mark was not ruled out. The "
        "others were not found.",
    )


def ambiguous(watermarks: Sequence[str]) -> Note:
    return Note(
        "ambiguous",
        f"The watermarks {_listed(watermarks)} match the same words, so wmk cannot tell these "
        "entries apart.",
    )


def strongest_in(rendering: str) -> Note:
    return Note("rendering", f"The mark is strongest in {rendering}; positions refer to that.")


def published_key(sources: Sequence[str], lists: Sequence[str], *, short_context: bool) -> Note:
    """`lists` are those whose keys each make a layer alone, so that a part of one matches too."""
    said = []
    if lists:
        said.append(
            f"The text matches the opening keys of {', and of '.join(lists)}. Any list that opens "
            "with the same keys would match, so this does not show how many were used."
        )
    if sources:
        lead = "The keys that match are:" if len(sources) > 1 else "The key is"
        said.append(f"{'It also matches:' if lists else lead} {'; '.join(sources)}.")
    which = " ".join(said)
    sentence = (
        f"{which} Anyone could have used a published key, to mark a model's text or to forge a "
        "mark, so a match does not show whose text this is."
    )
    if short_context:
        sentence += (
            " Under this key common words count in every text, so a chance match may be likelier "
            "than the figures say."
        )
    return caveat("published_key", sentence)


# Warnings about a whole run.

_GIVE_BACKGROUND = "Give --background unmarked text of the same kind, or measure with wmk evaluate."


def shared_text(share: float) -> Note:
    return Note(
        "shared_text",
        f"The documents share much text (two have about {share:.0%} of their scored phrases in "
        "common), so they pass or fail together, and this key's false alarms may be far from "
        "alpha.",
        _GIVE_BACKGROUND,
        "The texts that were checked together share much wording, such as a template or a "
        "declaration. Shared wording can make many of them match by chance, so a match is far less "
        "sure than it would otherwise be.",
    )


STOPPED_EARLY = Note(
    "stopped_early",
    "The scan stopped once the gate could no longer pass, so any later input was not checked.",
)


def short_context(watermarks: Sequence[str]) -> Note:
    return Note(
        "short_context",
        f"The context of {_listed(watermarks)} is so short that common words count in every text, "
        "so this key's false alarms may be far from alpha.",
        _GIVE_BACKGROUND,
        "With this kind of watermark, common words count in every text. So chance matches may be "
        "more frequent than is stated here.",
    )


def marked_background(path: str, marked: int) -> Note:
    return Note(
        "marked_background",
        f"The background {path} is not unmarked: a watermark is plain in {marked:,} of its "
        "documents, and would be hidden in any copy of them. Find them with wmk detect, and take "
        "them out.",
        for_layperson="Some of the texts that were taken to be unmarked do carry the watermark. "
        "Their wording was not counted, so a copy of one would be missed.",
    )


def mostly_background(documents: int) -> Note:
    return Note(
        "mostly_background",
        f"In {documents:,} of the documents in which no mark was found, the background took most "
        "of the evidence, so they may be marked all the same.",
        "Check them again with a smaller --background, or with none.",
    )


def overlapping_keys(watermarks: Sequence[str]) -> Note:
    return Note(
        "overlapping_keys",
        f"The keys of {_listed(watermarks)} overlap, so text that one of them marked can match "
        "another. Give each entry a random key of its own, as wmk init does.",
        for_layperson="Some of the watermarks that were looked for have overlapping keys, so a "
        "match may not show which of them it is.",
    )


# What a run took for granted.


NAMED_TENANTS_TRIED = Note(
    "assumed_tenant",
    "Each record was taken to be its own tenant's, so no other tenant's key was tried.",
    for_layperson="Only the key of the record's own tenant was tried, and no other tenant's.",
)


def one_tenant_tried(watermark: str, tenant: str) -> Note:
    return Note(
        "assumed_tenant",
        f"The tenant {tenant!r} was named, so {watermark!r} was not searched for others.",
        for_layperson=f"Only the key of the tenant {tenant!r} was tried, and no other tenant's.",
    )


def assumed_background(path: str) -> Note:
    return Note(
        "assumed_background",
        f"The background {path} was taken to be unmarked, and its common phrases were not scored.",
    )


def looked_for(keys: int, tokenizers: Sequence[str], urls: Sequence[str]) -> list[Note]:
    """All that a run with no secret key could have found."""
    labels = caveat(
        "looked_for_labels",
        "Looked for labels: C2PA content credentials, Microsoft's invisible mark, China's AIGC "
        "label, IPTC's source type, and hidden text.",
    )
    published = caveat(
        "looked_for_keys",
        "Tried no watermark key.",
        "To try the keys that engines publish, name a model's --tokenizer.",
    )
    if tokenizers:
        published = caveat(
            "looked_for_keys",
            f"Tried {keys} keys that engines publish, with their usual settings and the tokenizer "
            f"of {' and of '.join(tokenizers)}.",
        )
    asked = [caveat("asked", f"Asked the detector at {url}.") for url in urls]
    nothing = caveat(
        "shows_nothing",
        "Finding nothing shows nothing about who wrote a text: most generated text has no label, "
        "labels are easily lost, and a watermark with a secret key cannot be seen without it.",
    )
    return [labels, published, *asked, nothing]


def assumed_model(model: str) -> Note:
    return Note(
        "assumed_model",
        f"{model} judged whether each text had room for a mark. A model that is weaker than the "
        "generator sees room where there was none, as in code.",
    )


def assumed_tokenizer(tokenizer: str) -> Note:
    return Note(
        "assumed_tokenizer",
        f"No tokenizer was named, so that of {tokenizer} was assumed.",
        "For another model's text, give --tokenizer.",
    )


def assumed_vocabulary(sizes: Sequence[int], tokenizer: str) -> Note:
    return Note(
        "assumed_vocabulary",
        f"No vocab_size was given, so {' or '.join(map(str, sizes))} was assumed, from the files "
        f"of {tokenizer}.",
        "If the generator used another, set --param vocab_size.",
    )


def other_models(models: Sequence[str], tokenizers: Sequence[str]) -> Note:
    named = ", ".join(model[:80] for model in models[:_NAMED])
    return Note(
        "other_models",
        f"Records name the model {named}, but the tokenizer tried is that of "
        f"{', '.join(tokenizers)}.",
        "If the two differ, give --tokenizer.",
    )


def _listed(names: Sequence[str]) -> str:
    return first_few(list(map(repr, names)), _NAMED)
