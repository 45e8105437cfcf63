"""The evidence that needs no secret key. It stands beside a p-value, and never changes one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from wmk.config.published_keys import PUBLISHED_KEYS
from wmk.detector.hypotheses import Setup
from wmk.detector.notes import published_key
from wmk.detector.result import Finding
from wmk.detector.settings import Settings
from wmk.inputs.document import Document
from wmk.inputs.places import Places
from wmk.labels.in_text import labels_in, may_be_labelled
from wmk.labels.label import Label
from wmk.remote.detector import RemoteDetector
from wmk.schemes.synthid_hf import SynthIdHf
from wmk.text.tokenizer import load_tokenizer


def keyless_setup(
    tokenizers: Sequence[str], remotes: Sequence[RemoteDetector], settings: Settings
) -> Setup:
    """Every published key under each tokenizer. `decide` pays for them as for any others."""
    tokenizers = list(dict.fromkeys(tokenizers))
    watermarks, sources = [], {}
    for source in tokenizers:
        for published in PUBLISHED_KEYS:
            name = f"{published.name} ({source})" if len(tokenizers) > 1 else published.name
            watermarks.append(published.watermark(name, load_tokenizer(source)))
            sources[name] = published.source
    return replace(Setup.of(watermarks, settings), published=sources, remotes=remotes)


def labels_of(document: Document, trust: str | None) -> tuple[Label, ...]:
    """Its file's, and those in any way of writing its text out, each once."""
    found: dict[tuple[str, str, str | None], Label] = {}
    for version in (document, *map(document.written_as, document.renderings)):
        if not may_be_labelled(text := version.text or ""):
            continue
        # What was signed has the file's own quotation marks, and none of our Markdown.
        for form in dict.fromkeys((text, Places(version).characters(0, len(text)))):
            extracted, after_bom = bool(document.container), document.after_bom
            for label in labels_in(form, trust, extracted=extracted, after_bom=after_bom):
                if _name(label) not in found or label.status == "valid":
                    found[_name(label)] = label
    return (*(own for own in document.labels if _name(own) not in found), *found.values())


def _name(label: Label) -> tuple[str, str, str | None]:
    return label.kind, label.where, label.details.get("text")


def add_keyless_evidence(
    setup: Setup, documents: Sequence[Document], findings: list[Finding], suspects: Iterable[int]
) -> None:
    """`suspects` are the numbers of the documents that may have a label."""
    for number in suspects:
        if labels := labels_of(documents[number], setup.settings.trust):
            findings[number].result = structs.replace(findings[number].result, labels=labels)
    if setup.public_keys:
        for finding in findings:
            if finding.result.watermark:
                _name_published_keys(setup, finding)
    if setup.remotes:
        for document, finding in zip(documents, findings, strict=True):
            if not document.error:
                answers = tuple(remote.ask(document.text) for remote in setup.remotes)
                finding.result = structs.replace(finding.result, detectors=answers)


def _name_published_keys(setup: Setup, finding: Finding) -> None:
    result = finding.result
    others = (*result.ambiguous_with, *(match.name for match in result.also_detected))
    names = [name for name in (result.watermark or "", *others) if name in setup.public_keys]
    if not names:
        return
    matched = [h for h in setup.hypotheses if h.tried.name in names]
    # A user's own list is known whole. A published one is a guess, of which a part may be right.
    lists = {h.tried.name for h in matched if setup.is_keyless and isinstance(h.scheme, SynthIdHf)}
    note = published_key(
        list(dict.fromkeys(setup.public_keys[name] for name in names if name not in lists)),
        list(dict.fromkeys(setup.public_keys[name] for name in names if name in lists)),
        # With a key of the user's own, the run warns of this.
        short_context=setup.is_keyless and all(h.shares_common_words for h in matched),
    )
    finding.notes += (note,)
    finding.result = structs.replace(result, notes=(*result.notes, str(note)))
