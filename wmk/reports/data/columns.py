"""The fields that `--columns` picks from a record, such as `verdict` or `score.value`."""

from collections.abc import Sequence
from typing import Any

from wmk.core.errors import WmkError
from wmk.detector import Result, Score
from wmk.scoring.repetition.tracker import Repetition

_NAMES = (
    *Result.__struct_fields__,
    *(f"score.{name}" for name in Score.__struct_fields__),
    *(f"repetition.{name}" for name in Repetition.__struct_fields__),
)


def parse_columns(given: Sequence[str]) -> tuple[str, ...]:
    names = [name.strip().lower() for listed in given for name in listed.split(",")]
    for name in names:
        if name not in _NAMES:
            raise WmkError(
                f"--columns has no field {name!r}; choose from "
                f"{', '.join(Result.__struct_fields__)}, or a part such as score.value"
            )
    return tuple(dict.fromkeys(names))


def column_value(result: Result, name: str) -> Any:
    outer, _, inner = name.partition(".")
    value = getattr(result, outer)
    return getattr(value, inner) if inner and value is not None else value
