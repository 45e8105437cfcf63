"""The `wmk` command. This is the one place that turns errors into exit statuses."""

import errno
import gc
import inspect
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from wmk.cli.arguments import refuse_stray_keys, repeated_flags, without_typed_keys
from wmk.cli.flags.declaring import call_with_groups, flat_parameters
from wmk.cli.help import command_help, general_help
from wmk.cli.output.streams import tell, tell_what_is_logged, warn
from wmk.core.errors import described
from wmk.core.version import __version__

_COMMANDS = (
    "init",
    "export",
    "probe",
    "generate",
    "detect",
    "inspect",
    "trace",
    "diagnose",
    "repetition",
    "train",
    "evaluate",
    "verify",
    "serve",
    "add-client",
)
_PATH_LISTS = ("paths", "unmarked", "marked", "background", "logs")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"wmk {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """It takes the flags that come before a command."""


class _Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(general_help({name: command_function(name) for name in _COMMANDS}))


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        name, options = str(self.name), {str(option.name): option for option in self.params}
        formatter.write(command_help(name, command_function(name), options))


def command_function(name: str) -> Callable[..., None]:
    module = name.replace("-", "_")
    function: Callable[..., None] = getattr(import_module(f"wmk.cli.commands.{module}"), module)
    return function


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    tell_what_is_logged()
    app = typer.Typer(
        cls=_Group, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_root)
    for name in [name for name in _COMMANDS if name in arguments[:1]] or _COMMANDS:
        app.command(name, cls=_Command)(_checked(command_function(name), arguments))
    command = typer.main.get_command(app)
    try:
        # Invoked directly, since typer's own loop exits with 1 on a closed pipe.
        with command.make_context("wmk", list(arguments) or ["--help"]) as context:
            command.invoke(context)
        return 0
    except typer.Exit as ending:
        return ending.exit_code
    except BrokenPipeError:
        raise
    except Exception as error:
        tell(f"wmk: {without_typed_keys(_cause(error), arguments)}")
        return 2


def _checked(command: Callable[..., None], arguments: Sequence[str]) -> Callable[..., None]:
    def after_checks(**given: Any) -> None:
        refuse_stray_keys(arguments, [p for n in _PATH_LISTS for p in given.get(n) or ()])
        single = (f"--{n.replace('_', '-')}" for n, v in given.items() if not isinstance(v, list))
        for flag in repeated_flags(arguments, list(single)):
            warn(f"{flag} was given more than once, and only the last counts")
        call_with_groups(command, given)

    # typer reads the flags from these two.
    parameters = flat_parameters(command)
    after_checks.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    after_checks.__annotations__ = {p.name: p.annotation for p in parameters}
    return after_checks


def _cause(error: Exception) -> str:
    if hasattr(error, "format_message"):
        # A stray argument may be part of a key, so it is not repeated.
        stray = "unexpected extra argument" in error.format_message()
        usage = "unexpected extra argument" if stray else error.format_message().rstrip(".")
        return f"{usage}; see --help"
    if isinstance(error, OSError) and error.strerror:
        if error.errno == errno.EBADF:
            return "stdout is closed, so there is nowhere to write; open it, or give -o a file"
        return f"{error.filename or 'output'}: {error.strerror}; check the path and the disk"
    return described(error)


def _die_of(number: int) -> NoReturn:
    """End as other Unix tools do, so that a calling shell sees the signal."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)


class _Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, raised so that a partial file is removed on the way out."""


def _terminate(number: int, _: object) -> NoReturn:
    raise _Terminated(number)


def _stand_in_for_closed_streams() -> None:
    """Python leaves a closed stream as None, and the next file opened would take its number.

    Writing to the stand-in for stdout fails, so a run that has results to write ends with 2.
    """
    for name, flags, mode in (
        ("stdin", os.O_RDONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))


def _flushed(status: int) -> int:
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        if status != 2:
            tell(f"wmk: {_cause(error)}")
        os._exit(2)  # Python's own flush at exit would fail again, with another status
    return status


def main() -> None:
    # A scan makes many small objects and no cycles, so frequent collections only cost time.
    gc.set_threshold(200_000)
    # NumPy's BLAS would start threads that wmk has no use for, and that rule out forking workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _stand_in_for_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _terminate)
    try:
        status = _flushed(run(sys.argv[1:]))
    except KeyboardInterrupt as interruption:
        _die_of(interruption.args[0] if isinstance(interruption, _Terminated) else signal.SIGINT)
    except BrokenPipeError:
        _die_of(getattr(signal, "SIGPIPE", signal.SIGTERM))
    if status and any(thread.daemon for thread in threading.enumerate()):
        os._exit(status)  # one may be waiting on stdin, which would make Python's shutdown abort
    if "torch" not in sys.modules:  # its extensions would report their objects as leaks
        gc.freeze()  # spares the collection at exit, which takes half a second with numba loaded
    sys.exit(status)
