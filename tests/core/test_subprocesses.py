import os
from functools import partial
from pathlib import Path

import pytest

from wmk.core.subprocesses import Died, Subprocess


def test_a_child_answers_in_turn_and_its_prints_go_nowhere():
    child = Subprocess(partial(map, eval))
    answers = [child.ask(code) for code in ("print('noise') or 1", "b'x' * 10**6")]
    child.close()
    assert (answers, child.is_alive) == ([1, b"x" * 10**6], False)


@pytest.mark.parametrize("trusted", [True, False])
def test_only_a_trusted_child_may_answer_with_an_object(trusted):
    child = Subprocess(partial(map, Path), trusted=trusted)
    try:
        answer = child.ask("a")
    except Died:
        answer = None
    child.close()
    assert answer == (Path("a") if trusted else None)


def test_a_child_that_ends_is_no_hang():
    child = Subprocess(partial(map, os._exit))
    with pytest.raises(Died):
        child.ask(3)
    child.close()
