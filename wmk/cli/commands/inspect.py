"""`wmk inspect`."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import typer

from wmk.cli.flags.declaring import MARK, OUTPUT, first_given, flag
from wmk.cli.flags.gate import FailOnLabel
from wmk.cli.flags.input import InputFlags, Ocr, Paths
from wmk.cli.flags.output import Columns, Operator, Output, ReportFlags
from wmk.cli.flags.scoring import Alpha, ExecutionFlags, Jobs, Trust
from wmk.cli.output.streams import warn
from wmk.core.files import refuse_overwriting, written_files
from wmk.detector import DEFAULT_ALPHA, Examiner, Gate, Settings, keyless_setup
from wmk.labels.c2pa_verifier import read_trust
from wmk.remote.addresses import parse_addresses
from wmk.remote.apis import APIS
from wmk.remote.client import is_on_this_machine
from wmk.remote.detector import DEFAULT_TIMEOUT, RemoteDetector

_OTHERS = "Other people's detectors"


@dataclass(frozen=True, kw_only=True)
class AskFlags:
    ask: Annotated[
        list[str] | None,
        flag(
            _OTHERS,
            "Send each text to the detector at this URL. Its API is one of these, with a token "
            "from the variable beside it: "
            + ", ".join(f"{name} ({api.token_variable})" for name, api in APIS.items())
            + ". Repeat it for more.",
            metavar="API=URL",
        ),
    ] = None
    ask_timeout: Annotated[
        float, flag(_OTHERS, "Wait this long for each answer.", metavar="SECONDS")
    ] = DEFAULT_TIMEOUT

    def remotes(self) -> list[RemoteDetector]:
        addresses = parse_addresses(self.ask or ())
        for address in addresses:
            if address.url.startswith("http:") and not is_on_this_machine(address.url):
                warn(f"{address.url} is not https, so texts and tokens travel unencrypted")
        return [RemoteDetector(address, self.ask_timeout) for address in addresses]


def inspect(
    paths: Paths,
    asking: AskFlags,
    inputs: InputFlags,
    tokenizer: Annotated[
        list[str] | None,
        flag(
            MARK,
            "Also try the keys that engines publish, with the tokenizer of a model that may have "
            "written the text: a hub name, a folder or a tokenizer.json. Repeat it for more.",
            metavar="NAME",
        ),
    ] = None,
    ocr: Ocr = False,
    alpha: Alpha = None,
    trust: Trust = None,
    jobs: Jobs = None,
    fail_on_label: FailOnLabel = None,
    output_format: Annotated[
        Literal["text", "json", "jsonl", "csv", "statement"] | None,
        flag(
            OUTPUT,
            "Choose the output: text (the default) to read, statement to hand over, jsonl, json or "
            "csv for scripts.",
            "--format",
            metavar="FORMAT",
        ),
    ] = None,
    output_path: Output = None,
    columns: Columns = None,
    operator: Operator = None,
) -> None:
    """Look for labels and other marks that need no key.

    wmk inspect essay.docx
    wmk inspect essay.docx --tokenizer openai-community/gpt2
    wmk inspect essay.docx --ask wmk=https://detector.example.org
    """
    reports = ReportFlags(
        output_format=output_format, output_path=output_path, columns=columns, operator=operator
    )
    reports.refuse_conflicts(pool=False, fail_fast=False)
    refuse_overwriting(output_path, [*paths, *map(str, trust or ())])
    settings = Settings(
        alpha=first_given(alpha, default=DEFAULT_ALPHA),
        with_spans=output_format == "statement",
        trust=read_trust(trust or ()),
    )
    examiner = Examiner(keyless_setup(tokenizer or (), asking.remotes(), settings))
    own_files = [*(trust or ()), *written_files(output_path)]
    gate = Gate.of(settings, fail_on_label=bool(fail_on_label))
    read_options = replace(inputs.read_options(own_files), ocr=ocr, labels_suffice=True)
    execution = ExecutionFlags(jobs=jobs).execution()
    run = reports.scan(examiner, paths, gate, read_options, execution)
    raise typer.Exit(run.summary.exit_status)
