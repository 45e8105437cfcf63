"""Tasks to replies: read them, examine their documents together, and answer each client."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import msgspec

from wmk.detector import Examiner, Finding, Gate, Result, Summary, count_kinds
from wmk.inputs.options import ReadOptions
from wmk.reports.base import RunDescription
from wmk.reports.conclusion.batch import BatchConclusion
from wmk.reports.conclusion.document import Conclusion
from wmk.reports.conclusion.limits import Code, for_anyone
from wmk.reports.escaping import to_json
from wmk.reports.signing.report import SignedReport
from wmk.reports.signing.signature import Signer, provenance
from wmk.reports.statement.report import Statement
from wmk.reports.wording import result_wording
from wmk.reports.wording.summary_wording import passed_over_lines, plain_warnings
from wmk.service.limits import MAX_ANSWER_BYTES
from wmk.service.messages import Refusal, Reply, Task, reply_to
from wmk.service.worker.redaction import BandedResult, banded, in_full, verdict_only
from wmk.service.worker.submission import Submission, submission_of

# Never whether they match, which would confirm a guess at a key.
_KEYS_NOT_USED = "The keys that were sent were not used. This answer is for the service's own."


class ToldLimit(msgspec.Struct):
    code: Code
    text: str


class ToldConclusion(msgspec.Struct):
    """What a statement says of a result, for a client to show to people."""

    heading: str
    text: str
    limits: list[ToldLimit]

    @classmethod
    def of(cls, conclusion: Conclusion) -> "ToldConclusion":
        others = (sentences for _, sentences in conclusion.other_evidence)
        text = " ".join([*conclusion.found, conclusion.shows, *others])
        limits = for_anyone(conclusion.limits)
        told = [ToldLimit(own.code, f"{own.sentence} {own.more}".strip()) for own in limits]
        return cls(conclusion.heading, text.strip(), told)


class Answer(msgspec.Struct, omit_defaults=True):
    results: list[Result] | list[BandedResult]
    conclusions: list[ToldConclusion]  # one for each result
    passed_over: list[str] = []
    warnings: list[str] = []
    signed: dict[str, Any] = {}


class Detection(msgspec.Struct, omit_defaults=True):
    """The answer of vLLM's detection server. It has `notes` only if keys were sent."""

    score: float
    p_value: float
    num_scored_tokens: int
    is_watermarked: bool
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class WorkerSettings:
    """All that a worker needs. It gets them down a pipe."""

    examiner: Examiner
    operator: str | None = None
    signing_key: bytes | None = field(default=None, repr=False)
    read_options: ReadOptions = field(default_factory=ReadOptions)


