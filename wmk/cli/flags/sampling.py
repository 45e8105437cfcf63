"""How `wmk generate` draws its tokens."""

from dataclasses import dataclass
from typing import Annotated, Literal

from wmk.cli.flags.declaring import flag
from wmk.generation.requests import Options

SAMPLING = "Sampling"
_DEFAULT = Options()


@dataclass(frozen=True, kw_only=True)
class SamplingFlags:
    """Each is the field of that name in a request's `Options`."""

    max_new_tokens: Annotated[int, flag(SAMPLING, "Stop after this many tokens.")] = (
        _DEFAULT.max_new_tokens
    )
    min_new_tokens: Annotated[
        int, flag(SAMPLING, "Do not let the text end before this many tokens.")
    ] = 0
    temperature: Annotated[
        float, flag(SAMPLING, "Raise this for more varied text, which holds a stronger mark.")
    ] = _DEFAULT.temperature
    top_k: Annotated[
        int, flag(SAMPLING, "Sample from this many of the likeliest tokens; 0 keeps all.")
    ] = _DEFAULT.top_k
    top_p: Annotated[
        float, flag(SAMPLING, "Sample from the likeliest tokens that add up to this chance.")
    ] = _DEFAULT.top_p
    epsilon: Annotated[float, flag(SAMPLING, "Drop tokens less likely than this.")] = 0.0
    eta: Annotated[
        float,
        flag(SAMPLING, "Drop unlikely tokens as --epsilon does, but fewer where many fit."),
    ] = 0.0
    truncation: Annotated[
        Literal["chained", "unioned"],
        flag(SAMPLING, "Apply the cuts above in turn (chained), or all at once (unioned)."),
    ] = "chained"
    seed: Annotated[
        int | None, flag(SAMPLING, "Give a number to get the same text on every run.")
    ] = None
    stop_on_repetition: Annotated[
        bool, flag(SAMPLING, "End a text as soon as it starts to loop.", "--stop-on-repetition")
    ] = False
