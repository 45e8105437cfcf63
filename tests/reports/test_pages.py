import re
from pathlib import Path
from types import SimpleNamespace

import lxml.html
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser import PHONE, assert_readable, chromium, printed
from tests.inputs import files
from tests.support import KEY, MARKED, UNMARKED, write_lines
from wmk.reports.html.charts import evidence_chart, rate_chart
from wmk.reports.templates import environment

YES, NO = [row["text"] for row in MARKED], [row["text"] for row in UNMARKED]
LONG_NAME = "<b>" + "W" * 90
HTML = ("--key", KEY, "--format", "html")
GATE = ("--expect", "watermarked")


def log_of(marks, name="log.jsonl"):
    """True is a marked reply, False an unmarked one, and None a record with no text."""
    records = [
        {"id": f"chatcmpl-{number:032x}", "pod": "ab"[number % 2]}
        | ({} if mark is None else {"text": (YES if mark else NO)[number % 4]})
        for number, mark in enumerate(marks)
    ]
    return write_lines(Path(name), records)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def opened(browser, run):
    """Opens a command's page at a phone's size. It must ask for nothing else."""
    page, requests = browser.new_page(viewport={"width": PHONE[0], "height": PHONE[1]}), []
    page.on("request", lambda request: requests.append(request.url))

    def open_page(*arguments):
        Path("page.html").write_text(run(*arguments).out)
        page.goto(Path("page.html").resolve().as_uri())
        return page

    yield open_page
    page.close()
    assert all(re.match(r"data:|file:.*/page\.html", url) for url in requests)


@pytest.mark.parametrize(
    "command",
    [
        "detect essay.txt --format html",
        "detect log.jsonl --field text --expect watermarked --group-by pod --format html",
        "detect essay.txt --format statement",
        "detect class.zip --format statement",
        "evaluate log.jsonl --marked marked.jsonl --where text --format html",
        "trace suspect.txt --in marked.jsonl --format html",
        "trace suspect.txt --in marked.jsonl --format statement",
    ],
)
def test_each_kind_of_page_can_be_read_on_any_screen(opened, monkeypatch, command):
    monkeypatch.setenv("WMK_KEY", KEY)
    Path("essay.txt").write_text(f"{NO[0]}\n\n{YES[0]}\n{LONG_NAME}")
    Path("suspect.txt").write_text(f"{YES[0].replace(' the ', f' {LONG_NAME} ', 1)}\n\n{NO[0]}")
    Path("class.zip").write_bytes(files.zipped({f"{LONG_NAME}.txt": YES[0], "b.txt": NO[0]}))
    log_of([True] * 4, "marked.jsonl")
    rows = [{"id": LONG_NAME, "pod": LONG_NAME, "text": NO[0]}, {"text": NO[1]}, {"text": NO[2]}]
    write_lines(Path("log.jsonl"), [*rows, {"text": YES[0]}, {LONG_NAME: 1}])
    page = opened(*command.split())
    expect(page.locator("h1, h2").first).to_be_in_viewport()
    assert_readable(page)


def test_a_row_on_a_phone_gives_its_name_the_whole_width(opened):
    row = opened("detect", log_of([True, False]), *HTML).locator("tbody tr").first
    assert row.bounding_box()["height"] < 130
    assert row.locator("td").first.bounding_box()["width"] > 300


def test_a_long_log_prints_on_a_few_sheets_that_repeat_the_header(opened):
    log = log_of([not 300 <= number < 320 for number in range(500)])
    sheets = printed(opened("detect", log, *HTML, *GATE, "--group-by", "pod"))
    assert len(sheets) <= 10
    assert "".join(sheets).count("[breaks the gate]") == 20
    with_rows = [sheet for sheet in sheets if "chatcmpl" in sheet]
    assert len(with_rows) > 1 and all("Document Group Verdict" in sheet for sheet in with_rows)
    assert "this printout lists 30" in "".join(sheets)


