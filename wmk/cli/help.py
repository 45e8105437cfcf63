"""A command's help, as plain text that fits 80 columns."""

import inspect
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from wmk.cli.flags.declaring import flat_parameters

_WIDTH = 79
_METAVARS = {int: "N", float: "NUMBER", Path: "FILE", str: "TEXT"}
_EXAMPLES = (
    "wmk init",
    'wmk generate "Write a story about a lighthouse." > story.txt',
    "wmk detect story.txt",
)


def general_help(commands: Mapping[str, Callable[..., None]]) -> str:
    lines = ["Usage: wmk COMMAND [OPTIONS]", ""]
    lines += ["Find watermarks in language-model text, and embed them.", ""]
    lines += ["Examples:", *(f"  {example}" for example in _EXAMPLES), "", "Commands:"]
    for name, command in commands.items():
        lines += _wrapped(_purpose_and_examples(command)[0], f"  {name:<12}")
    lines += ["", "wmk COMMAND --help explains a command, and wmk --version shows the version."]
    return "\n".join(lines)


def command_help(name: str, command: Callable[..., None], options: Mapping[str, Any]) -> str:
    """`options` are typer's, by the name of their parameter."""
    usage = ["Usage: wmk", name, "[OPTIONS]"]
    sections: defaultdict[str, list[str]] = defaultdict(list)
    for parameter in flat_parameters(command):
        option, kind = options[parameter.name], get_args(parameter.annotation)[0]
        if option.param_type_name == "argument":
            heading, title = "Arguments", option.metavar
            is_bare = option.required or title.startswith("[")
            usage.append(title if is_bare else f"[{title}]")
        else:
            heading, title = option.rich_help_panel or "Options", _title(option, kind)
        explained = option.help + _default(parameter.default)
        sections[heading] += [f"  {title}", *_wrapped(explained, " " * 6)]
    purpose, examples = _purpose_and_examples(command)
    lines = [" ".join(usage), "", *_wrapped(purpose, ""), ""]
    lines += ["Examples:" if examples[1:] else "Example:", *(f"  {line}" for line in examples)]
    for heading, entries in sections.items():
        lines += ["", f"{heading}:", *entries]
    return "\n".join(lines)


def _purpose_and_examples(command: Callable[..., None]) -> tuple[str, list[str]]:
    """The two paragraphs of its docstring."""
    purpose, examples = (inspect.getdoc(command) or "").split("\n\n")
    return purpose, examples.splitlines()


def _title(option: Any, kind: Any) -> str:
    names = ", ".join([*option.opts, *option.secondary_opts])
    if option.is_flag:
        return names
    return f"{names} {option.metavar or '|'.join(_values(kind))}"


def _values(kind: Any) -> Iterator[str]:
    """What stands for a value of this type: its choices, or else a placeholder."""
    if get_origin(kind) is Literal:
        yield from get_args(kind)
    elif kind in _METAVARS:
        yield _METAVARS[kind]
    else:
        for member in get_args(kind):
            yield from _values(member)


def _default(value: object) -> str:
    if value is None or value is False or value is inspect.Parameter.empty:
        return ""
    return f" The default is {value}."


def _wrapped(text: str, lead: str) -> list[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )
