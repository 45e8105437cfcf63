"""How a scheme declares its settings, and how values from flags and files are checked."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from wmk.core.errors import WmkError


def number(default: float | None, low: float, high: float) -> Any:
    """A setting from `low` to `high`. It is whole if `low` is an int."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def choice(default: str, *others: str, or_like: tuple[str, re.Pattern[str]] | None = None) -> Any:
    """`or_like` is an example and the pattern of further values, which are too many to list."""
    rule = {"choices": (default, *others), "or_like": or_like}
    return dataclasses.field(default=default, metadata=rule)


def optional_choice(*choices: str) -> Any:
    return dataclasses.field(default=None, metadata={"choices": choices})


def settings_of(scheme: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(scheme) if field.metadata}


def check_settings(scheme: Any, given: Mapping[str, object]) -> dict[str, Any]:
    """Convert each value, which may be a flag's string. No message repeats a value."""
    known = settings_of(scheme)
    for name in given:
        if name not in known:
            raise WmkError(
                f"{scheme.name} has no setting {name!r}; its settings are {', '.join(known)}"
            )
    return {name: _checked(name, value, known[name].metadata) for name, value in given.items()}


def _checked(name: str, value: object, rule: Mapping[str, Any]) -> object:
    if "choices" in rule:
        typed = _letters_and_digits(str(value))
        for option in rule["choices"]:
            if option.replace("-", "") == typed:
                return option
        listed = ", ".join(rule["choices"])
        if or_like := rule.get("or_like"):
            example, pattern = or_like
            if pattern.fullmatch(str(value)):
                return value
            listed += f", or one like {example}"
        raise WmkError(f"the setting {name} must be one of {listed}")
    low, high = rule["range"]
    try:
        converted = msgspec.convert(value, type(low), strict=False)
        if low <= converted <= high:
            return converted
    except msgspec.ValidationError:
        pass
    kind = "a whole number" if isinstance(low, int) else "a number"
    raise WmkError(f"the setting {name} must be {kind} from {low} to {high}")


def _letters_and_digits(name: str) -> str:
    """So that "RTX 4090" and "rtx4090" both name rtx-4090."""
    return "".join(filter(str.isalnum, name.lower()))
