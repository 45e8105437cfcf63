"""The flags that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from wmk.cli.output.streams import tell
from wmk.config.files import find_config
from wmk.config.selection import Selection
from wmk.core.devices import Device as DeviceName
from wmk.core.errors import WmkError
from wmk.inputs.options import INPUT_FORMATS
from wmk.schemes.registry import DEFAULT_SCHEME, SCHEMES

T = TypeVar("T")


def flag(panel: str, help_text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, rich_help_panel=panel)


MARK, INPUT, SCORING, OUTPUT = "Which watermark", "Input", "Scoring", "Output"


def settings_flag(panel: str, help_text: str) -> Any:
    return flag(panel, f"{help_text} Repeat it for more.", metavar="NAME=VALUE")


Key = Annotated[
    str | None,
    flag(
        MARK,
        "Use this secret key: decimal or 0x hex, with commas and no spaces between a list's keys. "
        "WMK_KEY or --key-file keeps it out of your shell's history.",
    ),
]
KeyFile = Annotated[Path | None, flag(MARK, "Read the secret key from this file.")]
Scheme = Annotated[
    str | None,
    flag(
        MARK,
        f"Name the scheme that marks the text: {', '.join(SCHEMES)}. The default, "
        f"{DEFAULT_SCHEME}, is wmk's own and no engine's.",
    ),
]
Params = Annotated[
    list[str] | None,
    settings_flag(MARK, "Change one of the scheme's settings, as in context_width=3."),
]
Tokenizer = Annotated[
    str | None,
    flag(
        MARK,
        "Name the tokenizer of the model that wrote the text: a hub name (NAME@REVISION pins it), "
        "a folder or a tokenizer.json. The default is SmolLM2's.",
    ),
]
Config = Annotated[
    Path | None,
    flag(
        MARK,
        "Read watermarks from this wmk.toml, or from an engine's JSON file. The default is the "
        "nearest wmk.toml.",
    ),
]
WatermarkName = Annotated[
    list[str] | None,
    flag(MARK, "Use only the config's entry with this name.", metavar="NAME"),
]
WatermarkNames = Annotated[
    list[str] | None,
    flag(MARK, "Use only the config's entry with this name. Repeat it for more.", metavar="NAME"),
]

Paths = Annotated[
    list[str], typer.Argument(help="Read these files or folders; - reads stdin.", metavar="PATH...")
]
Field = Annotated[
    str | None,
    flag(
        INPUT,
        "Read each record's text from this column, dotted path or JMESPath expression, such as "
        "reply.body.",
        metavar="EXPR",
    ),
]
Where = Annotated[
    str | None,
    flag(
        INPUT,
        "Read only the records for which this JMESPath expression is true, such as "
        "\"status == 'success'\". The others are counted.",
        metavar="EXPR",
    ),
]
InputFormat = Annotated[
    str | None,
    flag(INPUT, f"Read files as this format, and do not guess: {', '.join(INPUT_FORMATS)}."),
]
Encoding = Annotated[str, flag(INPUT, "Decode text files with this encoding, such as utf-16.")]
Include = Annotated[
    list[str] | None,
    flag(INPUT, "In folders, read only the files that match this pattern.", metavar="GLOB"),
]
Exclude = Annotated[
    list[str] | None,
    flag(INPUT, "In folders, leave out the files that match this pattern.", metavar="GLOB"),
]

Alpha = Annotated[
    float | None,
    flag(SCORING, "Accept this share of false alarms among unmarked texts. The default is 0.001."),
]
MinTokens = Annotated[
    int | None,
    flag(SCORING, "Call a miss inconclusive below this many scored tokens. The default is 25."),
]
Score = Annotated[
    Literal["mean", "weighted-mean", "bayesian"] | None,
    flag(SCORING, "Choose how the synthid schemes are scored. The default is weighted-mean."),
]
BayesianParams = Annotated[
    Path | None,
    flag(SCORING, "Score with the parameters from wmk train, or a transformers detector's folder."),
]
Locate = Annotated[
    bool,
    flag(SCORING, "Search long texts for marked passages, and say where they are.", "--locate"),
]
NoClean = Annotated[
    bool,
    flag(SCORING, "Score text only as given, without undoing any reformatting.", "--no-clean"),
]
NoLogprobs = Annotated[
    bool, flag(SCORING, "Do not weight tokens by the logprobs in a record.", "--no-logprobs")
]
Background = Annotated[
    list[str] | None,
    flag(
        SCORING,
        "Do not score the common phrases of this unmarked text, such as a template or last year's "
        "essays. Repeat it for more.",
        metavar="PATH",
    ),
]
ScoringModel = Annotated[
    str | None,
    flag(SCORING, "Score with any causal language model. It needs less text and far more time."),
]
Prompt = Annotated[
    str | None, flag(SCORING, "With --model, use this prompt for the texts that have none.")
]
ScoringTemperature = Annotated[
    float, flag(SCORING, "With --model, give the temperature at which the text was generated.")
]
Raw = Annotated[
    bool, flag(SCORING, "With --model, leave its chat template off the prompts.", "--raw")
]
Repetition = Annotated[
    list[str] | None,
    settings_flag(SCORING, "Change what counts as repetition, as in min_repeats=5."),
]
Device = Annotated[DeviceName, flag(SCORING, "Choose the hardware to compute on.")]
Output = Annotated[
    Path | None,
    flag(OUTPUT, "Write to this file, which appears whole or not at all.", "-o", "--output"),
]
Sign = Annotated[
    Path | None,
    flag(
        OUTPUT, "Sign the report with this Ed25519 private key, for wmk verify.", metavar="KEY.pem"
    ),
]
Operator = Annotated[
    str | None,
    flag(OUTPUT, "Record who ran the check, in a statement or a signed report.", metavar="TEXT"),
]


def named_values(flag_name: str, given: Sequence[str] | None) -> dict[str, str]:
    pairs = [item.partition("=") for item in given or ()]
    if not all(equals for _, equals, _ in pairs):
        raise WmkError(f"{flag_name} takes NAME=VALUE, with an equals sign")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


def first_given(*choices: T | None, default: T) -> T:
    return next((choice for choice in choices if choice is not None), default)


def select(
    key: str | None,
    key_file: Path | None,
    scheme: str | None,
    params: Sequence[str] | None,
    tokenizer: str | None,
    config: Path | None,
    names: Sequence[str] | None,
) -> Selection:
    settings, file = named_values("--param", params), find_config(config)
    if file.warning:
        tell(f"wmk: warning: {file.warning}")
    return Selection(file, key, key_file, scheme, settings, tokenizer, names or ())
