"""Documents to results. Other packages import only what is listed here."""

from wmk.detector.arguments import PathLike, TextOrIds, as_documents, as_paths
from wmk.detector.background import with_background
from wmk.detector.decide import decide_search
from wmk.detector.detector import Detector, examiner_of
from wmk.detector.examiner import Examiner
from wmk.detector.gate.baseline import Breach, scored_digest, text_digest
from wmk.detector.gate.phrases import group_name
from wmk.detector.gate.rules import Expectation, Gate
from wmk.detector.gate.summary import NO_GROUPS, Summary
from wmk.detector.gate.watch import Alarm, Watch
from wmk.detector.hypotheses import Setup
from wmk.detector.keyless import keyless_setup
from wmk.detector.pipeline import model_score_name, whole_trials
from wmk.detector.pool import Pool
from wmk.detector.power import has_low_power
from wmk.detector.readings.prepare import likeliest_ids
from wmk.detector.readings.readings import Readings
from wmk.detector.readings.saved_ids import relate
from wmk.detector.result import (
    Finding,
    Kind,
    Location,
    Reason,
    Result,
    Score,
    Span,
    Trace,
    Tried,
    Verdict,
    count_kinds,
    has_only_other_evidence,
    names_a_tenant,
    watermark_label,
)
from wmk.detector.scan.job import LISTED_ERRORS, Piece
from wmk.detector.scan.run import Execution, Run, shard_runner
from wmk.detector.scorer.dispatch import HASHES_A_SECOND, watching_searches
from wmk.detector.settings import DEFAULT_ALPHA, DEFAULT_MIN_TOKENS, DEFAULT_TEMPERATURE, Settings
from wmk.detector.trials.outcomes import Trial

__all__ = [
    "DEFAULT_ALPHA",
    "DEFAULT_MIN_TOKENS",
    "DEFAULT_TEMPERATURE",
    "HASHES_A_SECOND",
    "LISTED_ERRORS",
    "NO_GROUPS",
    "Alarm",
    "Breach",
    "Detector",
    "Examiner",
    "Execution",
    "Expectation",
    "Finding",
    "Gate",
    "Kind",
    "Location",
    "PathLike",
    "Piece",
    "Pool",
    "Readings",
    "Reason",
    "Result",
    "Run",
    "Score",
    "Settings",
    "Setup",
    "Span",
    "Summary",
    "TextOrIds",
    "Trace",
    "Trial",
    "Tried",
    "Verdict",
    "Watch",
    "as_documents",
    "as_paths",
    "count_kinds",
    "decide_search",
    "examiner_of",
    "group_name",
    "has_low_power",
    "has_only_other_evidence",
    "keyless_setup",
    "likeliest_ids",
    "model_score_name",
    "names_a_tenant",
    "relate",
    "scored_digest",
    "shard_runner",
    "text_digest",
    "watching_searches",
    "watermark_label",
    "whole_trials",
    "with_background",
]
