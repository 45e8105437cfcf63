"""The labels that a text carries in its own characters, and the text without them."""

import numpy as np

from wmk.core.arrays import Ints
from wmk.labels import aigc, c2pa, invisible
from wmk.labels.label import Label, Range

_UNSIGNED = (invisible, aigc)
LABEL_WORDS = ("C2PA", "c2pa", "AIGC")  # the only signs that are in everyday characters


def may_be_labelled(text: str) -> bool:
    """Whether it has a sign of any label. Nearly all texts have none."""
    # One character is found many times sooner than a word.
    return (
        ("2" in text and ("C2PA" in text or "c2pa" in text))
        or ("G" in text and "AIGC" in text)
        or (not text.isascii() and ("\u034f" in text or _has_plane_14(text)))
    )


def _has_plane_14(text: str) -> bool:
    """Where the tags and most variation selectors are."""
    return b"\xf3" in text.encode(errors="surrogatepass")


def labels_in(
    text: str, trust: str | None = None, *, extracted: bool = False, after_bom: bool = False
) -> list[Label]:
    """`extracted` says that the text came out of a container, so it may not be byte for byte.
    `after_bom` says that its file starts with a byte order mark, which a signature covers."""
    if not may_be_labelled(text):
        return []
    signed = c2pa.in_text("\ufeff" * after_bom + text, trust, extracted=extracted)
    return signed + [label for kind in _UNSIGNED for label in kind.in_text(text)]


def _cuts(text: str) -> list[Range]:
    """In order, and apart."""
    if not may_be_labelled(text):
        return []
    cuts: list[Range] = []
    for start, end in sorted(place for kind in (c2pa, *_UNSIGNED) for place in kind.ranges(text)):
        if cuts and start <= cuts[-1][1]:
            cuts[-1] = (cuts[-1][0], max(end, cuts[-1][1]))
        else:
            cuts.append((start, end))
    return cuts


def without_labels(text: str) -> str:
    """A label is added after a model has written, and would spoil the tokens around it."""
    if not may_be_labelled(text):
        return text
    edges = [0, *(edge for cut in _cuts(text) for edge in cut), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def with_labels(text: str, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Ranges of `without_labels(text)` as ranges of `text`. None starts or ends with a label."""
    if not (cuts := _cuts(text)):
        return starts, ends
    first, last = np.array(cuts).T
    removed = np.concatenate([[0], np.cumsum(last - first)])
    joints = first - removed[:-1]
    return (
        starts + removed[np.searchsorted(joints, starts, "right")],
        ends + removed[np.searchsorted(joints, ends, "left")],
    )
