"""What was handed in and could not be read: whole files, and parts of a document."""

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


def unread_parts(passed_over: PassedOver, source: str | None) -> list[tuple[str, str]]:
    """Those within one document's file, such as scanned pages, by their names there."""
    unread, folder = unread_files(passed_over), f"{source}/"
    return [(name.removeprefix(folder), why) for name, why in unread if name.startswith(folder)]