def test_a_batchs_first_sheet_can_be_passed_on_alone(opened):
    Path("class.zip").write_bytes(files.zipped({"ann.txt": YES[0], "bo.txt": NO[0]}))
    flags = ("--key", KEY, "--format", "statement", "--operator", "The desk")
    sheet = printed(opened("detect", "class.zip", *flags))[0]
    assert re.search(r"Checked by The desk on \d{4}-\d\d-\d\d", sheet)
    assert "does not show who used a model" in sheet and "says nothing about who wrote" in sheet


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_passage_of_a_book_is_quoted_and_its_link_leads_to_its_line(opened, line_end):
    filler = "\n\n".join(NO)
    filler *= 70_000 // len(filler) + 1
    text = "\n\n".join([NO[0], YES[0], filler, YES[1], NO[1]])
    Path("book.txt").write_bytes(text.replace("\n", line_end).encode())
    page, lines = opened("detect", "book.txt", *HTML), text.split("\n")
    links = page.get_by_role("link", name="From paragraph").all()
    assert len(links) == 2
    for link, passage in zip(links, YES, strict=False):
        first, last = (
            int(n.replace(",", "")) for n in re.findall(r"[\d,]+", link.inner_text())[1:]
        )
        assert passage[200:260] in "\n".join(lines[first - 1 : last])
        link.click()
        assert 0 <= page.locator(":target").bounding_box()["y"] < PHONE[1]
        before = page.locator(":target").locator("xpath=preceding::*[@data-line][1]")
        assert first - 2 <= int(before.get_attribute("data-line").replace(",", "")) <= first
        assert passage in page.locator(".lined").text_content()
    number = len(lines) - NO[1].count("\n")
    start = page.locator(f'[data-line="{number:,}"] + *').text_content()
    assert start and NO[1].startswith(start)
    expect(page.get_by_text("but are not shown")).to_have_count(1)


def test_a_word_files_margin_counts_paragraphs_as_its_passages_do(run):
    paragraphs = [" ".join(text.split()) for text in (NO[0], YES[0])]
    Path("a.docx").write_bytes(files.docx("".join(map(files.paragraph, paragraphs))))
    page = lxml.html.fromstring(run("detect", "a.docx", *HTML).out)
    assert page.xpath("//@data-line") == ["\u00b6 1", "\u00b6 2"]


