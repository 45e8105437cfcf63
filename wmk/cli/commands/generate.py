"""`wmk generate`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from wmk.cli import options as o
from wmk.cli.output.progress import progress
from wmk.cli.output.streams import refuse_overwriting, tell
from wmk.core.devices import Device, resolve_device
from wmk.core.errors import WmkError, require_extra
from wmk.core.hub import DEFAULT_MODEL
from wmk.generation.requests import Options, Request, read_requests
from wmk.scoring.repetition.tracker import RepetitionSettings

_SAMPLING = "Sampling"
_DEFAULT = Options()

Format = Literal["text", "jsonl", "openai"]


def generate(
    prompt: Annotated[
        str | None, typer.Argument(help="Give the model this prompt.", metavar="PROMPT")
    ] = None,
    key: o.Key = None,
    key_file: o.KeyFile = None,
    scheme: o.Scheme = None,
    param: o.Params = None,
    tokenizer: o.Tokenizer = None,
    config: o.Config = None,
    watermark: o.WatermarkName = None,
    no_watermark: Annotated[
        bool, o.flag(o.MARK, "Generate text with no watermark, for comparison.", "--no-watermark")
    ] = False,
    model: Annotated[
        str, o.flag(o.INPUT, "Generate with this causal model: a hub name or a folder.")
    ] = DEFAULT_MODEL,
    requests: Annotated[
        Path | None,
        o.flag(
            o.INPUT,
            "Read many prompts from this file, with one JSON request a line.",
            metavar="FILE.jsonl",
        ),
    ] = None,
    raw: Annotated[
        bool,
        o.flag(o.INPUT, "Give the model the prompt as it is, without its chat template.", "--raw"),
    ] = False,
    max_new_tokens: Annotated[
        int, o.flag(_SAMPLING, "Stop after this many tokens.")
    ] = _DEFAULT.max_new_tokens,
    min_new_tokens: Annotated[
        int, o.flag(_SAMPLING, "Do not let the text end before this many tokens.")
    ] = 0,
    temperature: Annotated[
        float, o.flag(_SAMPLING, "Raise this for more varied text, which holds a stronger mark.")
    ] = _DEFAULT.temperature,
    top_k: Annotated[
        int, o.flag(_SAMPLING, "Sample from this many of the likeliest tokens; 0 keeps all.")
    ] = _DEFAULT.top_k,
    top_p: Annotated[
        float, o.flag(_SAMPLING, "Sample from the likeliest tokens that add up to this chance.")
    ] = _DEFAULT.top_p,
    epsilon: Annotated[float, o.flag(_SAMPLING, "Drop tokens less likely than this.")] = 0.0,
    eta: Annotated[
        float,
        o.flag(_SAMPLING, "Drop unlikely tokens as --epsilon does, but fewer where many fit."),
    ] = 0.0,
    truncation: Annotated[
        Literal["chained", "unioned"],
        o.flag(_SAMPLING, "Apply the cuts above in turn (chained), or all at once (unioned)."),
    ] = "chained",
    seed: Annotated[
        int | None, o.flag(_SAMPLING, "Give a number to get the same text on every run.")
    ] = None,
    stop_on_repetition: Annotated[
        bool, o.flag(_SAMPLING, "End a text as soon as it starts to loop.", "--stop-on-repetition")
    ] = False,
    repetition: Annotated[
        list[str] | None,
        o.flag(
            _SAMPLING, "Change what counts as a loop, as in min_repeats=5.", metavar="NAME=VALUE"
        ),
    ] = None,
    batch_size: Annotated[int, o.flag(_SAMPLING, "Generate this many requests at once.")] = 32,
    device: Annotated[
        Device, o.flag(_SAMPLING, "Choose the hardware that runs the model.")
    ] = "auto",
    logprobs: Annotated[
        int | None,
        o.flag(
            o.OUTPUT, "Save each token's logprob, with the K likeliest; -1 saves all.", metavar="K"
        ),
    ] = None,
    prompt_logprobs: Annotated[
        int | None,
        o.flag(o.OUTPUT, "Save the logprobs of the prompt's tokens in the same way.", metavar="K"),
    ] = None,
    output_format: Annotated[
        Format | None,
        o.flag(
            o.OUTPUT, "Choose the output. The default is text, or jsonl for --requests.", "--format"
        ),
    ] = None,
    output_path: Annotated[
        Path | None,
        o.flag(o.OUTPUT, "Write to this file, each row as soon as it is done.", "-o", "--output"),
    ] = None,
) -> None:
    """Generate text that carries a watermark."""
    if (prompt is None) == (requests is None):
        raise WmkError('give either a prompt, as in wmk generate "Write a story.", or --requests')
    if batch_size < 1:
        raise WmkError("--batch-size must be 1 or more")
    defaults = Options(
        max_new_tokens=max_new_tokens,
        min_new_tokens=min_new_tokens,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        epsilon=epsilon,
        eta=eta,
        truncation=truncation,
        seed=seed,
        logprobs=logprobs,
        prompt_logprobs=prompt_logprobs,
        raw=raw,
        stop_on_repetition=stop_on_repetition,
    )
    selection = o.select(key, key_file, scheme, param, tokenizer, config, watermark)
    if requests:
        asked = read_requests(requests, defaults, selection, marked=not no_watermark)
    else:
        asked = [
            Request(prompt or "", defaults, None if no_watermark else selection.one_watermark())
        ]
    if not no_watermark and (warning := selection.one_watermark_warning()):
        tell(f"wmk: warning: {warning}")
    with_logprobs = any(
        (r.options.logprobs, r.options.prompt_logprobs) != (None, None) for r in asked
    )
    if with_logprobs and output_format == "text":
        raise WmkError("logprobs need --format jsonl or openai")
    chosen_format = output_format or ("jsonl" if requests or with_logprobs else "text")
    tracker_settings = o.named_values("--repetition", repetition)
    RepetitionSettings.parse(tracker_settings)
    refuse_overwriting(output_path, [*filter(None, [requests]), *selection.own_files])
    require_extra("torch", "wmk generate")
    chosen_device = resolve_device(device)

    from wmk.cli.output.completions import CompletionWriter, StrengthCheck, detect_command
    from wmk.generation.decode import Decoder
    from wmk.generation.model import load_model

    loaded = load_model(model, chosen_device)
    strength = StrengthCheck(loaded, asked)
    with (
        progress("requests", len(asked)) if requests else nullcontext() as bar,
        output_path.open("w", encoding="utf-8") if output_path else nullcontext(sys.stdout) as out,
    ):
        writer = CompletionWriter(out, loaded, chosen_format, live=not requests and out.isatty())
        for completion in Decoder(loaded, tracker_settings, writer.on_token).run(asked, batch_size):
            writer.write(completion)
            strength.add(completion)
            if bar:
                bar.advance(1)
    strength.tell(detect_command(selection, asked, model, output_path))
