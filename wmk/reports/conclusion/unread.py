"""What was handed in and could not be read: whole files, and parts of a document."""

import re
from collections import defaultdict
from collections.abc import Iterable

from wmk.inputs.passed_over import PassedOver, Reason
from wmk.reports.wording.summary_wording import MAY_BE_DOCUMENTS, PASSED_OVER


def unread_files(passed_over: PassedOver) -> list[tuple[str, str]]:
    """Each one's name, and why."""
    return [
        (name, (cause.for_layperson or cause.sentence) if cause else _left_out(reason))
        for name, (reason, cause) in passed_over.causes.items()
        if reason in MAY_BE_DOCUMENTS
    ]


def _left_out(reason: Reason) -> str:
    return f"it is among those that are passed over ({PASSED_OVER[reason]})"


def by_holder(unread: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Each under every file that holds it, by its name there: a scanned page under its PDF."""
    parts = defaultdict(list)
    for name, why in unread:
        for slash in re.finditer("/", name):
            parts[name[: slash.start()]].append(f"{name[slash.end() :]} ({why})")
    return dict(parts)
