"""Keeps keys out of the labels that a result copies from its record.

Only for a scan of one's own files: in the service, it would confirm a guess at a key.
"""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from wmk.core.secrets import LabelKeys, concealed
from wmk.detector.result import Finding
from wmk.inputs.document import Document


def conceal_labels(documents: Sequence[Document], keys: frozenset[int]) -> None:
    """One search covers the whole batch, which seldom holds a key."""
    spelled = LabelKeys.of(keys)
    labels = [str(document.id) for document in documents if document.id is not None]
    labels += {document.group or "" for document in documents}
    labels += {document.model or "" for document in documents}
    labels += [str(note) for document in documents for note in document.notes]
    labels += [str(document.error) for document in documents if document.error]
    if not spelled.may_be_in("\n".join(labels)):
        return
    for document in documents:
        if (shown := spelled.concealed(str(document.id))) != str(document.id):
            document.id = shown
        document.group = document.group and spelled.concealed(document.group)
        document.model = document.model and spelled.concealed(document.model)
        if document.error:
            document.error = document.error.censored(spelled.concealed)
        document.notes = tuple(n.censored(spelled.concealed) for n in document.notes)


def conceal_in_labels(findings: Sequence[Finding], keys: frozenset[int]) -> None:
    """A hidden message, like any of a document's text, may hold a key."""
    conceal = partial(concealed, keys=keys)
    for finding in findings:
        if keys and (labels := finding.result.labels):
            shown = tuple(label.censored(conceal) for label in labels)
            finding.result = replace(finding.result, labels=shown)
