"""Invisible characters and look-alike letters, told from the scripts that really use them."""

import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import filterfalse

import regex

from wmk.text.restoring.ascii import beyond_ascii
from wmk.text.restoring.edits import Edits

_INVISIBLE_RUN = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# Scripts that never need a joiner, a word break or a variation selector beside their letters.
_PLAIN = regex.compile(
    r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Common}\p{Han}\p{Hiragana}\p{Katakana}]|^$"
)
# Beside other scripts and emoji: a few, one that a stuck key repeats, or a region's flag.
_AS_MANY_AS_NEEDED = re.compile(".{1,3}|(.)\\1{3,9}|\ufe0f?[\U000e0030-\U000e007a]{1,7}\U000e007f")
_PICTURE = regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\u20e3]")
_SELECTOR = regex.compile(r"\p{Variation_Selector}")
_DIRECTION = regex.compile(r"\p{Bidi_Control}+")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_TURN = "[\u061c\u200e\u200f\u202a-\u202d\u2066-\u2069]"  # not U+202E, which reverses letters
_STRAY = re.compile(
    f"(?:{_TURN}|[\xad\u034f\u200b-\u200d\u2060\u3164\ufe0e\ufe0f\ufeff]){{1,3}}|\u2060+"
)
_IN_A_FORMULA = re.compile(  # as Word and MathML apply a function, or multiply
    "(?<=sin|cos|tan|log|exp|lim|max|min)\u2061|[\u2061\u2062](?=[(\U0001d400-\U0001d7ff])"
)
_CHARACTERS_FOR_EACH_STRAY = 100
_CHARACTERS_FOR_EACH_STRAY_IN_A_WORD = 5_000
_ZERO_WIDTH = "[\u200b-\u200d\u2060\ufeff]"
_PUT_THERE_BY_PROGRAMS = re.compile(
    rf"""# the break points of an address
    (?<!\S)(?=\S{{0,40}}?(?::{_ZERO_WIDTH}?/|www{_ZERO_WIDTH}?\.|@))\S{{1,300}}+(?!\S)
    | ^(?:[^\S\n]*+{_ZERO_WIDTH}{{1,3}}+(?!{_ZERO_WIDTH}))++[^\S\n]*+$  # an empty paragraph
    | \u2060(?=[-\u2010-\u2015\u2026]) | (?<=[-\u2010-\u2015])[\u200b\u2060]  # a break at a dash
    | (?<=f)\u200c(?=[filt])  # German parts a ligature where two words meet
    | (?P<padding>(?:[\xad\u034f\u200b\u200c\ufeff]{{1,3}}+[^\S\n]{{1,4}}+){{1,3}}?)
      (?P=padding){{9,}}+  # after a newsletter's preview
    | {_TURN}{{1,2}}(?=[\d+<\[]) | (?<=\d){_TURN} | (?<=[\d:][ ]){_TURN}  # Windows' dates, chats
    | @\u2068[^\u2069\n]{{1,80}}\u2069  # a mention in WhatsApp
    """,
    re.VERBOSE | re.MULTILINE,
)
_WORD = re.compile("[^\\W\\d_\u2e80-\ud7ff]+")  # CJK stands beside Latin with no space
_ALPHABETS = {"CYRILLIC": range(0x410, 0x450), "GREEK": range(0x391, 0x3CA)}
_FIRST_LOOK_ALIKE = (
    "\u0250"  # below it are Turkish, Icelandic and such letters, which are themselves
)
_MIXED_WORDS_THAT_COUNT = 3
# Formulas and names mix alphabets too, but not in so many of a text's different words.
_MOST_ORDINARY_MIXED_WORDS, _MOST_ORDINARY_MIXED_SHARE = 10, 0.08
_NAME_WITH_AN_ENDING = re.compile(
    "[A-Za-z]{2,}+[\u0400-\u04ff]++|[\u0400-\u04ff]{2,}+[A-Za-z]{3,}+"
)
# Phonetic signs, and the Greek letters but omicron and those capitals that look like Latin ones.
_SYMBOL = "[\u0250-\u02ff\u03b1-\u03be\u03c0-\u03c9\u03d0-\u03f1\u03f5ΓΔΘΛΞΠΣΦΨΩ]"
_NOTATION = re.compile(f"(?:[A-Za-z\xb5-\u024f]|{_SYMBOL})++")
_SYMBOL_INSIDE_A_WORD = re.compile(f"[a-z]{_SYMBOL}[a-z]")
_LONGEST_FORMULA = 4  # letters


def left_by_handling(text: str, invisible: Edits) -> Edits:
    """Those of the invisible characters that word processors and pages leave behind."""
    soft = [at for at in invisible if text[at] == "\xad"]
    hyphenates = sum(text[at - 1 : at].isalpha() and text[at + 1 : at + 2] != " " for at in soft)
    ordinary = soft if hyphenates >= 0.9 * len(soft) - 2 else []
    ordinary += (at for at in invisible if _IN_A_FORMULA.match(text, at))
    short_runs = {
        at
        for run in _INVISIBLE_RUN.finditer(text)
        if _STRAY.fullmatch(run.group())
        for at in range(*run.span())
        if at in invisible
    }
    explained = (range(*found.span()) for found in _PUT_THERE_BY_PROGRAMS.finditer(text))
    stray = short_runs.difference(ordinary, *explained) if short_runs else short_runs
    in_words = sum(text[at - 1 : at].isalpha() and text[at + 1 : at + 2].isalpha() for at in stray)
    if (
        in_words <= 2 + len(text) / _CHARACTERS_FOR_EACH_STRAY_IN_A_WORD
        and len(stray) <= 6 + len(text) / _CHARACTERS_FOR_EACH_STRAY
    ):
        ordinary += short_runs
    return dict.fromkeys(ordinary, "")


