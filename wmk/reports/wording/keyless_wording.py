"""Labels and other detectors' answers in plain words. Every line is inert."""

from wmk.detector import Result
from wmk.labels.label import Kind, Label
from wmk.remote.apis import Answer
from wmk.reports.escaping import inert_line

_NAMES: dict[Kind, str] = {
    "c2pa": "A content credential (C2PA)",
    "microsoft": "Microsoft's invisible mark for AI-generated text",
    "aigc": "China's label for AI-generated content (AIGC)",
    "iptc": "IPTC's label for AI-generated content",
    "hidden-text": "A message in invisible characters",
}
_UNSIGNED = "It is not signed, so anyone could have put it there."
_ANSWERS = {
    "detected": "says that it found its watermark",
    "not_detected": "says that it did not find its watermark",
    "inconclusive": "could not tell",
}


def label_sentences(label: Label) -> str:
    place = "a comment" if label.where == "comment" else f"the {label.where}"
    details, said = label.details, [f"{_NAMES[label.kind]} is in {place}."]
    if label.kind == "c2pa":
        return inert_line(" ".join(said + _of_signature(label)))
    if label.kind == "hidden-text":
        said.append(f'It reads "{details["text"]}".')
    if label.kind == "aigc" and not label.ai_generated:
        said.append("It does not say for certain that the content is AI-generated.")
    if producer := details.get("ContentProducer"):
        said.append(f'It names the producer "{producer}".')
    return inert_line(" ".join([*said, _UNSIGNED]))


def _of_signature(label: Label) -> list[str]:
    details = label.details
    if label.status == "valid":
        said = ["Its signature is valid, and the content is as it was signed."]
    else:
        state = "It is not valid" if label.status == "invalid" else "It could not be verified"
        said = [f"{state}: {details['reason']}."]
    if url := details.get("url"):
        said.append(f"The address is {url}")
    if details["trusted"] is None:
        return said
    signer = f'"{details["signer"]}"' if details["signer"] else "someone unnamed"
    if details["trusted"]:
        said.append(f"It was signed by {signer}, whom a trust list knows.")
    else:
        said.append(f"It names the signer {signer}, but no trust list vouches for that.")
    subject = "the content" if details["intact"] else "what was signed"
    if label.ai_generated:
        said.append(f"It says that AI made all or part of {subject}.")
    elif label.ai_generated is None:
        said.append(f"It does not say whether AI made {subject}.")
    else:
        said.append(f"It says that {subject} was made without AI.")
    stated = {"program": details["generator"], "time": details["time"]}
    said += [f'It gives the {name} as "{value}".' for name, value in stated.items() if value]
    return said


def answer_sentence(answer: Answer) -> str:
    who = f"The detector at {answer.url}"
    if answer.error:
        return inert_line(f"{who} gave no verdict: {answer.error}.")
    reason = answer.details.get("watermarked_reason") or answer.details.get("reason")
    why = f' ("{reason}")' if reason else ""
    return inert_line(f"{who} {_ANSWERS[answer.verdict]}{why}. wmk cannot check its answer.")


def with_other_evidence(heading: str, result: Result) -> str:
    """`heading` is about wmk's own search for a watermark, which needs a key."""
    found = []
    if result.labels:
        found.append("a label was found" if len(result.labels) == 1 else "labels were found")
    if is_reported(result):
        found.append("another detector reports a watermark")
    if other := " and ".join(found):
        heading = other.capitalize() if result.reason == "no_key" else f"{heading}; {other}"
    return f"{heading}; asking another detector failed" if asking_failed(result) else heading


def asking_failed(result: Result) -> bool:
    return any(answer.error for answer in result.detectors)


def is_reported(result: Result) -> bool:
    return any(answer.verdict == "detected" for answer in result.detectors)


def remarks(result: Result) -> list[str]:
    """For a table's row."""
    return [
        *(f"label: {label.kind} ({label.status})" for label in result.labels),
        *(
            inert_line(f"{answer.url}: {answer.verdict.replace('_', ' ')}")
            for answer in result.detectors
        ),
    ]
