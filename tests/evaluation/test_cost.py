import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import wmk
from tests.support import GPT2, KEY, MARKED, UNMARKED, write_lines
from wmk.evaluation.cost import FEWEST_PROMPTS, LEVEL, difference, overlap

TEXTS = [row["text"] for row in UNMARKED]


def replies(name, by_prompt):
    rows = ({"prompt": f"Q{p}", "text": t} for p, texts in enumerate(by_prompt) for t in texts)
    return write_lines(Path(name), rows)


def fresh(prompts, each):
    return [[f"reply {n} to prompt {p} is this." for n in range(each)] for p in range(prompts)]


def cost_of(run, marked, control, *flags):
    flags = ("evaluate", "--key", KEY, "--marked", marked, "--control", control, *flags)
    return json.loads(run(*flags, "--format", "json").out)["cost"], run(*flags).out


def test_replies_that_repeat_are_a_real_difference_and_nothing_else_is(run):
    marked = replies("m.jsonl", [[own[0]] * 3 + [own[1]] for own in fresh(10, 2)])
    cost, said = cost_of(run, marked, replies("c.jsonl", fresh(10, 4)))
    assert (cost["prompts"], cost["replies"], cost["perplexity"]) == (10, 40, None)
    assert cost["distinct"] == {
        "prompts": 10,
        "marked": 0.5,
        "control": 1,
        "real": True,
        "difference": -0.5,
        "low": -0.5,
        "high": -0.5,
    }
    assert "A real difference: marked replies repeat each other more often" in said
    assert "No difference beyond chance in: length in tokens, loops." in said


def test_more_replies_on_one_side_are_no_difference(run):
    """Among eight draws from two replies, a quarter are distinct, and among two, all."""
    marked = replies("m.jsonl", [own * 4 for own in fresh(10, 2)])
    cost, said = cost_of(run, marked, replies("c.jsonl", fresh(11, 2)))
    assert (cost["distinct"]["difference"], cost["left_out"]) == (0, 62)
    assert "Replies left out of the cost" in said


def test_a_chat_log_pairs_with_plain_prompts_and_a_loop_counts(run):
    calls = [
        {"messages": [{"role": "user", "content": "Q0"}, {"role": "assistant", "content": text}]}
        for text in (TEXTS[0], "and so on " * 60)
    ]
    log = write_lines(Path("m.jsonl"), calls)
    cost, said = cost_of(run, log, replies("c.jsonl", [TEXTS[:2]]))
    assert (cost["repetition"]["marked"], cost["repetition"]["control"]) == (0.5, 0)
    assert (cost["repetition"]["low"], cost["repetition"]["real"]) == (None, False)
    assert "Fewer than 8 prompts cannot tell" in said


def test_replies_that_hit_the_limit_count_as_running_on(run):
    rows = [
        {"prompt": "Q0", "text": t, "finish_reason": f}
        for t, f in zip(TEXTS, ["length", "stop"], strict=False)
    ]
    control = write_lines(Path("c.jsonl"), (row | {"finish_reason": "stop"} for row in rows))
    cost, _ = cost_of(run, write_lines(Path("m.jsonl"), rows), control)
    assert (cost["repetition"]["marked"], cost["repetition"]["control"]) == (0.5, 0)


def test_what_one_side_alone_saved_is_no_difference(run):
    """A server's log against a sheet of the same replies. The log's ids have a closing token."""
    texts = TEXTS[:1] * FEWEST_PROMPTS
    ids = [*UNMARKED[0]["token_ids"], 2]
    rows = (
        {"prompt": f"Q{p}", "text": text, "token_ids": ids, "finish_reason": "length"}
        for p, text in enumerate(texts)
    )
    control = replies("c.jsonl", [[text] for text in texts])
    cost, said = cost_of(run, write_lines(Path("m.jsonl"), rows), control)
    assert (cost["repetition"]["difference"], cost["length"]["difference"]) == (0, 0)
    assert "Hitting the limit was not measured" in said


def test_a_control_that_cannot_serve_is_named(run):
    marked = replies("m.jsonl", [[row["text"] for row in MARKED]])
    bare = write_lines(Path("bare.jsonl"), ({"text": text} for text in TEXTS))
    evaluate = ("evaluate", "--key", KEY)
    assert "no prompt is in both" in run(*evaluate, "--marked", marked, "--control", bare).err
    assert "give them with --marked" in run(*evaluate, bare, "--control", marked).err
    assert "the cost is not the mark's" in cost_of(run, marked, marked)[1]


def test_perplexity_is_that_of_the_replies_after_their_prompt():
    text = " The harbour was quiet that evening."
    marked, control = replies("m.jsonl", [[text]]), replies("c.jsonl", [[" Nine blue."]])
    (found,) = wmk.evaluate(wmk.Detector(key=KEY, model=GPT2), marked=marked, control=control)
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT2)
    prompt, reply = tokenizer.encode("Q0"), tokenizer.encode(text)
    ids, labels = torch.tensor([prompt + reply]), torch.tensor([[-100] * len(prompt) + reply])
    loss = transformers.AutoModelForCausalLM.from_pretrained(GPT2)(ids, labels=labels).loss
    assert found.cost.perplexity.marked == pytest.approx(math.exp(loss.item()), rel=1e-3)
    assert found.cost.distinct is None


def test_overlap_is_the_mean_jaccard_of_word_four_grams():
    assert overlap(["A b c d e", "a B c d f", "g h i j"]) == pytest.approx((1 / 3 + 0 + 0) / 3)
    assert (overlap(["Yes", "yes"]), overlap(["Yes", "No"])) == (1, 0)
    assert overlap(["今天天气很好", "今天天气不好"]) == pytest.approx(1 / 5)


@pytest.mark.parametrize("prompts", [FEWEST_PROMPTS, 13])
def test_two_samples_of_one_skewed_law_differ_no_more_often_than_the_level(prompts):
    random, trials = np.random.default_rng(0), 1500
    sides = random.lognormal(size=(trials, 2, prompts)) * random.lognormal(
        size=(trials, 1, prompts)
    )
    found = sum(difference(*pair).real for pair in sides)
    assert 0 < found <= LEVEL * trials + 2 * math.sqrt(LEVEL * trials)
