"""C2PA manifests (Content Credentials), in the three forms that a text can carry them in."""

import re
from html import unescape

from msgspec.structs import replace

from wmk.labels.c2pa_verifier import CHANGED, elsewhere, unread, verified
from wmk.labels.invisible import SELECTORS
from wmk.labels.label import Label, Range

# Annex A.8: U+FEFF, then bytes as variation selectors.
_MAGIC = "".join(SELECTORS[byte] for byte in b"C2PATXT\0")
_WRAPPER = re.compile(f"{_MAGIC}[\ufe00-\ufe0f\U000e0100-\U000e01ef]*+")
_HEADER = len(_MAGIC) + 5  # with the version and the length
_LARGEST_WRAPPER = 4 * 2**20  # bytes
_JWS = "".join(SELECTORS[byte] for byte in b"eyJ")  # how {" starts in base64

# Annex A.9: armour in a comment or a WebVTT note. Prose that mentions it has it in mid-line.
_BEGIN = "-----BEGIN C2PA MANIFEST-----"
_OPENING = rf"(?:^\ufeff?[ \t]*+(?:(?:#|//|--|;|%|NOTE)[ \t]*+)??|(?:<!--|/\*)\s*+){_BEGIN}"
_REFERENCE = r"\s*+(?P<reference>(?:[^\s-]++|-(?!----))*+)\s*+"
_CLOSING = r"-----END C2PA MANIFEST-----(?:\s*+(?:-->|\*/))?[\r\n]*+"
_ARMOUR = re.compile(f"{_OPENING}(?:{_REFERENCE}{_CLOSING})?", re.MULTILINE)

# Annex A.7: an element of a page.
_SCRIPT = re.compile(
    r"""(?<!`)<script\s[^<>]{0,200}?type\s*+=\s*+["']?application/c2pa\b[^<>]{0,200}+>"""
    r"(?P<base64>(?:\s*+[a-z0-9+/=]{40,}+)*+\s*+[a-z0-9+/=]*+\s*+</script>)?",
    re.IGNORECASE,
)
_MOST_SCRIPTS = 20  # one is allowed, and the verifier's time is quadratic in them
_LINK = re.compile(
    r"""(?<!`)<link\s(?=[^<>]*?rel\s*+=\s*+["']?c2pa-manifest\b)"""
    r"""[^<>]*?href\s*+=\s*+["']?(?P<url>[^\s"'<>]++)""",
    re.IGNORECASE,
)

_ONLY = "the text was changed after it was signed, but only in "
_ONLY_LINE_ENDS = f"{_ONLY}its line ends, as editors and mail do"
_ONLY_THE_BOM = f"{_ONLY}the byte order mark (BOM) at its start, which editors add and remove"
_EXTRACTED = (
    "the text had to be taken out of a document, which can change its spacing and markup, and it "
    "no longer has the bytes that were signed"
)


def ranges(text: str) -> list[Range]:
    """A wrapper's U+FEFF may be gone, since at the start of a file that is taken for a BOM."""
    places = [
        (found.start() - text.endswith("\ufeff", 0, found.start()), found.end())
        for found in _WRAPPER.finditer(text)
    ]
    # Whatever else stands between the delimiters could be prose, which must be scored.
    if _BEGIN in text:
        places += [found.span() for found in _ARMOUR.finditer(text) if _is_ascii_word(found)]
    if "/c2pa" in text:
        places += [found.span() for found in _SCRIPT.finditer(text) if found["base64"]]
    return places


def _is_ascii_word(armour: re.Match[str]) -> bool:
    return armour["reference"] is not None and armour["reference"].isascii()


def in_text(text: str, trust: str | None, *, extracted: bool) -> list[Label]:
    """`extracted` says that the text came out of a container, so it may not be byte for byte."""
    labels = []
    if wrapper := _WRAPPER.search(text):
        labels.append(_wrapped(text, *wrapper.span(), trust, extracted))
    if _BEGIN in text and (armour := _ARMOUR.search(text)):
        if re.match("https?:", armour["reference"] or ""):
            labels.append(elsewhere("comment", armour["reference"]))
        else:
            labels.append(_checked(text, "text/markdown", "comment", trust, extracted))
    if "c2pa" in text:
        if _SCRIPT.search(text):
            labels.append(_scripted(text, trust))
        elif link := _LINK.search(text):
            labels.append(elsewhere("page's source", unescape(link["url"])))
    return labels


def _wrapped(text: str, start: int, end: int, trust: str | None, extracted: bool) -> Label:
    if end - start > _LARGEST_WRAPPER:
        reason = f"its manifest is larger than the limit of {_LARGEST_WRAPPER >> 20} MiB"
        return unread("text", "unverified", reason)
    if text.startswith(_JWS, start + _HEADER):
        reason = "it holds a JWS in place of a manifest, which only its maker can check"
        return unread("text", "unverified", reason)
    return _checked(text, "text/plain", "text", trust, extracted)


def _scripted(page: str, trust: str | None) -> Label:
    if page.lower().count("application/c2pa") > _MOST_SCRIPTS:
        return unread("page's source", "unverified", "the page names too many manifests")
    return _checked(page, "text/html", "page's source", trust, extracted=False)


def _checked(text: str, media_type: str, where: str, trust: str | None, extracted: bool) -> Label:
    def check(form: str) -> Label:
        data = form.encode(errors="surrogatepass")
        return verified(data, media_type, where, trust) or unread(where, "invalid")

    def first_that_fits(*forms: str) -> Label | None:
        others = (check(form) for form in dict.fromkeys(forms) if form != text)
        return next((other for other in others if other.details["intact"]), None)

    label = check(text)
    if label.details["intact"] is not False:
        return label
    other_start = text[1:] if text.startswith("\ufeff") else f"\ufeff{text}"
    unix = text.replace("\r\n", "\n")
    windows = unix.replace("\n", "\r\n")
    line_ends = unix, unix.rstrip("\n"), windows, windows.rstrip("\r\n")
    if extracted:  # a slide gives each paragraph a bullet, and each line may have become one
        bare = re.sub("(?m)^- ", "", text)
        other = first_that_fits(other_start, *line_ends, bare, bare.replace("\n\n", "\n"))
        changes = {"intact": None, "reason": _EXTRACTED}
        return other or replace(label, status="unverified", details=label.details | changes)
    reason = _ONLY_LINE_ENDS if first_that_fits(*line_ends) else CHANGED
    reason = _ONLY_THE_BOM if first_that_fits(other_start) else reason
    return replace(label, details=label.details | {"reason": reason})