def invisible_characters(text: str) -> Edits:
    edits: Edits = {}
    rare = beyond_ascii(text)
    if not _INVISIBLE_RUN.search(rare):
        return edits
    two_way = any(found.group() != "\u200f" for found in _RIGHT_TO_LEFT.finditer(rare))
    for run in _INVISIBLE_RUN.finditer(text):
        before, after = text[max(run.start() - 1, 0) : run.start()], text[run.end() : run.end() + 1]
        rest = _DIRECTION.sub("", run.group()) if two_way else run.group()
        needs_some = (
            not (_PLAIN.match(before) and _PLAIN.match(after))
            or _PICTURE.match(before)
            or after == "\u20e3"
            or (_SELECTOR.fullmatch(run.group()) and not before.isascii())
        )
        if rest and not (needs_some and _AS_MANY_AS_NEEDED.fullmatch(rest)):
            edits.update(dict.fromkeys(range(*run.span()), ""))
    return edits


@cache
def latin_twin(letter: str) -> str | None:
    """The ASCII letter that Unicode's confusables data (UTS #39) pairs with this one."""
    from confusable_homoglyphs.confusables import confusables_data

    if letter < _FIRST_LOOK_ALIKE:
        return None
    plain = unicodedata.normalize("NFKC", letter)
    for twin in (plain, *(entry["c"] for entry in confusables_data.get(letter, ()))):
        if len(twin) == 1 and twin.isascii() and twin.isalpha():
            return "I" if twin == "l" and letter.isupper() else twin  # the data folds I into l
    return None


@cache
def _twins_in(script: str) -> dict[str, str]:
    letters = map(chr, reversed(_ALPHABETS[script]))
    return {twin: letter for letter in letters if (twin := latin_twin(letter))}


@cache
def _script(letter: str) -> str:
    return unicodedata.name(letter, "?").split()[0]


@cache
def _telling_script(letter: str) -> str | None:
    """The script of a letter that could not pass for another script's."""
    if latin_twin(letter) or any(letter in _twins_in(script) for script in _ALPHABETS):
        return None
    return _script(letter)


def look_alikes(text: str) -> Edits:
    """Respell words in one script, if enough of them mix two in a way that no language does."""
    if not any(
        letter >= _FIRST_LOOK_ALIKE and letter.isalpha() for letter in set(beyond_ascii(text))
    ):
        return {}
    beyond = " ".join(filterfalse(str.isascii, text.split()))
    if sum(map(_is_mixed, set(_WORD.findall(beyond)))) < _MIXED_WORDS_THAT_COUNT:
        return {}
    words = set(_WORD.findall(text))
    telling = Counter(filter(None, map(_telling_script, "".join(words))))
    main = max(sorted(telling), key=telling.__getitem__, default="LATIN")
    respelled = {word: new for word in words if (new := _respelled(word, main)) != word}
    mixed = list(filter(_is_mixed, respelled))
    is_dense = len(mixed) > max(_MOST_ORDINARY_MIXED_WORDS, _MOST_ORDINARY_MIXED_SHARE * len(words))
    unexplained = [
        word
        for word in mixed
        if not (
            _is_notation(word) or (telling["CYRILLIC"] and _NAME_WITH_AN_ENDING.fullmatch(word))
        )
    ]
    if len(unexplained) < _MIXED_WORDS_THAT_COUNT and not is_dense:
        return {}
    return {
        found.start() + at: new
        for found in _WORD.finditer(text)
        if found.group() in respelled
        for at, (old, new) in enumerate(zip(found.group(), respelled[found.group()], strict=True))
        if old != new
    }


def _is_mixed(word: str) -> bool:
    if word.isascii():
        return False
    plain = [letter for letter in word if letter.isascii()]
    return any(map(str.islower, plain))


def _is_notation(word: str) -> bool:
    """A formula, a protein's name or a pronunciation; not a word with a symbol for a letter."""
    if not _NOTATION.fullmatch(word):
        return False
    has_no_twin = any(letter >= _FIRST_LOOK_ALIKE and not latin_twin(letter) for letter in word)
    return has_no_twin or len(word) <= _LONGEST_FORMULA or not _SYMBOL_INSIDE_A_WORD.search(word)


def _respelled(word: str, main: str) -> str:
    scripts = set(filter(None, map(_telling_script, word))) or {main}
    if scripts == {"LATIN"}:
        return word if word.isascii() else "".join(latin_twin(letter) or letter for letter in word)
    script = scripts.pop()
    if scripts or script not in _ALPHABETS:
        return word
    return "".join(_twins_in(script).get(letter, letter) for letter in word)