@pytest.mark.parametrize("count", [3, 59, 61, 100, 119, 121, 401, 1001, 99_991])
@pytest.mark.parametrize("place", [0, 0.31, 0.7, 0.9])
def test_the_chart_puts_an_outage_within_one_bin_of_its_place(count, place):
    start, passing = int(place * count), np.ones(count, np.bool_)
    end = start + max(count // 10, 1)
    passing[start:end] = False
    chart = rate_chart(np.ones(count, np.bool_), passing, None, [])
    figure = environment().get_template("layout/parts.html").module.figure
    drawn = lxml.html.fromstring(figure(chart, "Rate", "document", caller=str))
    bars = [
        [float(bar.get(name)[:-1]) for name in ("x", "width", "height")]
        for bar in drawn.find_class("bar")
    ]
    low = [(x, x + width) for x, width, height in bars if height < 100]
    one_bin = max(width for _, width, _ in bars)
    assert one_bin <= max(100 / 30, 100 / count + 0.01)
    assert -0.02 <= 100 * start / count - low[0][0] < one_bin
    assert -0.02 <= low[-1][1] - 100 * end / count < one_bin
    ticks = drawn.xpath("//text[@dy='19']")
    numbers = [int(tick.text.replace(",", "")) for tick in ticks]
    assert numbers == sorted(set(numbers)) and (count > 3 or numbers == [1, 2, 3])
    assert [float(tick.get("x")[:-1]) for tick in ticks] == pytest.approx(
        [100 * (number - 0.5) / count for number in numbers], abs=0.01
    )


def test_the_chart_shows_an_outage_and_its_alarm_at_their_lines_despite_short_replies(run):
    words = " ".join(YES).split(" ")
    replies = [" ".join(words[start : start + 80]) for start in range(0, len(words) - 80, 7)]
    write_lines(Path("good.jsonl"), [{"text": text} for text in replies[:60]])
    run("detect", "good.jsonl", "--key", KEY, "--no-locate", "--format=jsonl", "-o", "ref.jsonl")
    outage = [text[cut:] for cut in (0, 200) for text in NO][:10]
    texts = [*["Yes."] * 20, *replies[:50], *outage, *replies[:20]]
    log = write_lines(Path("log.jsonl"), [{"text": text} for text in texts])
    page = lxml.html.fromstring(run("detect", log, *HTML, *GATE, "--healthy", "ref.jsonl").out)
    (chart,) = page.xpath("//svg[@aria-label='Rate along the log']")
    empty = [float(x[:-1]) for x in chart.xpath("rect[@class='bar'][@height='0.0%']/@x")]
    assert empty == [70, 72, 74, 76, 78]
    assert chart.xpath("rect/@x")[0] == "20.0%"
    raised = int(re.search(r"from there to log.jsonl:(\d+)", page.text_content())[1])
    assert chart.xpath("line[@class='raised']/@x1") == [f"{raised - 0.5}%"]


@pytest.mark.parametrize(
    ("marks", "flags", "first"),
    [
        ([False] * 50 + [True, False, None], (), [51, 53]),
        ([True] * 50 + [False], (), [51]),
        ([False] * 50 + [True, None], GATE, [52, 1]),
    ],
)
def test_the_rows_that_matter_come_first(run, marks, flags, first):
    page = lxml.html.fromstring(run("detect", log_of(marks), *HTML, *flags, "--field", "text").out)
    names = page.xpath("//tr/td[1]")[: len(first)]
    assert [int(re.search(r":(\d+)", own.text_content())[1]) for own in names] == first


def test_a_gate_that_passed_looks_so_and_no_row_says_that_it_broke(opened):
    log, colours = log_of([True] * 9 + [False]), set()
    for rate, outcome, breaking in ((0.9, "passed", 0), (0.95, "failed", 1)):
        page = opened("detect", log, *HTML, *GATE, "--min-rate", rate)
        expect(page.locator("h1")).to_have_text(f"Gate {outcome}")
        expect(page.get_by_text("breaks the gate")).to_have_count(breaking)
        expect(page.get_by_text("an allowed breach")).to_have_count(1 - breaking)
        colours.add(page.locator(".banner").first.evaluate("e => getComputedStyle(e).background"))
    assert len(colours) == 2


def test_the_terminal_says_that_a_row_breaks_the_gate_only_if_none_is_allowed(run):
    scan = ("detect", log_of([True] * 9 + [False]), "--key", KEY, *GATE)
    assert "[breaks the gate]" in run(*scan).out
    allowed = run(*scan, "--min-rate", 0.9).out
    assert ("[a breach]" in allowed, "Gate passed" in allowed) == (True, True)


@pytest.mark.parametrize("path", ["1Ab", "1AbCdEfGhIjKlMnOpQrStUvWxYz0123456789/edit?usp=sharing"])
def test_a_link_is_headed_as_not_opened(run, path):
    Path("essay.txt").write_text(f"docs.example.org/document/d/{path}")
    page = run("detect", "essay.txt", "--key", KEY, "--format", "statement").out
    assert lxml.html.fromstring(page).findtext(".//h2").startswith("The link was not opened")
    assert "what chance gives" not in page


def test_a_word_file_that_is_cut_short_is_not_called_a_zip(run):
    Path("cut.docx").write_bytes(files.zipped({"word/document.xml": NO[0]})[:99])
    assert "it is damaged (perhaps cut short)" in run("detect", "cut.docx", "--key", KEY).err


def test_a_books_unmarked_text_is_drawn_around_chance():
    z_scores = np.random.default_rng(0).normal(size=200_000)
    size = len(z_scores)
    trace = SimpleNamespace(z_scores=z_scores, scored=np.ones(size), starts=np.arange(size))
    assert abs(np.mean([up for _, up in evidence_chart(trace, [], size).line])) < 0.3


def test_a_passage_in_a_book_is_not_said_to_be_none_of_it(run):
    Path("book.txt").write_text("\n\n".join([NO[0]] * 150 + [YES[0]]))
    shown = " ".join(run("detect", "book.txt", "--key", KEY).out.split())
    assert "make up under 1% of the text" in shown


@pytest.mark.parametrize("flags", [(), ("--pool",)])
def test_each_row_has_its_group(run, flags):
    scan = ("detect", log_of([True, False] * 2), "--group-by", "pod", *flags)
    rows = lxml.html.fromstring(run(*scan, *HTML).out).xpath("//tr[td[@data-label='Group']]")
    found = {(row[1].text_content(), "detected" in row[2].text_content()) for row in rows}
    assert found == {("a", True), ("b", False)}
    shown = re.findall(
        r"^(detected|not detected) .*  ([ab])  +log", run(*scan, "--key", KEY).out, re.M
    )
    assert set(shown) == {("detected", "a"), ("not detected", "b")}
    assert ("log.jsonl (group a)" in rows[0].text_content()) == bool(flags)
