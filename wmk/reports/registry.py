"""Every report format. Each is imported only if it is asked for."""

from importlib import import_module

from wmk.reports.base import Report

_FORMATS = {
    "text": ("terminal", "TerminalReport"),
    "json": ("json_report", "JsonReport"),
    "jsonl": ("json_report", "JsonLinesReport"),
    "sarif": ("sarif", "SarifReport"),
    "junit": ("junit", "JunitReport"),
    "html": ("html", "HtmlReport"),
}


def report_class(name: str) -> type[Report]:
    module, attribute = _FORMATS[name]
    found: type[Report] = getattr(import_module(f"wmk.reports.{module}"), attribute)
    return found
