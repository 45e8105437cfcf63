"""A real Chromium, and what must hold of any page in it."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdfium2 import PdfDocument

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE, LAPTOP = (390, 664), (1280, 800)

# Of all text as it is drawn, so a label in a chart that was scaled down counts as small.
_MEASURE = """() => {
  const sizes = [], overflowing = [], cut = [];
  for (const element of document.querySelectorAll("body *")) {
    const box = element.getBoundingClientRect(), style = getComputedStyle(element);
    if (element.matches("[data-line], [data-label]"))
      sizes.push(parseFloat(getComputedStyle(element, "::before").fontSize));
    if (box.width && (box.left < 0 || box.right > innerWidth)) overflowing.push(element.outerHTML);
    if (element.matches("img")) sizes.push(10 * box.width / (element.naturalWidth * 72 / 96));
    if (!box.width || ![...element.childNodes].some((node) => node.data?.trim())) continue;
    sizes.push(parseFloat(style.fontSize) * (element.getScreenCTM?.().a ?? 1));
    if (element.matches("th")) {
      for (const { 0: word, index } of element.textContent.matchAll(/\\w+/g)) {
        const range = new Range();
        range.setStart(element.firstChild, index);
        range.setEnd(element.firstChild, index + word.length);
        if (range.getClientRects().length > 1) cut.push(word);
      }
    }
  }
  const { color, backgroundColor } = getComputedStyle(document.body);
  const red = (colour) => Number(colour.match(/\\d+/)[0]);
  return { smallest: Math.min(...sizes), width: document.documentElement.scrollWidth,
    overflowing: overflowing.slice(0, 1), cut, lighter: red(color) - red(backgroundColor) };
}"""


@contextmanager
def chromium():
    """Hold it for one module only, since its event loop keeps other tests from starting theirs."""
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (path := next(filter(None, found), None)):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


def assert_readable(page):
    """On a phone and on a laptop, light and dark, and in any frame too."""
    for width, height in (PHONE, LAPTOP):
        page.set_viewport_size({"width": width, "height": height})
        for scheme, sign in (("light", -1), ("dark", 1)):
            page.emulate_media(color_scheme=scheme)
            for frame in page.frames:
                seen = frame.evaluate(_MEASURE)
                assert (seen["overflowing"], seen["cut"]) == ([], [])
                assert seen["width"] <= width
                assert seen["smallest"] >= 11
                assert sign * seen["lighter"] > 150


def printed(page):
    """The text of each sheet."""
    sheets = PdfDocument(page.pdf(format="A4"))
    return [" ".join(sheet.get_textpage().get_text_range().split()) for sheet in sheets]
