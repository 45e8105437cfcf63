"""How a flag is declared, and how a dataclass of flags becomes a command's parameters."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import typer

from wmk.core.errors import WmkError

T = TypeVar("T")

# The headings in a command's help.
MARK, INPUT, SCORING, GATE, OUTPUT = "Which watermark", "Input", "Scoring", "Gate", "Output"


def flag(heading: str, help_text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, rich_help_panel=heading)


def settings_flag(heading: str, help_text: str) -> Any:
    return flag(heading, f"{help_text} Repeat it for more.", metavar="NAME=VALUE")


def named_values(flag_name: str, given: Sequence[str] | None) -> dict[str, str]:
    """What was given to a `settings_flag`."""
    pairs = [item.partition("=") for item in given or ()]
    if not all(equals for _, equals, _ in pairs):
        raise WmkError(f"{flag_name} takes NAME=VALUE, with an equals sign")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


def first_given(*choices: T | None, default: T) -> T:
    return next((choice for choice in choices if choice is not None), default)


def flat_parameters(command: Callable[..., None]) -> list[inspect.Parameter]:
    """The command's parameters, with each group's fields in the group's place."""
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            flat += flat_parameters(parameter.annotation)  # type: ignore[arg-type]
        else:
            flat.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
    return flat


def call_with_groups(command: Callable[..., None], given: dict[str, Any]) -> None:
    """`given` has a value for each of `flat_parameters`."""
    arguments = {}
    for name, parameter in inspect.signature(command).parameters.items():
        group = parameter.annotation
        if isinstance(group, type) and is_dataclass(group):
            arguments[name] = group(**{field.name: given[field.name] for field in fields(group)})
        else:
            arguments[name] = given[name]
    command(**arguments)
