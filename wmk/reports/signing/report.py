"""The signed JSON report: results, with what is needed to tie them to files and settings."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TextIO

import msgspec

from wmk.detector import Finding, Summary
from wmk.inputs.document import Document
from wmk.reports.base import Report, RunDescription
from wmk.reports.escaping import to_json
from wmk.reports.signing.signature import Signer, provenance, sha256
from wmk.schemes.watermark import keyed_scheme, tenants_of
from wmk.text.tokenizer import load_tokenizer

_PLAIN_SETTINGS = (
    *("alpha", "min_tokens", "locate", "clean", "use_logprobs"),
    *("model", "temperature", "raw", "device"),
)

_Record = tuple[dict[str, Any], bool]  # and whether the document is a whole file


def _record_digest(document: Document) -> str | None:
    if document.text:
        return sha256(document.text)
    return None if document.token_ids is None else sha256(to_json(document.token_ids.tolist()))


class SignedReport(Report[list[_Record]]):
    needs_digests = True

    def __init__(self, run: RunDescription, signer: Signer) -> None:
        super().__init__(run)
        self._signer = signer
        self._records: list[_Record] = []

    def encode(self, findings: Sequence[Finding]) -> list[_Record]:
        records = []
        for finding in findings:
            document, record = finding.document, json.loads(to_json(finding.result))
            record["sha256"] = _record_digest(document)
            # The report holds none of the text, which a message or a span can quote.
            record["error"] = record["error"] and "it could not be read"
            for span in record["spans"]:
                span.pop("quote", None)
            for label in record["labels"]:
                label["details"].pop("text", None)
            records.append((record, document.whole_file or bool(document.container)))
        return records

    def write(self, piece: list[_Record], out: TextIO) -> None:
        self._records += piece

    def close(self, summary: Summary, out: TextIO) -> None:
        signed = self._signer.signed(self.body(self._records, summary))
        out.write(json.dumps(signed, indent=1) + "\n")

    def body(self, records: list[_Record], summary: Summary) -> dict[str, Any]:
        """All that is signed."""
        return {
            "results": self.with_file_digests(records, summary.digests),
            "summary": summary.to_dict(),
            "provenance": provenance(self.run.operator, summary.digests)
            | {"settings": self._settings, "watermarks": self._watermarks},
        }

    @staticmethod
    def with_file_digests(records: list[_Record], digests: dict[str, str]) -> list[dict[str, Any]]:
        for record, is_file in records:
            if is_file:  # as it was submitted, and not the text that was taken out of it
                record["sha256"] = digests.get(record["source"], record["sha256"])
        return [record for record, _ in records]

    @cached_property
    def _watermarks(self) -> list[dict[str, Any]]:
        described = []
        for mark, tried in zip(self.run.setup.watermarks, self.run.setup.tried, strict=True):
            digest = load_tokenizer(tried.tokenizer).sha256
            own = msgspec.structs.asdict(tried) | {
                "params": mark.params,
                "tokenizer_sha256": digest,
            }
            if version := keyed_scheme(mark).version:
                own["version"] = version
            if mark.tenant is not None:
                own["tenant"] = mark.tenant
            elif tenants := tenants_of(mark):
                own["tenants"] = len(tenants.ids)
            described.append(own)
        return described

    @cached_property
    def _settings(self) -> dict[str, Any]:
        settings, read_options = self.run.setup.settings, self.run.read_options
        return {name: getattr(settings, name) for name in _PLAIN_SETTINGS} | {
            "score": settings.score_name,
            "repetition": msgspec.structs.asdict(settings.repetition),
            "bayesian_params_sha256": settings.bayesian and sha256(settings.bayesian.to_json()),
            "prompt_sha256": settings.prompt and sha256(settings.prompt),
            "trust_sha256": settings.trust and sha256(settings.trust),
            "background_sha256": [source.sha256 for source in self.run.setup.background],
            "field": read_options.field,
            "where": read_options.where,
            "tenant_field": read_options.tenant_field,
            "input_format": read_options.input_format,
            "encoding": read_options.encoding,
        }
