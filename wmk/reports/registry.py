"""Every report format. Each is imported only if it is asked for."""

from importlib import import_module
from typing import Any

from wmk.reports.base import Report

_FORMATS = {
    "text": ("terminal.report", "TerminalReport"),
    "json": ("records", "JsonReport"),
    "jsonl": ("records", "JsonLinesReport"),
    "csv": ("records", "CsvReport"),
    "sarif": ("ci.sarif", "SarifReport"),
    "junit": ("ci.junit", "JunitReport"),
    "html": ("html.report", "HtmlReport"),
    "statement": ("statement.report", "Statement"),
}


def report_class(name: str) -> type[Report[Any]]:
    module, attribute = _FORMATS[name]
    found: type[Report[Any]] = getattr(import_module(f"wmk.reports.{module}"), attribute)
    return found
