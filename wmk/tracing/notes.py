"""What a trace says besides its numbers."""

from collections.abc import Sequence

from wmk.core.notes import Note

ONLY_A_LEAD = Note(
    "only_a_lead",
    "A similar record is only a lead: an independent answer to the same question can be as close "
    "as a paraphrase.",
)
NO_COPY = Note(
    "no_copy",
    "Finding no copy does not show that the model did not write it. It may have been paraphrased "
    "or translated, or be missing from these logs.",
)
SHARED = Note(
    "shared",
    "A shared passage is not an edit. The suspect may have it from a record, or the other way "
    "round, or both may quote a third text.",
)
IN_A_PROMPT = Note(
    "in_a_prompt", "These words are also in a prompt, where whoever sent the request supplied them."
)
CUTS_A_WORD = Note("cuts_a_word", "The suspect starts or ends inside a word of the record.")
OF_PART = {
    "history": Note(
        "history",
        "This is an earlier turn as a request gave it, so whoever sent that could have written it.",
    ),
    "other": Note("other", "The log does not say whether a model wrote this field."),
}


def _count(count: int, one: str, several: str) -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {several}"


def equal_matches(records: int) -> Note:
    return Note(
        "equal_matches",
        f"{records:,} records match equally, so none of them can be singled out. They are listed "
        "in the logs' order.",
    )


def many_copies(records: int) -> Note:
    return Note(
        "many_copies",
        f"{records:,} records share long stretches with it. If they are answers from one template, "
        "even the closest need not be its source.",
    )


def in_prompts(records: int) -> Note:
    return Note(
        "in_prompts",
        f"The same words are in the prompt of {_count(records, 'record', 'records')}. There, a "
        "person or a program supplied them to the model.",
    )


def in_its_prompt(words: int) -> Note:
    return Note(
        "in_its_prompt",
        f"This record's prompt has {words:,} of the suspect's words, so whoever sent the request "
        "supplied those.",
    )


def unreadable(records: int) -> Note:
    return Note(
        "unreadable",
        f"{_count(records, 'record or file', 'records or files')} of the logs could not be read, "
        "and may hold a closer match.",
    )


def other_text(words: int) -> Note:
    return Note(
        "other_text",
        f"The suspect has {_count(words, 'more word', 'more words')} before or after the match, "
        "which this record does not account for.",
    )


def excerpt(words: int) -> Note:
    return Note(
        "excerpt",
        f"The record has {_count(words, 'more word', 'more words')} before or after the match, "
        "which the suspect leaves out.",
    )


def shared_passage(words: int) -> Note:
    return Note(
        "shared_passage",
        f"The two share {words:,} words, which both may quote. They differ in the rest.",
    )


def put_together(records: int) -> Note:
    return Note(
        "put_together",
        f"Its stretches stand in {records:,} different records, as when a text is put together "
        "from several replies. The logs do not show that a model wrote them in this order.",
    )


def not_listed(differences: Sequence[str]) -> Note:
    return Note("not_listed", f"These also differ, and are not listed: {'; '.join(differences)}.")


def few_words(words: int) -> Note:
    return Note(
        "few_words",
        f"Shared runs cover only {words} words. Independent answers can have as many in common.",
    )
