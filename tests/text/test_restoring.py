import string
import textwrap
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import COMPLETIONS, DATA
from wmk.text.restoring.copies import MAX_COPIES, TAMPERING, restorations

INNOCENT = [
    "Вчера мы с сестрой купили iPhone и поехали на море, а он остался дома.",  # noqa: RUF001
    "Η γρήγορη καφέ αλεπού πηδά πάνω από τον σκύλο, ο οποίος κοιμάται.",  # noqa: RUF001
    "من می\u200cخواهم کتاب\u200cها را بخوانم.\u200f 12\u200e",  # noqa: RUF001
    "今日は\u3000Python\u3000を使います。ＡＢＣ、葛\U000e0100飾区。",  # noqa: RUF001
    "Hi \U0001f468\u200d\U0001f469\u200d\U0001f467 \u2764\ufe0f 1\ufe0f\u20e3 \U0001f44d\U0001f3fd",
    "def f(x):\n    if x:\n        return  1  # one\n    for y in x:\n        print(y)\n    pass\n",
    "Il a dit\xa0: «\xa0oui\xa0»\xa0! Cela coûte 10\xa0000\xa0€. Işık ılık ırmak kıyısı.",  # noqa: RUF001
    "TNF\u03b1 rose at 5 \u03bcm.  It fell.  It rose.  It fell again.  The end.",
    "the wind is high\nand the sea is dark tonight\nso we stay\nin the house by the shore\n",
    "We measured TNFα, NF-κB, Gαs, Gαq and αSyn, then hν, ρgh, sinα and νmax.",  # noqa: RUF001
    "На Facebookе и в Twitterе пишут про новый выпуск Googleа, но никто не верит.",  # noqa: RUF001
    "It is said /ˈfɑðər/, /ɡʊd/, /ɡoʊɪŋ/ and /ɡɑt/.",  # noqa: RUF001
    "One stray break\u200bpoint is not worth a reading.",
    *(f"{gap.join('ABCDEFGHIJ')}\n" * 9 for gap in ("\t", "    ")),
]
PARAGRAPH = (
    "It's the office's first tide table, and it isn't finished: the \"final\" figures, which the "
    "harbour master promised in the spring, are still with the printer in another town, who says "
    "that he can't set them until somebody tells him which of two drafts is the right one."
)
ESSAY = "\n\n".join([PARAGRAPH] * 3)
CURLY = ESSAY.replace("'", "\u2019").replace(' "', " \u201c").replace('" ', "\u201d ")
DASHED = "One - two, and three - four, and five - six, and seven - eight."


def wrapped(text, width):
    return "\n".join(textwrap.fill(line, width) for line in text.split("\n"))


def proportional(text, width=60):
    """Wrapped by the width of the letters, and not by their count."""
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for word in paragraph.split():
            if sum(0.4 if c in "ilt' ,." else 1.3 for c in f"{line} {word}") > width:
                lines, line = [*lines, line], ""
            line = f"{line} {word}".strip()
        lines.append(line)
    return "\n".join(lines)


HANDLING = {
    "curly": (CURLY, {"curly quotes"}),
    "ligatures": (ESSAY.replace("ffi", "\ufb03").replace("fi", "\ufb01"), {"ligatures"}),
    "wide gaps": (ESSAY.replace(" ", "    "), {"odd spaces"}),
    "tabs": (ESSAY.replace(" ", "\t"), {"odd spaces"}),
    "blank lines": (ESSAY.replace("\n\n", "\n"), {"lost blank lines"}),
    "proportional": (proportional(ESSAY), {"hard wrapping"}),
    "quoted": (
        textwrap.indent(wrapped(ESSAY, 60), "> > ", lambda _: True),
        {"mail quoting", "hard wrapping"},
    ),
    "soft hyphens": (ESSAY.replace("harbour", "har\xadbour"), {"formatting characters"}),
    "stray marks": ("\u200e" + ESSAY.replace("\n\n", "\n\n\ufeff"), {"formatting characters"}),
}


@pytest.mark.parametrize("name", HANDLING)
def test_ordinary_handling_is_undone_and_is_not_tampering(name):
    text, kinds = HANDLING[name]
    copies = restorations(text)
    assert [set(copy.signs) for copy in copies if copy.text == ESSAY] == [kinds]
    assert all(copy.signs.keys().isdisjoint(TAMPERING) for copy in copies)


