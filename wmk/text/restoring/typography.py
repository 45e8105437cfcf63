"""What word processors and typesetters put in place of the characters that were typed."""

import re
import unicodedata

from wmk.text.restoring.ascii import beyond_ascii
from wmk.text.restoring.edits import Edits, places_of

_LIGATURE = re.compile("[\ufb00-\ufb06]")
# With accents, the voicing marks of kana, or the vowel and final consonant of a Hangul syllable.
_LETTER_IN_PARTS = re.compile("\\w[\u0300-\u036f\u3099\u309a\u1161-\u11c2]{1,8}")
_STRAIGHT = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u201e": '"'}
_CHINESE_OR_JAPANESE = re.compile("[\u3000-\u9fff]")  # whose own quotes are the curly ones
_SPACED_EN_DASH = re.compile("\u2013(?<=[^\\d\\s] \u2013)(?= [^\\d\\s])")
# Bold, italic, script and the like; the few of those that were encoded earlier; circled letters.
_STYLED = "\U0001d400-\U0001d7ff\u2102\u210a-\u2112\u2115\u2119-\u211d\u2124\u2128\u212c-\u2134"
_STYLED += "\u24b6-\u24e9\U0001f130-\U0001f149"
_FULL_WIDTH = "\uff01-\uff5e"
_FEWEST_STYLED_WORDS = 3  # of three letters or more, which a formula's variables are not


def styled_letters(text: str) -> Edits:
    """Whole words in the letters that stand in for bold or italic where there is no markup."""
    rare = beyond_ascii(text)
    styled = (
        _STYLED
        if _CHINESE_OR_JAPANESE.search(rare.replace("\u3000", ""))
        else _STYLED + _FULL_WIDTH
    )
    if not re.search(f"[{styled}]{{3}}", rare):
        return {}
    words = list(re.finditer(f"(?<![A-Za-z{styled}])[{styled}]++(?![A-Za-z])", text))
    if sum(len(word.group()) >= 3 for word in words) < _FEWEST_STYLED_WORDS:
        return {}
    places = (at for word in words for at in range(*word.span()))
    return {at: unicodedata.normalize("NFKC", text[at]) for at in places}


def ligatures(text: str) -> Edits:
    found = _LIGATURE.finditer(text) if _LIGATURE.search(beyond_ascii(text)) else ()
    return {each.start(): unicodedata.normalize("NFKC", each.group()) for each in found}


def decomposed_letters(text: str) -> Edits:
    """Some PDFs and Mac programs store a letter and its accent apart, as models seldom do."""
    edits: Edits = {}
    for found in () if unicodedata.is_normalized("NFC", text) else _LETTER_IN_PARTS.finditer(text):
        if len(whole := unicodedata.normalize("NFC", found.group())) < len(found.group()):
            edits |= dict.fromkeys(range(*found.span()), "") | {found.start(): whole}
    return edits


def curly_quotes(text: str) -> Edits:
    """A program that curls quotes curls them all, so a mixture is the writer's own."""
    places = {curly: places_of(curly, text) for curly in _STRAIGHT if curly in text}
    edits: Edits = {}
    for mark in "'\"":
        curled = [at for curly, own in places.items() if _STRAIGHT[curly] == mark for at in own]
        # Quotes around other passages say nothing of the one that may be marked.
        if curled and len(curled) > min(2 * text.count(mark), 11):
            edits |= dict.fromkeys(curled, mark)
    if not edits or _is_chinese_or_japanese(text):
        return {}
    return edits | dict.fromkeys(places_of("\u2026", text), "...")


def _is_chinese_or_japanese(text: str) -> bool:
    rare, enough = beyond_ascii(text), len(text) / 4
    return len(rare) > enough and len(_CHINESE_OR_JAPANESE.findall(rare)) > enough


def spaced_dashes(text: str) -> Edits:
    """Word makes an en dash of a hyphen between spaces."""
    if "\u2013" not in text or " - " in text:
        return {}
    return {found.start(): "-" for found in _SPACED_EN_DASH.finditer(text)}


def dashes(text: str) -> Edits:
    """Models write long dashes themselves, so one is no sign; but two hyphens also become one."""
    if "\u2014" not in text or "--" in text:
        return spaced_dashes(text)
    return spaced_dashes(text) or dict.fromkeys(places_of("\u2014", text), "--")
