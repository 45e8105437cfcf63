import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import KEY, MARKED

ACTION = yaml.safe_load((Path(__file__).parent.parent / "action.yml").read_text())


@pytest.mark.parametrize(
    ("expect", "status", "programs", "line_end"),
    [("watermarked", 0, "Scripts", "\r\n"), ("unwatermarked", 1, "bin", "\n")],
    ids=["Windows' layout", "Linux's"],
)
def test_the_scan_step_passes_its_inputs_as_text(tmp_path, expect, status, programs, line_end):
    name = "-a $(touch ran) *.txt"
    Path(name).write_text(MARKED[0]["text"])
    Path("wmk").mkdir()
    Path("wmk", programs).symlink_to(Path(sys.executable).parent)
    inputs = {"KEY": KEY, "PATHS": name + line_end, "EXPECT": expect, "ARGS": "--min-rate 0.9"}
    ran = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", ACTION["runs"]["steps"][-1]["run"]],
        env=os.environ | inputs | {"FORMAT": "text", "OUTPUT": "", "RUNNER_TEMP": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, Path("ran").exists()) == (status, False)
    assert f"Watermark detected: {name}" in ran.stdout


def test_the_scan_step_passes_the_reference(tmp_path):
    Path("a.txt").write_text(MARKED[0]["text"])
    Path("wmk").mkdir()
    Path("wmk/bin").symlink_to(Path(sys.executable).parent)
    inputs = {"KEY": KEY, "PATHS": "a.txt", "EXPECT": "watermarked", "HEALTHY": "last week.jsonl"}
    ran = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", ACTION["runs"]["steps"][-1]["run"]],
        env=os.environ | inputs | {"FORMAT": "text", "RUNNER_TEMP": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "cannot read the reference last week.jsonl" in ran.stdout


def test_each_step_shows_python_its_shared_library(tmp_path):
    """In a container, setup-python's Python has moved since it was built, and git may be absent."""
    python = tmp_path / "tool/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(
        f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = "{tmp_path}/tool/lib:/own" ] || exit 127\n'
        f'if [ "$1" = -c ]; then exec "{sys.executable}" "$@"; fi\n'
    )
    python.chmod(0o755)
    Path("wmk/bin").mkdir(parents=True)
    for name in ("python", "wmk"):
        Path("wmk/bin", name).symlink_to(python)
    Path("git").symlink_to(shutil.which("false"))
    runner = dict.fromkeys(("RUNNER_TEMP", "GITHUB_ACTION_PATH"), str(tmp_path)) | {
        "RUNNER_OS": "Linux",
        "GITHUB_OUTPUT": "outputs",
        "LD_LIBRARY_PATH": "/own",
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
    }
    for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
        own = {name: str(python) * ("python-path" in v) for name, v in step["env"].items()}
        subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=runner | own, check=True)
    assert re.fullmatch("source=[0-9a-f]{64}\n", Path("outputs").read_text())
