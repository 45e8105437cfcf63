"""Labels and other detectors' answers: what each is, whether it holds, and what that proves."""

from wmk.detector import Result
from wmk.labels.label import Kind, Label, Status
from wmk.remote.apis import Answer

_NAMES: dict[Kind, str] = {
    "c2pa": "a content credential (C2PA)",
    "microsoft": "Microsoft's invisible mark for AI-generated text",
    "aigc": "China's label for AI-generated content (AIGC)",
    "iptc": "IPTC's label for AI-generated content",
    "hidden-text": "a message in invisible characters",
}
_STATES: dict[Status, str] = {
    "unsigned": "",
    "valid": " with a valid signature",
    "invalid": " that is not valid",
    "unverified": " that could not be verified",
}
_PROVES: dict[Status, str] = {
    "unsigned": "It is not signed, so anyone could have put it there, and it may have come along "
    "with copied text.",
    "valid": "So it shows who signed these exact bytes, but not that what they declare is true.",
    "invalid": "So it vouches for nothing here, and shows only that someone put it there.",
    "unverified": "So it shows only that someone put it there.",
}
_ANSWERS = {
    "detected": "says that it found its watermark",
    "not_detected": "says that it did not find its watermark",
    "inconclusive": "could not tell",
}


def clauses(result: Result) -> list[str]:
    """For a heading."""
    found = [f"{_NAMES[own.kind]}{_STATES[own.status]} was found" for own in result.labels]
    if any(answer.verdict == "detected" for answer in result.detectors):
        found.append("another detector reports a watermark")
    return list(dict.fromkeys(found))


def described(result: Result) -> list[tuple[str, str]]:
    return [
        *(("Label", label_sentences(label)) for label in result.labels),
        *(("Other detector", answer_sentence(answer)) for answer in result.detectors),
    ]


def label_sentences(label: Label) -> str:
    name, details, proves = _NAMES[label.kind], label.details, _PROVES[label.status]
    place = "a comment" if label.where == "comment" else f"the {label.where}"
    said = [f"{name[0].upper()}{name[1:]} is in {place}."]
    if label.where.startswith("picture "):
        said.append("It is about that picture, and says nothing of the text.")
    if label.kind == "c2pa":
        said += _of_signature(label)
    if label.status == "valid" and not details["trusted"]:
        proves = "So it shows that nothing has changed since it was signed, but not who signed it."
    if label.kind == "hidden-text":
        said.append(f'It reads "{details["text"]}". That is no sign of who or what wrote the text.')
    if label.kind == "aigc" and not label.ai_generated:
        said.append("It does not say for certain that the content is AI-generated.")
    if producer := details.get("ContentProducer"):
        said.append(f'It names the producer "{producer}".')
    return " ".join([*said, proves])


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
        return f"{who} gave no verdict: {answer.error}."
    reason = answer.details.get("watermarked_reason") or answer.details.get("reason")
    why = f' ("{reason}")' if reason else ""
    return f"{who} {_ANSWERS[answer.verdict]}{why}. wmk cannot check its answer."


def tags(result: Result) -> list[str]:
    """For a table's row."""
    return [
        *(f"label: {label.kind} ({label.status})" for label in result.labels),
        *(f"{answer.url}: {answer.verdict.replace('_', ' ')}" for answer in result.detectors),
    ]
