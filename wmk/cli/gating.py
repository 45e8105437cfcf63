"""The gate's flags, and the gate that they and wmk.toml describe."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from wmk.cli import options as o
from wmk.cli.output.streams import output, tell
from wmk.config.files import Config
from wmk.core.errors import WmkError
from wmk.detector.gate.baseline import baseline_json, read_baseline
from wmk.detector.gate.rules import Gate
from wmk.detector.gate.summary import Summary
from wmk.detector.settings import Settings
from wmk.reports.wording.result_wording import counted

GATE = "Gate"

Expectation = Literal["watermarked", "unwatermarked"]
Expect = Annotated[
    Expectation | None,
    o.flag(
        GATE,
        "Fail (status 1) unless every answer is watermarked, or every document is unwatermarked.",
    ),
]
MinRate = Annotated[
    float | None,
    o.flag(GATE, "Pass if this share of the judged documents complies, such as 0.95."),
]
MinJudged = Annotated[
    float | None,
    o.flag(GATE, "Fail unless this share of the documents is long enough to be judged."),
]
MaxRun = Annotated[
    int | None,
    o.flag(
        GATE,
        "Fail on more than this many breaches in a row, in the input or within a group.",
        metavar="N",
    ),
]
AllowPredictable = Annotated[
    bool | None,
    o.flag(GATE, "With --model, leave unjudged a text that is too predictable to carry a mark."),
]
GroupBy = Annotated[
    str | None,
    o.flag(
        GATE,
        "Group records by this JMESPath expression, and hold each group to the gate. Add :hour or "
        ":day to bucket a time.",
        metavar="EXPR",
    ),
]
FailOnRepetition = Annotated[
    bool | None, o.flag(GATE, "Fail (status 1) if a document repeats itself.")
]
Baseline = Annotated[
    Path | None, o.flag(GATE, "Accept the known breaches in this file.", metavar="FILE")
]
WriteBaseline = Annotated[
    Path | None,
    o.flag(GATE, "Accept every breach of this run, and save them for --baseline.", metavar="FILE"),
]


def gate_of(
    config: Config,
    settings: Settings,
    *,
    expect: Expectation | None,
    fail_on_repetition: bool | None,
    baseline: Path | None,
    write_baseline: Path | None,
    **allowances: Any,
) -> Gate:
    """`allowances` are the fields of `Gate` that qualify `expect`; None where no flag gave one."""
    saved, chosen = config.detect, expect or config.detect.expect
    given = {name: value for name, value in allowances.items() if value is not None}
    if given and not chosen:
        flag = "--" + next(iter(given)).replace("_", "-")
        raise WmkError(f"{flag} needs --expect, which says what complying means")
    if given.get("allow_predictable") and not settings.model:
        tell("wmk: warning: --allow-predictable has no effect without --model")
    # An allowance for missing marks must not become one for marks that should not be there.
    if saved.expect in (None, chosen):
        in_file = {name: getattr(saved, name) for name in allowances}
        given = {name: value for name, value in in_file.items() if value is not None} | given
    fails_loops = o.first_given(fail_on_repetition, saved.fail_on_repetition, default=False)
    if (baseline or write_baseline) and not (chosen or fails_loops):
        raise WmkError("a baseline holds a gate's breaches; give --expect or --fail-on-repetition")
    known = None if write_baseline else baseline or config.baseline
    return Gate(
        alpha=settings.alpha,
        min_tokens=settings.min_tokens,
        expect=chosen,
        fail_on_repetition=fails_loops,
        baseline=read_baseline(known) if known else frozenset(),
        writes_baseline=bool(write_baseline),
        **given,
    )


def refuse_unwritable_baseline(path: Path) -> None:
    """Before the scan, which may be long."""
    if path.is_dir():
        raise WmkError(f"{path} is a folder; give --write-baseline a file")
    if str(path) == "-" or (path.exists() and not path.is_file()):
        return
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise WmkError(f"cannot write {path}: {error.strerror}; check --write-baseline") from None


def save_baseline(path: Path, summary: Summary) -> None:
    """A run with errors has not seen every breach, and must not replace a baseline that has."""
    if summary.exit_status == 2:
        tell(f"wmk: {path} was not written, since the run had errors")
        return
    with output(path, "--write-baseline") as out:
        out.write(baseline_json(summary.known))
    tell(f"Wrote {counted(len(summary.known), 'known breach')} to {path}.")
