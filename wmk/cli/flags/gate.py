"""The gate that flags and wmk.toml describe."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from wmk.cli.flags.declaring import GATE, first_given, flag
from wmk.cli.output.streams import warn
from wmk.config.files import Config
from wmk.detector import Expectation, Gate, Settings

_ALLOWANCES = ("min_rate", "min_judged", "max_run", "allow_predictable")

FailOnRepetition = Annotated[
    bool | None, flag(GATE, "Fail (status 1) if a document repeats itself.")
]
FailOnLabel = Annotated[
    bool | None, flag(GATE, "Fail (status 1) if a document has a label of any kind or status.")
]


@dataclass(frozen=True, kw_only=True)
class GateFlags:
    expect: Annotated[
        Expectation | None,
        flag(
            GATE,
            "Make the run a gate, which fails with status 1. With watermarked, every answer "
            "must have the mark. With unwatermarked, no document may have it.",
        ),
    ] = None
    healthy: Annotated[
        str | None,
        flag(
            GATE,
            "With --expect watermarked, fail only if replies carry less of the mark than in these "
            "jsonl or json results, from a period when marking worked.",
            metavar="RESULTS",
        ),
    ] = None
    min_rate: Annotated[
        float | None,
        flag(
            GATE,
            "Pass if this share of the judged documents complies, such as 0.95.",
            metavar="SHARE",
        ),
    ] = None
    min_judged: Annotated[
        float | None,
        flag(
            GATE,
            "Fail unless this share of the documents is long enough to be judged.",
            metavar="SHARE",
        ),
    ] = None
    max_run: Annotated[
        int | None,
        flag(
            GATE,
            "Fail on more than this many breaches in a row, in the input or within a group.",
            metavar="N",
        ),
    ] = None
    allow_predictable: Annotated[
        bool | None,
        flag(
            GATE, "Leave unjudged a miss that --model, or its saved logprobs, find too predictable."
        ),
    ] = None
    group_by: Annotated[
        str | None,
        flag(
            GATE,
            "Group records by this JMESPath expression, and hold each group to the gate. Add "
            ":hour or :day to bucket a time.",
            metavar="EXPR",
        ),
    ] = None
    fail_on_repetition: FailOnRepetition = None
    fail_fast: Annotated[
        bool,
        flag(
            GATE,
            "Stop as soon as the gate can no longer pass, as an alarm on a followed log.",
            "--fail-fast",
        ),
    ] = False
    fail_on_label: FailOnLabel = None
    baseline: Annotated[
        Path | None, flag(GATE, "Accept the known breaches in this file.", metavar="FILE")
    ] = None
    write_baseline: Annotated[
        Path | None,
        flag(
            GATE, "Accept every breach of this run, and save them for --baseline.", metavar="FILE"
        ),
    ] = None

    def gate(self, config: Config, settings: Settings) -> Gate:
        saved = config.detect
        expect = self.expect or saved.expect
        allowances = {name: getattr(self, name) for name in _ALLOWANCES}
        healthy = Path(self.healthy) if self.healthy else None
        # An allowance for missing marks must not become one for marks that should not be there.
        if expect and saved.expect in (None, expect):
            for name, given in allowances.items():
                allowances[name] = getattr(saved, name) if given is None else given
            if expect == "watermarked" and self.healthy is None:
                healthy = config.healthy
        fails_loops = first_given(self.fail_on_repetition, saved.fail_on_repetition, default=False)
        fails_labels = first_given(self.fail_on_label, saved.fail_on_label, default=False)
        is_gate = expect or fails_loops or fails_labels
        gate = Gate.of(
            settings,
            expect=expect,
            fail_on_repetition=fails_loops,
            fail_on_label=fails_labels,
            fail_fast=self.fail_fast,
            baseline=self.baseline or (config.baseline if is_gate else None),
            write_baseline=self.write_baseline,
            healthy=healthy,
            **allowances,
        )
        if gate.fail_fast and gate.required_rate < 1 and gate.max_run is None and not healthy:
            warn("--fail-fast cannot stop on a rate that later documents may mend; add --max-run")
        return gate
