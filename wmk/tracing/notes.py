"""What a trace says besides its numbers. The braces are for `str.format`."""

# Of a suspect
EQUAL_MATCHES = (
    "{:,} records match equally, so none of them can be singled out. They are listed in the logs' "
    "order."
)
PUT_TOGETHER = (
    "Its stretches stand in {:,} different records, as when a text is put together from several "
    "replies. The logs do not show that a model wrote them in this order."
)
MANY_COPIES = (
    "{:,} records share long stretches with it. If they are answers from one template, even the "
    "closest need not be its source."
)
IN_PROMPTS = (
    "The same words are in the prompt of {}. There, a person or a program supplied them to the "
    "model."
)
ONLY_A_LEAD = (
    "A similar record is only a lead: an independent answer to the same question can be as close "
    "as a paraphrase."
)
SHARED = (
    "A shared passage does not make one text an edit of the other. The suspect may have it from a "
    "record, or the other way round, or both may quote a third text."
)
NO_COPY = (
    "Finding no copy does not show that the model did not write it. It may have been paraphrased "
    "or translated, or be missing from these logs."
)
UNREADABLE = "{} of the logs could not be read, and may hold a closer match."

# Of a match or a source
OTHER_TEXT = "The suspect has {} before or after the match, which this record does not account for."
EXCERPT = "The record has {} before or after the match, which the suspect leaves out."
FEW_WORDS = "Shared runs cover only {} words. Independent answers can have as many in common."
SHARED_PASSAGE = "The two share {:,} words, which both may quote. They differ in the rest."
CUTS_A_WORD = "The suspect starts or ends inside a word of the record."
CUTS_A_SENTENCE = "The match starts or ends inside a logged sentence, which may change its sense."
NOT_LISTED = "These also differ, and are not listed: {}."
IN_ITS_PROMPT = (
    "This record's prompt has {:,} of the suspect's words, so whoever sent the request supplied "
    "those."
)
IN_A_PROMPT = "These words are also in a prompt, where whoever sent the request supplied them."
OF_PART = {
    "history": "This is an earlier turn as a request gave it, so whoever sent that could have "
    "written it.",
    "other": "The log does not say whether a model wrote this field.",
}


def counted(count: int, one: str, several: str) -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {several}"
