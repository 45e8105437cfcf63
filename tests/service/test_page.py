import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdfium2 import PdfDocument

from tests.inputs.files import PICTURE, pdf, zipped
from tests.support import MARKED, UNMARKED

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE, LAPTOP = (360, 640), (1280, 800)
both_sizes = pytest.mark.parametrize("page", [PHONE, LAPTOP], indirect=True, ids=str)


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (path := next(filter(None, found), None)):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture
def page(browser, server, request):
    """At a phone's size by default. It must load nothing from elsewhere, and no script may fail."""
    width, height = getattr(request, "param", PHONE)
    page, requests, errors = browser.new_page(viewport={"width": width, "height": height}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.url)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
    assert not errors
    assert all(url.removeprefix("blob:").startswith(server.url) for url in requests)


def test_from_an_upload_to_a_download_that_verifies(page, server, verify):
    essay = Path("<img src=x> essay.txt")
    essay.write_text(MARKED[0]["text"])
    page.get_by_label("Access token").fill(server.tokens["university"])
    page.get_by_label("Or choose a file").set_input_files(essay)
    page.get_by_role("button", name="Check").click()
    statement = page.frame_locator("iframe").locator("body")
    expect(statement).to_contain_text("All or part of this text carries a watermark")
    expect(statement).to_contain_text(essay.name)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the signed statement").click()
    assert download.value.suggested_filename.endswith(" essay-statement.html")
    download.value.save_as("statement.html")
    assert verify("statement.html", essay).status == 0
    page.get_by_role("button", name="Remove the file").click()
    expect(page.locator("#result")).to_be_hidden()


def test_by_keyboard_alone(page, server):
    def send(token):
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.insert_text(token)
        page.keyboard.press("Enter")

    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.insert_text(UNMARKED[0]["text"])
    page.keyboard.press("Shift+Tab")
    send("wrong")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    send(server.tokens["trusted"])
    expect(page.locator(":focus")).to_have_text("No watermark was found")
    page.keyboard.press("Tab")
    with page.expect_download():
        page.keyboard.press("Enter")


def check_file(page, server, name, data):
    Path(name).write_bytes(data)
    page.get_by_label("Access token").fill(server.tokens["trusted"])
    page.get_by_label("Or choose a file").set_input_files(name)
    page.get_by_role("button", name="Check").click()


@both_sizes
def test_a_zip_of_ten_essays_names_its_three_marked_ones_on_the_first_screen(page, server):
    members = {f"pupil-{n}.txt": UNMARKED[n % len(UNMARKED)]["text"] for n in range(10)}
    members |= {f"pupil-{3 * n + 2}.txt": MARKED[n]["text"] for n in range(3)}
    check_file(page, server, "class.zip", zipped(members))
    for number in (2, 5, 8):
        row = page.get_by_role("row").filter(has_text=f"pupil-{number}.txt")
        expect(row).to_contain_text("carries a watermark")
        expect(row).to_be_in_viewport(ratio=1)


@both_sizes
def test_each_message_lies_inside_the_window(page, server):
    def is_shown(words):
        expect(page.get_by_role("alert")).to_contain_text(words)
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)

    check = page.get_by_role("button", name="Check")
    check.click()
    is_shown("Enter your access token")
    page.get_by_label("Access token").fill("wrong")
    check.click()
    is_shown("Paste a text")
    page.get_by_label("Paste the text").fill("Some words.")
    check.click()
    is_shown("not known")
    check_file(page, server, "photo.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(range(256)))
    is_shown("Nothing was checked")
    expect(page.get_by_role("alert")).not_to_contain_text(re.compile("UTF-8|--"))


def test_a_batch_with_an_unread_essay_is_not_headed_as_clean(page, server):
    check_file(
        page, server, "a.zip", zipped({"a.txt": UNMARKED[0]["text"], "<b>.pdf": pdf(PICTURE)})
    )
    expect(page.locator("#conclusion")).to_have_text("1 of these 2 could not be checked")
    expect(page.get_by_role("row").filter(has_text="<b>.pdf")).to_contain_text("scanned")


def test_printing_gives_each_statement_a_sheet_and_leaves_out_the_form(page, server):
    check_file(page, server, "a.zip", zipped({f"{n}.txt": MARKED[n]["text"] for n in range(2)}))
    page.evaluate("window.print = () => { window.asked = true; }")
    page.get_by_role("button", name="Print").click()
    assert page.evaluate("window.asked")
    sheets = [sheet.get_textpage().get_text_range() for sheet in PdfDocument(page.pdf())]
    assert [sheet.split(":")[0][:26] for sheet in sheets[1:]] == [
        f"Watermark statement {number} of 2" for number in (1, 2)
    ]
    assert "Access token" not in "".join(sheets)


def test_a_file_dropped_on_the_statement_takes_the_last_verdict_away(page, server):
    check_file(page, server, "a.txt", MARKED[0]["text"].encode())
    expect(page.frame_locator("iframe").locator("h2")).to_be_visible()
    page.evaluate(
        "() => { const dataTransfer = new DataTransfer();"
        "dataTransfer.items.add(new File(['Words.'], 'next.txt'));"
        "const event = new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true });"
        "document.querySelector('iframe').contentDocument.body.dispatchEvent(event); }"
    )
    expect(page.locator("#result")).to_be_hidden()
    expect(page.get_by_label("Or choose a file")).to_have_value(re.compile("next.txt"))


def test_a_dropped_folder_is_explained(page):
    Path("essays").mkdir()
    data = {"items": [], "files": [str(Path("essays").resolve())], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 99, "y": 99, "data": data})
    expect(page.get_by_role("alert")).to_contain_text("That is a folder")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)


def test_a_dropped_file_that_cannot_be_read_gives_no_verdict(page, server):
    page.get_by_label("Access token").fill(server.tokens["trusted"])
    dropped = page.evaluate_handle(
        "() => { const data = new DataTransfer();"
        "data.items.add(new File(['%PDF-1.7'], 'scan.pdf')); return data; }"
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was checked: scan.pdf")
    expect(page.locator("#result")).to_be_hidden()
