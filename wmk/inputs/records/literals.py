"""Values as Python, NumPy or a JSON writer print them into a cell or a line."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from wmk.inputs.records.extracted import decoded

LIST_STARTS = ("[", "(", "array(")
_LONGEST_REPR = 1 << 20  # Python's parser takes many times its input in memory
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# NumPy leaves out the commas, or names each item's type.
_ITEMS = rf"(?:{_STRING}|np\.str_\((?:{_STRING})\)|None|null|[\s,])*+"
_WHOLE_LIST = re.compile(rf"(?:array\()?+[\[(]++({_ITEMS})[\])]++(?:,\s*+dtype=\S++)?\s*+")
_BETWEEN_STRINGS = r"(?:[\s\d,.()\[\]e-]|None|null)*+"
_RUN_OF_STRINGS = re.compile(
    rf"[\[(](?:\s|None,|null,)*+(?:(?:{_STRING}){_BETWEEN_STRINGS}){{5,}}+"
)


def python_literal(text: str) -> Any:
    """With JSON's types alone; None if it is no literal."""
    if len(text) > _LONGEST_REPR:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            return json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def printed_list(text: str) -> list[Any]:
    """The strings of a text that is one list of them, and nothing more."""
    whole = _WHOLE_LIST.fullmatch(text)
    return _strings_in(whole[1]) if whole else []


def lists_among(text: str) -> Iterator[list[Any]]:
    """The strings of each list, though it is nested, cut short, or has a number by each string."""
    return map(_strings_in, _RUN_OF_STRINGS.findall(text))


def _strings_in(items: str) -> list[Any]:
    quoted = re.findall(_STRING, items)
    as_json = decoded(f"[{','.join(quoted)}]")
    return as_json if isinstance(as_json, list) else list(map(python_literal, quoted))
