import logging
import math
import os
from dataclasses import dataclass

import pytest
from hypothesis import settings

from tests.support import json_lines
from wmk import cli
from wmk.core import devices, kernel_choice

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Test processes already fill the cores, and torch's threads would spin waiting for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("MKL_NUM_THREADS", "1")  # torch reads this, and wmk does not


def pytest_make_parametrize_id(val, argname):
    # Every test process must collect the same ids, and gzip and zip put the time in their bytes.
    return argname if isinstance(val, bytes) else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            if os.environ.get("WMK_REQUIRE_GPU"):
                pytest.fail("torch finds no CUDA GPU")
            pytest.skip("needs a CUDA GPU")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("WMK_KEY", "FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def choose_path(monkeypatch):
    def choose(name):
        cost = {"numpy": math.inf, "kernels": 0}[name]
        monkeypatch.setattr(kernel_choice, "_cost", lambda _: cost)

    return choose


@pytest.fixture(params=["numpy", "kernels"])
def both_paths(request, choose_path):
    choose_path(request.param)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return json_lines(self.out)


@pytest.fixture
def run(capsys):
    def invoke(*arguments):
        capsys.readouterr()
        status = cli.run([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return invoke


@pytest.fixture
def logged(monkeypatch):
    """What the library logs, such as the GPU that it takes."""
    messages, handler, log = [], logging.Handler(), logging.getLogger("wmk")
    handler.emit = lambda record: messages.append(record.getMessage())
    monkeypatch.setattr(log, "handlers", [handler])
    log.setLevel(logging.INFO)
    return messages


@pytest.fixture
def no_card_yet():
    from wmk.detector.scorer import dispatch
    from wmk.generation.model import load_model

    def forget():
        for remembering in (devices._opened, dispatch._checked_card, load_model):
            remembering.cache_clear()

    forget()
    yield
    forget()


@pytest.fixture
def stand_in(no_card_yet, monkeypatch):
    """Torch's CPU device does a card's work."""
    monkeypatch.setenv(devices.STAND_IN, "1")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def any_card(request, no_card_yet):
    """Torch's name for the stand-in, and then for a real card."""
    if request.param == "cpu":
        request.getfixturevalue("stand_in")
    return request.param