class TaskHandler:
    def __init__(self, settings: WorkerSettings) -> None:
        examiner, key = settings.examiner, settings.signing_key
        # The two decide alike. A statement only goes on to say where a detection lies.
        self._examiner, self._locator = examiner, examiner.changed(with_spans=True)
        self._run = RunDescription(
            setup=examiner.setup,
            gate=Gate.of(examiner.setup.settings),
            read_options=replace(settings.read_options, trust=examiner.setup.settings.trust),
            operator=settings.operator,
        )
        self._signer = Signer(key) if key else None
        self._signed_report = self._signer and SignedReport(self._run, self._signer)

    def replies(self, tasks: Sequence[Task]) -> list[Reply]:
        try:
            return self._together(tasks)
        except Exception as error:
            if len(tasks) == 1:
                return [reply_to(error)]
            return [reply for task in tasks for reply in self.replies([task])]

    def _together(self, tasks: Sequence[Task]) -> list[Reply]:
        replies: dict[int, Reply] = {}
        submissions: dict[int, Submission] = {}
        for number, task in enumerate(tasks):
            try:
                submissions[number] = submission_of(task, self._run.setup, self._run.read_options)
            except Refusal as refusal:
                replies[number] = refusal.reply
        for examiner in (self._examiner, self._locator):
            own = {n: s for n, s in submissions.items() if self._examiner_for(tasks[n]) is examiner}
            findings = examiner.findings(d for s in own.values() for d in s.documents)
            for number, submission in own.items():
                found = list(islice(findings, len(submission.documents)))
                reply = self._reply(tasks[number], submission, found)
                # For metrics, and so from before redaction took the watermarks' names away.
                kinds = list(count_kinds(found).items())
                replies[number] = msgspec.structs.replace(reply, kinds=kinds)
        return [replies[number] for number in range(len(tasks))]

    def _examiner_for(self, task: Task) -> Examiner:
        return self._locator if task.route == "/v1/statement" else self._examiner

    def _reply(self, task: Task, submission: Submission, found: list[Finding]) -> Reply:
        if task.scores:
            findings = list(map(in_full, found))
        else:
            findings = list(map(verdict_only, submission.documents, found))
        first, verdicts = findings[0].result, Counter(f.result.verdict for f in findings)
        if verdicts["error"] == len(findings):
            return Refusal(422, f"{result_wording.place(first)}: {first.error}").reply
        if task.route == "/v1/statement":
            media_type, body = "text/html", self._statement(task, submission, findings)
        elif task.route == "/detect":
            media_type, body = "application/json", to_json(_detection(first, submission))
        else:
            media_type, body = "application/json", to_json(self._answer(task, submission, findings))
        if len(body) > MAX_ANSWER_BYTES:
            return Refusal(413, "the answer would be too large; split the file").reply
        return Reply(
            200, body.encode(errors="backslashreplace"), media_type, dict(verdicts.items())
        )

    def _answer(self, task: Task, submission: Submission, findings: list[Finding]) -> Answer:
        results = [finding.result for finding in findings]
        summary, run = self._summary(submission, findings), replace(self._run, detailed=task.scores)
        batch = BatchConclusion.of(summary, run)
        answer = Answer(
            results if task.scores else list(map(banded, results)),
            [ToldConclusion.of(Conclusion.of(own, run).within(batch)) for own in findings],
            passed_over_lines(submission.passed_over),
            plain_warnings(summary),
        )
        if not (self._signer and self._signed_report):
            return answer
        report, digests = self._signed_report, submission.digests
        if task.scores:
            body = report.body(report.encode(findings), summary)
            body["summary"]["assumptions"] = [note.sentence for note in summary.assumptions()]
            body["summary"]["warnings"] = [note.sentence for note in summary.warnings()]
        else:
            records = report.with_file_digests(report.encode(findings), digests)
            body = {
                "results": [
                    msgspec.structs.asdict(banded(result))
                    | {name: record[name] for name in ("error", "sha256", "labels")}
                    for result, record in zip(results, records, strict=True)
                ],
                "passed_over": answer.passed_over,
                "provenance": provenance(self._run.operator, digests),
            }
            if answer.warnings:
                body["warnings"] = answer.warnings
        answer.signed = self._signer.signed(_portable(body))
        return answer

    def _statement(self, task: Task, submission: Submission, findings: list[Finding]) -> str:
        statement = Statement(replace(self._run, detailed=task.scores), self._signer)
        page = io.StringIO()
        statement.write(statement.encode(findings), page)
        statement.close(self._summary(submission, findings), page)
        return page.getvalue()

    def _summary(self, submission: Submission, findings: list[Finding]) -> Summary:
        summary = self._examiner.empty_summary(self._run.gate)
        summary.passed_over, summary.digests = submission.passed_over, submission.digests
        summary.add(findings)
        return summary


def _detection(result: Result, submission: Submission) -> Detection:
    assert result.score and result.p_value is not None
    found = result.verdict == "detected"
    notes = (_KEYS_NOT_USED,) if submission.sent_keys else ()
    return Detection(result.score.value, result.p_value, result.scored_tokens, found, notes)


def _portable(body: dict[str, Any]) -> dict[str, Any]:
    """With 1.0 as 1, as jq and JavaScript write it when a client cuts the report from an answer."""

    def number(digits: str) -> float:
        value = float(digits)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value

    portable: dict[str, Any] = json.loads(to_json(body), parse_float=number)
    return portable