@pytest.mark.parametrize(
    "addition",
    [
        "https://example.org/news/2020/05/a/long/story".replace("/", "/\u200b") * 4,
        "\n\n\u200b" * 30,
        "\n\n" + "\u200c\xa0" * 60,
        "no\u2060\u2014" * 30,
        "Auf\u200clage, Kauf\u200claden, Schilf\u200cinsel, auf\u200cfallen",
        pytest.param("Your digest" + "\u034f\u200c\xa0" * 60, id="Mailchimp's preview"),
        pytest.param("Your digest" + "\u034f \u2007 \xad" * 90, id="a preview with soft hyphens"),
        pytest.param("\u200e12 \u200eMay \u200e2024, \u200f\u200e10:11\n" * 20, id="Explorer"),
        pytest.param(
            "\n\u200e[12/03/24, 10:01] \u202a+44 7700 900123\u202c: \u200eHi @\u2068Ann\u2069" * 20,
            id="WhatsApp",
        ),
        pytest.param("sin\u2061x + f\u2061(2\u2062\U0001d465) " * 20, id="Word's equations"),
        pytest.param("\u2060" * 6 + "https://example.org/show" + "\u2060" * 6, id="Spotify"),
        pytest.param("so good \ufe0f and\n\u3164\nmore", id="what a lost emoji leaves"),
    ],
    ids=["address", "empty paragraphs", "newsletter", "dashes", "German", *[None] * 7],
)
def test_zero_width_characters_that_programs_add_are_not_tampering(addition):
    kinds = {kind for copy in restorations(f"{ESSAY} {addition}") for kind in copy.signs}
    assert "formatting characters" in kinds
    assert kinds.isdisjoint(TAMPERING)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" ", " \u200b"),
        (" ", "\u200e "),
        (" ", "\u2061 "),
        ("ar", "a\u200br"),
        ("o", "\u03bf"),
        ("a", "\u03b1"),
        ("e ", "\u0435 "),
        ("r", "r\u2060"),
    ],
    ids=ascii,
)
def test_disguises_that_resemble_ordinary_use_are_still_tampering(old, new):
    copy = restorations(ESSAY.replace(old, new))[0]
    assert copy.text == ESSAY
    assert not copy.signs.keys().isdisjoint(TAMPERING)


def test_dashes_and_bullets_are_undone():
    assert [copy.text for copy in restorations(DASHED.replace("-", "\u2013"))] == [DASHED]
    shown = "Bring these:\n\n\u2022\ta rope\n\u2022\ta lamp\n\n1.\tTie it\n2.\tLight it"
    assert restorations(shown)[0].text == (
        "Bring these:\n\n- a rope\n- a lamp\n\n1. Tie it\n2. Light it"
    )


def test_only_the_typesetters_hyphens_are_dropped():
    text = (
        "The master kept, in his own hand, a book of informa-\n"
        "tion about each boat that used the port, and each well-\n"
        "known skipper, and he wrote down the state of the har-\n"
        "bour on every day of the year."
    )
    assert restorations(text)[-1].text == (
        "The master kept, in his own hand, a book of information about each boat that used the "
        "port, and each well-known skipper, and he wrote down the state of the harbour on every "
        "day of the year."
    )


@pytest.mark.parametrize("name", ["list-answer", "synthid-2", "synthid-9"])
def test_a_list_copied_from_a_chat_gets_its_markup_back(name):
    copied, written = (
        (DATA / "documents" / f"{name}{suffix}").read_text("utf-8")
        for suffix in (".copied.txt", ".md")
    )
    assert written.strip() in [copy.text.strip() for copy in restorations(copied)]


def test_a_model_may_have_curled_its_own_quotes():
    assert CURLY in [copy.text for copy in restorations(CURLY.replace("\n\n", "\n"))]


def test_what_a_model_wrote_needs_no_second_reading():
    assert not any(restorations(row["text"]) for row in COMPLETIONS)
    assert not restorations(ESSAY.replace("'", "").replace("Its", "It\u2019s", 1))


@pytest.mark.parametrize("text", INNOCENT)
def test_real_scripts_are_not_tampering(text):
    assert restorations(text) == []


def test_latin_letters_hidden_in_russian_are_undone():
    assert restorations(INNOCENT[0].replace("\u043e", "o"))[0].text == INNOCENT[0]


PIECES = ["\n", "\n\n", "\n> ", "\n\u2022 ", "\nLabel: ", "\nTitle\n", "-\n", "\u2019", "\ufb03"]
PIECES += ["\xad", "\u200b", "  ", "\n1. ", PARAGRAPH, wrapped(PARAGRAPH, 50), "word"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_every_letter_of_a_copy_maps_to_its_place(text):
    copies = restorations(text)
    assert len({text, *(copy.text for copy in copies)}) == len(copies) + 1 <= MAX_COPIES + 1
    for copy in copies:
        assert (len(copy.origin), copy.origin[-1]) == (len(copy.text) + 1, len(text))
        assert (np.diff(copy.origin) >= 0).all()
        letters = [
            (c, text[at]) for c, at in zip(copy.text, copy.origin, strict=False) if c.isalpha()
        ]
        assert all(given in (letter, "\ufb03") for letter, given in letters)
        assert len(letters) == sum(map(str.isalpha, text)) + 2 * (
            text.count("\ufb03") - copy.text.count("\ufb03")
        )


@pytest.mark.parametrize(
    "text",
    [
        "L'été dernier, à Genève.",
        "Tiếng Việt rất đẹp.",
        "한국어를 공부합니다",
        "がぎぐげご",
        "Её новый музей",
    ],
)
def test_decomposed_letters_are_composed_again(text):
    (copy,) = restorations(unicodedata.normalize("NFD", text))
    assert (copy.text, list(copy.signs)) == (text, ["decomposed letters"])
    assert not restorations(text)


@pytest.mark.parametrize("capital_a", [0x1D400, 0x1D5D4, 0x1D63C, 0x1D670, 0x24B6])
def test_styled_letters_are_plain_again_and_are_no_tampering(capital_a):
    letters = string.ascii_uppercase + string.ascii_lowercase
    text = "The tide went out before dawn, and I saw a boat."
    styled = text.translate({ord(letter): capital_a + n for n, letter in enumerate(letters)})
    (copy,) = restorations(styled)
    assert (copy.text, list(copy.signs)) == (text, ["styled letters"])


def test_a_formulas_letters_are_left_as_they_are():
    assert not restorations(
        "Let \U0001d465 and \U0001d466 lie in \u211d, so \U0001d465 < \U0001d466."
    )
