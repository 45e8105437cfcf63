"""Keeps keys out of the labels that a result copies from its record.

Only for a scan of one's own files: in the service, it would confirm a guess at a key.
"""

from collections.abc import Sequence

from wmk.core.secrets import LabelKeys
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
