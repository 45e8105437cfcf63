"""Results as JSON Lines, or as one JSON object with a summary."""

from wmk.detector.result import Finding
from wmk.reports.base import Report
from wmk.reports.escaping import to_json


class JsonLinesReport(Report):
    def add(self, finding: Finding) -> None:
        self.out.write(to_json(finding.result) + "\n")

    def close(self) -> None:
        """The records are all there is."""


class JsonReport(Report):
    def add(self, finding: Finding) -> None:
        opening = '{"results": [\n' if self.summary.documents == 1 else ",\n"
        self.out.write(opening + to_json(finding.result))

    def close(self) -> None:
        opening = "" if self.summary.documents else '{"results": ['
        self.out.write(f'{opening}\n], "summary": {to_json(self.summary.to_dict())}}}\n')
