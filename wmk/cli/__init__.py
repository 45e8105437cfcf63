"""The `wmk` command. This is the one place that turns errors into exit statuses."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from wmk.cli.streams import tell
from wmk.core.errors import WmkError
from wmk.core.version import __version__

_COMMANDS = ("init", "generate", "detect", "repetition", "train", "evaluate", "verify")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"wmk {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find watermarks in language-model text, and embed them."""


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    app = typer.Typer(
        add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_root)
    for name in [name for name in _COMMANDS if name in arguments[:1]] or _COMMANDS:
        app.command()(getattr(import_module(f"wmk.cli.{name}"), name))
    command = typer.main.get_command(app)
    try:
        # Invoked directly, since typer's own loop exits with 1 on a closed pipe.
        with command.make_context("wmk", list(arguments) or ["--help"]) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as ending:
        return ending.exit_code
    except BrokenPipeError:
        raise
    except Exception as error:
        tell(f"wmk: {_cause(error)}")
        return 2
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, WmkError):
        return str(error)
    if hasattr(error, "format_message"):
        # A stray argument may be part of a key, so it is not repeated.
        stray = "unexpected extra argument" in error.format_message()
        usage = "unexpected extra argument" if stray else error.format_message().rstrip(".")
        return f"{usage}; see --help"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'output'}: {error.strerror}; check the path and the disk"
    # Status 1 would read as a failed gate, and a library's message could hold a key.
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    where = " < ".join(f"{os.path.basename(f.filename)}:{f.lineno}" for f in reversed(frames))
    return f"internal error, {type(error).__name__} at {where}; please report it"


def _die_of(number: int) -> NoReturn:
    """End as other Unix tools do, so that a calling shell sees the signal."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)


def main() -> None:
    # A scan makes many small objects and no cycles, so frequent collections only cost time.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        _die_of(signal.SIGINT)
    except BrokenPipeError:
        _die_of(getattr(signal, "SIGPIPE", signal.SIGTERM))
    if "torch" not in sys.modules:  # its extensions would report their objects as leaks
        gc.freeze()  # spares the collection at exit, which takes half a second with numba loaded
    sys.exit(status)
