"""`wmk generate`."""

import sys
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer

from wmk.cli.flags.declaring import INPUT, MARK, OUTPUT, flag, named_values
from wmk.cli.flags.watermark import Tenant, WatermarkFlags
from wmk.cli.output.progress import progress
from wmk.cli.output.streams import warn
from wmk.core.devices import Device, checked_device
from wmk.core.errors import WmkError, require_extra
from wmk.core.files import refuse_overwriting
from wmk.core.hub import DEFAULT_MODEL
from wmk.generation.requests import Options, Request, read_requests
from wmk.scoring.repetition.tracker import RepetitionSettings

_SAMPLING = "Sampling"
_DEFAULT = Options()
Format = Literal["text", "jsonl", "openai"]


@dataclass(frozen=True, kw_only=True)
class SamplingFlags:
    """Each is the field of that name in a request's `Options`."""

    max_new_tokens: Annotated[int, flag(_SAMPLING, "Stop after this many tokens.")] = (
        _DEFAULT.max_new_tokens
    )
    min_new_tokens: Annotated[
        int, flag(_SAMPLING, "Do not let the text end before this many tokens.")
    ] = 0
    temperature: Annotated[
        float, flag(_SAMPLING, "Raise this for more varied text, which holds a stronger mark.")
    ] = _DEFAULT.temperature
    top_k: Annotated[
        int, flag(_SAMPLING, "Sample from this many of the likeliest tokens; 0 keeps all.")
    ] = _DEFAULT.top_k
    top_p: Annotated[
        float, flag(_SAMPLING, "Sample from the likeliest tokens that add up to this chance.")
    ] = _DEFAULT.top_p
    epsilon: Annotated[float, flag(_SAMPLING, "Drop tokens less likely than this.")] = 0.0
    eta: Annotated[
        float,
        flag(_SAMPLING, "Drop unlikely tokens as --epsilon does, but fewer where many fit."),
    ] = 0.0
    truncation: Annotated[
        Literal["chained", "unioned"],
        flag(_SAMPLING, "Apply the cuts above in turn (chained), or all at once (unioned)."),
    ] = "chained"
    seed: Annotated[
        int | None, flag(_SAMPLING, "Give a number to get the same text on every run.")
    ] = None
    stop_on_repetition: Annotated[
        bool, flag(_SAMPLING, "End a text as soon as it starts to loop.", "--stop-on-repetition")
    ] = False


def generate(
    prompt: Annotated[
        str | None, typer.Argument(help="Give the model this prompt.", metavar="PROMPT")
    ] = None,
    *,
    marks: WatermarkFlags,
    tenant: Tenant = None,
    no_watermark: Annotated[
        bool, flag(MARK, "Generate text with no watermark, for comparison.", "--no-watermark")
    ] = False,
    model: Annotated[
        str, flag(INPUT, "Generate with this causal model: a hub name or a folder.")
    ] = DEFAULT_MODEL,
    requests: Annotated[
        Path | None,
        flag(
            INPUT,
            "Read many prompts from this file, with one JSON request a line.",
            metavar="FILE.jsonl",
        ),
    ] = None,
    raw: Annotated[
        bool,
        flag(INPUT, "Give the model the prompt as it is, without its chat template.", "--raw"),
    ] = False,
    sampling: SamplingFlags,
    samples: Annotated[
        int, flag(_SAMPLING, "Generate this many replies to each prompt.", metavar="N")
    ] = 1,
    repetition: Annotated[
        list[str] | None,
        flag(_SAMPLING, "Change what counts as a loop, as in min_repeats=5.", metavar="NAME=VALUE"),
    ] = None,
    batch_size: Annotated[int, flag(_SAMPLING, "Generate this many requests at once.")] = 32,
    device: Annotated[
        Device, flag(_SAMPLING, "Choose the hardware. auto takes a CUDA GPU if there is one.")
    ] = "auto",
    logprobs: Annotated[
        int | None,
        flag(OUTPUT, "Save each token's logprob, with the K likeliest; -1 saves all.", metavar="K"),
    ] = None,
    prompt_logprobs: Annotated[
        int | None,
        flag(OUTPUT, "Save the logprobs of the prompt's tokens in the same way.", metavar="K"),
    ] = None,
    output_format: Annotated[
        Format | None,
        flag(
            OUTPUT, "Choose the output. The default is text, or jsonl for many replies.", "--format"
        ),
    ] = None,
    output_path: Annotated[
        Path | None,
        flag(OUTPUT, "Write to this file, each row as soon as it is done.", "-o", "--output"),
    ] = None,
) -> None:
    """Generate text that carries a watermark.

    wmk generate "Write a story about a lighthouse." > story.txt
    wmk generate --requests prompts.jsonl --samples 4 -o marked.jsonl
    """
    if (prompt is None) == (requests is None):
        raise WmkError('give either a prompt, as in wmk generate "Write a story.", or --requests')
    if no_watermark and tenant is not None:
        raise WmkError("give --tenant or --no-watermark, not both")
    if min(batch_size, samples) < 1:
        raise WmkError(f"{'--samples' if samples < 1 else '--batch-size'} must be 1 or more")
    defaults = Options(
        **asdict(sampling), logprobs=logprobs, prompt_logprobs=prompt_logprobs, raw=raw
    )
    selection = marks.selection(tenant)
    if requests:
        asked = read_requests(requests, defaults, selection, marked=not no_watermark)
    else:
        asked = [
            Request(prompt or "", defaults, None if no_watermark else selection.one_watermark())
        ]
    asked = [request for request in asked for _ in range(samples)]
    many = bool(requests) or samples > 1
    if not no_watermark and (warning := selection.one_watermark_warning()):
        warn(warning)
    with_logprobs = any(
        (r.options.logprobs, r.options.prompt_logprobs) != (None, None) for r in asked
    )
    if with_logprobs and output_format == "text":
        raise WmkError("logprobs need --format jsonl or openai")
    chosen_format = output_format or ("jsonl" if many or with_logprobs else "text")
    tracker_settings = named_values("--repetition", repetition)
    RepetitionSettings.parse(tracker_settings)
    refuse_overwriting(output_path, [*filter(None, [requests]), *selection.own_files])
    require_extra("torch", "wmk generate")
    checked_device(device)

    from wmk.cli.output.completions import CompletionWriter, StrengthCheck, detect_command
    from wmk.generation.decode import Decoder
    from wmk.generation.model import load_model

    loaded = load_model(model, device)
    strength = StrengthCheck(loaded, asked)
    with (
        progress("requests", len(asked)) if many else nullcontext() as bar,
        output_path.open("w", encoding="utf-8") if output_path else nullcontext(sys.stdout) as out,
    ):
        writer = CompletionWriter(out, loaded, chosen_format, live=not many and out.isatty())
        for completion in Decoder(loaded, tracker_settings, writer.on_token).run(asked, batch_size):
            writer.write(completion)
            strength.add(completion)
            if bar:
                bar.advance(1)
    strength.tell(detect_command(selection, asked, model, output_path))
