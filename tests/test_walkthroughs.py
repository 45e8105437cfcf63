"""The walk-throughs' commands run, and print what the manual shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
_STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
_NEXT = "-- next step --"


def printed_by(commands):
    """They share one shell, so that one can show another's status."""
    script = "".join(f"{c}\nlast=$?; echo '{_NEXT}'; (exit $last)\n" for c in commands)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        ["sh", "-c", f"exec 2>&1\n{script}"],
        env=os.environ | {"PATH": path, "COLUMNS": "100"},
        stdout=subprocess.PIPE,
        text=True,
    )
    return ran.stdout.split(f"{_NEXT}\n")[:-1]


def words(output):
    return re.sub(r"wmk \S+ at \S+", "", output).split()


@pytest.mark.parametrize("name", ["gate", "statement", "compare"])
def test_a_walkthrough_shows_real_output(name):
    shutil.copytree(ROOT / "examples/data", ".", dirs_exist_ok=True)
    commands, shown = zip(
        *_STEP.findall((ROOT / f"docs/walkthroughs/{name}.md").read_text()), strict=True
    )
    assert list(map(words, printed_by(commands))) == list(map(words, shown))
