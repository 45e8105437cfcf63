"""SARIF 2.1.0, in the form that GitHub code scanning takes."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from wmk.core.version import __version__
from wmk.detector import Alarm, Breach, Finding, Summary, scored_digest, text_digest
from wmk.inputs.document import Document
from wmk.reports.base import Report, RunDescription
from wmk.reports.ci.breaches import breach_message, run_lines
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.escaping import inert_line, to_json
from wmk.reports.wording import summary_wording
from wmk.reports.wording.result_wording import line_and_column, place

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_RULES = {
    "watermark-missing": (
        "Text lacks the expected watermark",
        "The document is long enough to judge, and no watermark that was tried was found in it.",
        "Check that the generator marks its output, and that the key, scheme and tokenizer match "
        "it. Very predictable text carries little mark: --min-rate allows for a share of misses.",
    ),
    "watermark-found": (
        "Text carries a watermark",
        "The document scores higher under the key than chance allows at the chosen alpha.",
        "Find out where the text came from. A share alpha of unmarked documents is flagged by "
        "chance, so weigh the p-value against the number of documents scanned.",
    ),
    "repetition": (
        "Text repeats itself",
        "The document has a loop or a recurring passage.",
        "Generate it again, or raise the thresholds with --repetition if the repeats are meant.",
    ),
    "label": (
        "Document has a label",
        "The document has a label that says where it came from, such as a C2PA manifest, or it has "
        "hidden text.",
        "Run wmk inspect on it to read the label. Anyone can write one that is not signed.",
    ),
    "unreadable": (
        "Document could not be scanned",
        "The file or record could not be read, so nothing is known about its watermark.",
        "Mend it as the message says, or leave it out with --exclude.",
    ),
    "mark-dropped": (
        "Replies carry less of the watermark",
        "From about here on, replies carry less of the mark than those of the healthy reference.",
        "Check that the server still marks. A change in the traffic can look the same.",
    ),
}
MOST_RESULTS = 25_000  # GitHub refuses a run with more
_FINGERPRINT = "primaryLocationLineHash"  # the only one that GitHub reads
_LISTED = 100  # GitHub shows no more related locations than this
_LINK_SYNTAX = re.compile(r"[\\\[\]]")


def _message(text: str) -> dict[str, str]:
    """SARIF reads brackets as links and braces as placeholders."""
    return {"text": _LINK_SYNTAX.sub(r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}


def _uri(source: str | None) -> str:
    if source in (None, "-"):
        return "stdin" if source else "."
    path = Path(os.path.abspath(source))
    # A member of an archive or a mail is placed at the file that holds it.
    path = next((holder for holder in path.parents if holder.is_file()), path)
    if not path.is_relative_to(Path.cwd()):
        return path.as_uri()
    return quote(os.fsencode(path.relative_to(Path.cwd()).as_posix()))


def _location(document: Document, characters: tuple[int, int] | None = None) -> dict[str, Any]:
    """A passage of a plain file. Inside a record, escapes hide positions, so it is the record."""
    start = (document.line or 1, 1)
    end = document.end or start
    if document.whole_file:
        text = document.text or ""
        first, last = characters or (0, len(text))
        last = max(first, len(text[:last].rstrip("\r\n")))
        start, end = line_and_column(text, first), line_and_column(text, last)
    region = {
        "startLine": start[0],
        "startColumn": start[1],
        "endLine": end[0],
        "endColumn": end[1],
    }
    return {
        "physicalLocation": {"artifactLocation": {"uri": _uri(document.source)}, "region": region}
    }


def _alarm_entry(alarm: Alarm) -> dict[str, Any]:
    began = Document(source=alarm.began.source, line=alarm.began.line)
    return {
        "ruleId": "mark-dropped",
        "ruleIndex": list(_RULES).index("mark-dropped"),
        "level": "error",
        "message": _message(inert_line(f"Alarm: {alarm}.")),
        "locations": [_location(began)],
        "partialFingerprints": {_FINGERPRINT: text_digest(f"{alarm.group} {alarm.began}")[:32]},
    }


class SarifReport(Report[list[dict[str, Any]]]):
    """One result for each document that breaks the gate. With no gate, a note for each mark."""

    def __init__(self, run: RunDescription) -> None:
        super().__init__(run)
        self._found = 0
        self._fingerprints: Counter[str] = Counter()

    def encode(self, findings: Sequence[Finding]) -> list[dict[str, Any]]:
        return list(map(self._entry, filter(self.run.gate.singles_out, findings)))

    def _entry(self, finding: Finding) -> dict[str, Any]:
        document, result, gate = finding.document, finding.result, self.run.gate
        breaches: list[Breach] = gate.breaches(finding) if gate.is_set else ["watermark-found"]
        rule, digest = "unreadable", text_digest(result.error or "")
        message = inert_line(result.error)
        if not result.error:
            rule, digest = breaches[0], scored_digest(finding)
            message = breach_message(breaches, Conclusion.of(finding, self.run))
        passages = [(span.start, span.end) for span in result.spans[:_LISTED]]
        if rule == "repetition" and result.repetition.end:
            passages = [(result.repetition.start or 0, result.repetition.end)]
        entry = {
            "ruleId": rule,
            "ruleIndex": list(_RULES).index(rule),
            "level": "error" if gate.is_set or result.error else "note",
            "message": _message(f"{place(result)}: {message}"),
            "locations": [_location(document, passages[0] if passages else None)],
            "partialFingerprints": {_FINGERPRINT: digest[:32]},
            "properties": {"verdict": result.verdict, "log10_p": result.log10_p},
        }
        if len(passages) > 1 and document.whole_file:
            entry["relatedLocations"] = [
                _location(document, passage) | {"id": number, "message": {"text": "Marked passage"}}
                for number, passage in enumerate(passages[1:], 1)
            ]
        return entry

    def write(self, piece: list[dict[str, Any]], out: TextIO) -> None:
        for entry in piece:
            self._found += 1
            if self._found <= MOST_RESULTS:
                # Copies of one text are numbered, or they would be merged into one alert.
                digest = entry["partialFingerprints"][_FINGERPRINT]
                self._fingerprints[digest] += 1
                entry["partialFingerprints"][_FINGERPRINT] += f":{self._fingerprints[digest]}"
                out.write((",\n" if self._found > 1 else self._opening()) + to_json(entry))

    def _opening(self) -> str:
        rules = [
            {
                "id": name,
                "shortDescription": {"text": short},
                "fullDescription": {"text": full},
                "help": {"text": remedy},
                "defaultConfiguration": {"level": "error"},
            }
            for name, (short, full, remedy) in _RULES.items()
        ]
        tool = {"driver": {"name": "wmk", "semanticVersion": __version__, "rules": rules}}
        return (
            f'{{"$schema": "{_SCHEMA}", "version": "2.1.0", "runs": [{{"tool": {to_json(tool)},\n'
            '"columnKind": "unicodeCodePoints", "newlineSequences": ["\\r\\n", "\\n", "\\r"],\n'
            '"results": [\n'
        )

    def close(self, summary: Summary, out: TextIO) -> None:
        self.write(list(map(_alarm_entry, summary.watch.alarms if summary.watch else ())), out)
        notices = []
        if summary.exit_status:
            first = summary_wording.count_lines(summary)[0]
            why = summary_wording.gate_line(summary) if summary.gate.is_set else first
            notices.append(("error", why))
        if (left_out := self._found - MOST_RESULTS) > 0:
            why = f"{left_out:,} more results were left out, as GitHub takes {MOST_RESULTS:,}."
            notices.append(("warning", f"{why} --format jsonl gives them all."))
        for line, is_standing in run_lines(summary, self.run):
            notices.append(("note" if is_standing else "warning", line))
        invocation: dict[str, Any] = {
            "executionSuccessful": summary.exit_status != 2,
            "exitCode": summary.exit_status,
        }
        if notices:
            invocation["toolExecutionNotifications"] = [
                {"level": level, "message": _message(text)} for level, text in notices
            ]
        properties = {"summary": summary.to_dict(), "results_left_out": max(left_out, 0)}
        out.write(
            f"{'' if self._found else self._opening()}\n],\n"
            f'"invocations": [{to_json(invocation)}],\n"properties": {to_json(properties)}}}]}}\n'
        )
