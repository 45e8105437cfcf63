"""Which sentences a detection vouches for."""

import numpy as np
import pytest

import wmk
from tests.support import KEY, MARKED, UNMARKED
from wmk.text.sentences import sentence_ranges


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Ng is 1.5 m tall.", "\u201cSo what?", "Nothing.\u201d", "(It is true.", "Ask her.)"],
        ["**A heading**", "\n1. **One**: a thing.", "And more.", "\n- An item.", "Put in later."],
        ["A line that was\r\nwrapped.", "It's Bo's \U0001f600 turn."],
        ["\u8fd9\u662f\u4e00\u53e5\u3002", "\u90a3\u662f\u4e00\u53e5\u3002"],
    ],
    ids=["quotes and brackets", "lists", "wrapped", "Chinese"],
)
def test_sentences_are_split_inside_items_quotes_and_brackets(sentences):
    text = " ".join(sentences)
    assert [text[a:b] for a, b in sentence_ranges(text)] == [own.strip() for own in sentences]


def test_marked_sentences_are_supported_and_those_put_in_seldom_are():
    detector, shares = wmk.Detector(key=KEY, locate=True), []
    for before, after, unmarked in zip(MARKED, MARKED[1:], UNMARKED, strict=False):
        parts = [before["text"], unmarked["text"], after["text"]]
        text = "\n\n".join(parts)
        whole, covered = set(sentence_ranges(text)), np.zeros(len(text))
        for span in detector.detect(text).spans:
            for start, end in span.supported:
                assert (start, end) in whole and start < span.end and end > span.start
                covered[start:end] = 1
        marked, inserted, _ = np.split(covered, np.cumsum([len(part) + 2 for part in parts[:2]]))
        shares.append((marked.mean(), inserted.mean()))
    marked, inserted = np.mean(shares, axis=0)
    assert marked > 0.7 and inserted < 0.08


def test_token_ids_have_no_sentences():
    (span,) = wmk.Detector(key=KEY, locate=True).detect(MARKED[0]["token_ids"]).spans
    assert span.supported == ()
