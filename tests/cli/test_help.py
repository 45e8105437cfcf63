import re
import shlex

import pytest

from wmk import cli
from wmk.cli.flags.declaring import flat_parameters


@pytest.mark.parametrize("name", cli._COMMANDS)
def test_every_flag_has_a_sentence(name):
    for parameter in flat_parameters(cli.command_function(name)):
        words = parameter.annotation.__metadata__[0].help
        assert (words[0].isupper(), words[-1]) == (True, "."), parameter.name
        assert len(words.split()) >= 4, parameter.name


@pytest.mark.parametrize("name", ["", *cli._COMMANDS])
def test_help_fits_80_columns_and_its_examples_use_real_flags(run, name):
    ran = run(*name.split(), "--help")
    assert (ran.status, "<bool>" in ran.out) == (0, False)
    assert max(map(len, ran.out.splitlines())) <= 80
    examples = re.findall(r"^  wmk (.*)", ran.out, re.MULTILINE)
    assert examples
    for command, *words in map(shlex.split, examples):
        listed = re.findall(r"^  -.*", run(command, "--help").out, re.MULTILINE)
        flags = set(" ".join(listed).replace(",", "").split())
        assert {word for word in words if word.startswith("-")} <= flags


def test_a_long_switch_is_named_whole(run):
    assert "  --fail-on-repetition, --no-fail-on-repetition\n" in run("detect", "-h").out
