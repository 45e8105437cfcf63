"""Each check_*.py here needs a real engine, so it has a `make` target and `make test` skips it."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import MODEL
from wmk.core.hub import model_file

MODEL_FILES = ("config", "generation_config", "tokenizer", "tokenizer_config", "special_tokens_map")


@pytest.fixture(scope="session")
def engines():
    return Path(os.environ["WMK_ENGINES"])


@pytest.fixture(scope="module")
def local_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    for name in ("model.safetensors", *(f"{stem}.json" for stem in MODEL_FILES)):
        shutil.copyfile(model_file(MODEL, name, "check the network"), folder / name)
    return folder
