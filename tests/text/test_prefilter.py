from itertools import filterfalse

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.text.test_restoring import HANDLING, INNOCENT
from wmk.labels.in_text import LABEL_WORDS, may_be_labelled
from wmk.text.line_ends import normalised
from wmk.text.restoring.copies import restorations
from wmk.text.restoring.prefilter import MAYBE_A_DISGUISE, prefiltered
from wmk.text.restoring.spacing import odd_spaces
from wmk.text.restoring.typography import decomposed_letters, ligatures
from wmk.text.restoring.unicode_disguises import invisible_characters, look_alikes

PLAIN = ["Ordinary words, déjà vu, and one dash \u2013 nothing else."] * 200
PIECES = [
    *"\n\r \xa0\u2019\u201c\u201d\u200b\u0430\ufb01\u0301😀你",
    "word ",
    " \u2013 ",
    "  it",
    "- ",
]


def needs_a_look(text):
    return normalised(text) != text or bool(restorations(text))


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=8))
def test_no_text_that_would_change_is_sifted_out(texts):
    texts += [*(text for text, _ in HANDLING.values()), *INNOCENT]
    found = set(prefiltered(texts + PLAIN))
    assert found >= {number for number, text in enumerate(texts) if needs_a_look(text)}
    assert max(found) < len(texts)


@pytest.mark.parametrize("sign", [" word  word", " word \u2013 word", " it\u2019s"])
def test_a_sign_is_let_through_from_the_first_count_that_matters(sign):
    texts = [f"Some{sign * count}." for count in range(7)]
    changed = [number for number, text in enumerate(texts) if needs_a_look(text)]
    assert changed
    assert prefiltered(texts + PLAIN) == changed


def test_half_a_character_sends_every_text_on():
    assert len(prefiltered([*PLAIN, "\ud83d"])) == len(PLAIN) + 1


def test_a_chat_reply_is_sifted_out_unless_it_lost_its_markup():
    paragraph = "天气很好\uff0c我们去公园散步。" * 8
    reply = f"Plans:\n\n**周六**\n\n{paragraph}\n\n**周日**\n\n{paragraph}\n\n1. Go:\n     - now"
    copied = reply.replace("**", "")
    assert prefiltered([reply, copied, *PLAIN]) == [1]
    assert "**周六**" in restorations(copied)[0].text


def test_everyday_chinese_holds_no_disguise():
    everyday = "".join(filterfalse(MAYBE_A_DISGUISE.match, map(chr, range(0x80, 0x10000))))
    for text in (everyday, " ".join(f"wo{character}rd" for character in everyday)):
        for repair in (
            invisible_characters,
            look_alikes,
            odd_spaces,
            ligatures,
            decomposed_letters,
        ):
            assert not repair(text)


def test_every_sign_of_a_label_is_let_through():
    texts = ["AIGC first", "a C2PA", "c2pa", "a\u034f", "a\U000e0041", "C2 PA, AIG", "a GC"]
    labelled = [number for number, text in enumerate(texts) if may_be_labelled(text)]
    assert prefiltered(texts + PLAIN, LABEL_WORDS) == labelled == [0, 1, 2, 3, 4]
