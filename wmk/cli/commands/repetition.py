"""`wmk repetition`."""

from collections import Counter
from typing import Annotated, Literal

import typer
from msgspec.structs import replace
from rich.text import Text

from wmk.cli.flags.declaring import (
    OUTPUT,
    first_given,
    flag,
    named_values,
)
from wmk.cli.flags.gate import FailOnRepetition
from wmk.cli.flags.input import InputFlags, Paths
from wmk.cli.flags.output import Output
from wmk.cli.flags.scoring import Repetition
from wmk.cli.flags.watermark import (
    Config,
    Tokenizer,
    WatermarkName,
)
from wmk.cli.output.streams import tell
from wmk.config.files import find_config
from wmk.config.selection import Selection
from wmk.core.errors import WmkError
from wmk.core.files import output, refuse_overwriting, written_files
from wmk.core.hub import DEFAULT_MODEL
from wmk.core.secrets import concealed
from wmk.detector import scan_repetition
from wmk.inputs.reader import Reader
from wmk.reports.escaping import to_json
from wmk.reports.terminal.console import PlainConsole, repetition_text
from wmk.reports.wording import result_wording, summary_wording
from wmk.scoring.repetition.tracker import RepetitionSettings
from wmk.text.tokenizer import load_tokenizer


def repetition(
    paths: Paths,
    *,
    tokenizer: Tokenizer = None,
    config: Config = None,
    watermark: WatermarkName = None,
    inputs: InputFlags,
    repetition: Repetition = None,
    fail_on_repetition: FailOnRepetition = None,
    output_format: Annotated[
        Literal["text", "json", "jsonl"],
        flag(OUTPUT, "Choose the output: text to read, json or jsonl for scripts.", "--format"),
    ] = "text",
    output_path: Output = None,
) -> None:
    """Report loops and recurring passages. Needs no key.

    wmk repetition outputs/ --fail-on-repetition
    """
    settings = RepetitionSettings.parse(named_values("--repetition", repetition))
    file = find_config(config)
    source = (
        tokenizer or Selection(file, names=watermark or ()).entries()[0].tokenizer or DEFAULT_MODEL
    )
    refuse_overwriting(output_path, [*paths, *file.own_files])
    own_files = file.own_files + written_files(output_path)
    reader = Reader(inputs.read_options(own_files))
    documents = reader.read(paths)
    counts = Counter(documents=0, repetition=0, error=0)
    with output(output_path) as out:
        console = PlainConsole(out)
        for document, result in scan_repetition(documents, load_tokenizer(source), settings):
            counts.update(
                documents=1, repetition=int(result.repetition.hit), error=int(bool(result.error))
            )
            if result.error:
                tell(f"wmk: {result_wording.place(result)}: {result.error}")
            if output_format == "json":
                out.write(
                    ('{"results": [\n' if counts["documents"] == 1 else ",\n") + to_json(result)
                )
            elif output_format == "jsonl":
                out.write(to_json(result) + "\n")
            elif result.repetition.hit:
                shown = replace(document, text=concealed(document.text or ""))
                console.print(Text(result_wording.place(result), "bold"), soft_wrap=True)
                console.print(repetition_text(shown, result.repetition), end="\n\n")
        if not counts["documents"]:
            raise WmkError("found no document to scan; check the paths, --include and --exclude")
        if output_format == "json":
            out.write(f'\n], "summary": {to_json(dict(counts))}}}\n')
        elif output_format == "text" and (read := counts["documents"] - counts["error"]):
            total = result_wording.counted(read, "document")
            console.print(f"Repetition in {counts['repetition']:,} of {total}.")
    for line in summary_wording.passed_over_lines(reader.passed_over):
        tell(line)
    fails = first_given(fail_on_repetition, file.detect.fail_on_repetition, default=False)
    raise typer.Exit(2 if counts["error"] else int(fails and counts["repetition"] > 0))
