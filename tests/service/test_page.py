import hashlib
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import LAPTOP, assert_readable, chromium, printed
from tests.inputs.files import PICTURE, pdf, zipped
from tests.support import MARKED, UNMARKED
from wmk.service.limits import Limits
from wmk.service.routes import page_and_headers

SMALL_PHONE = (360, 640)
both_sizes = pytest.mark.parametrize("page", [SMALL_PHONE, LAPTOP], indirect=True, ids=str)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, server, request):
    """At a phone's size by default. It must load nothing from elsewhere, and no script may fail."""
    width, height = getattr(request, "param", SMALL_PHONE)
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
    sheets = printed(page)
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


def check_text(page, server, text):
    page.get_by_label("Access token").fill(server.tokens["trusted"])
    page.get_by_label("Paste the text").fill(text)
    page.get_by_role("button", name="Check").click()


@pytest.mark.parametrize("page", [LAPTOP], indirect=True)
def test_the_page_and_its_answer_can_be_read_on_any_screen(page, server):
    members = {"W" * 90 + ".txt": MARKED[0]["text"], "b.txt": UNMARKED[0]["text"]}
    check_file(page, server, "a.zip", zipped(members))
    expect(page.frame_locator("iframe").locator("article")).to_have_count(2)
    assert_readable(page)


@both_sizes
def test_the_wait_is_announced_inside_the_window(page, server):
    page.route("**/v1/statement", lambda route: None)
    page.get_by_label("Paste the text").fill("Some words.")
    page.get_by_label("Access token").fill(server.tokens["trusted"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("Checking…")).to_be_in_viewport(ratio=1)
    page.unroute_all(behavior="ignoreErrors")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    download.value.save_as(download.value.suggested_filename)
    return Path(download.value.suggested_filename)


def test_a_pasted_text_can_be_downloaded_and_has_the_statements_hash(page, server, verify):
    check_text(page, server, f" {MARKED[0]['text']}\r\nCaf\u00e9 \U0001f600\n")
    statement, text = downloaded(page, "signed statement"), downloaded(page, "text that was")
    assert hashlib.sha256(text.read_bytes()).hexdigest() in statement.read_text()
    assert verify(statement, text).status == 0


@pytest.mark.parametrize("words", ["", "Words, as Word copies them."])
def test_a_pasted_picture_is_taken_as_the_file_unless_words_come_with_it(page, words):
    page.evaluate(
        "(words) => { const clipboardData = new DataTransfer();"
        "clipboardData.items.add(new File(['x'], 'image.png', { type: 'image/png' }));"
        "clipboardData.setData('text/plain', words);"
        "text.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true })); }",
        words,
    )
    assert page.get_by_label("Or choose a file").input_value().endswith("image.png") != bool(words)


@pytest.mark.parametrize("ocr", [False, True])
def test_screenshots_are_invited_only_where_they_can_be_read(ocr):
    page, _ = page_and_headers(Limits(), needs_token=False, signs=False, ocr=ocr)
    assert ("paste a screenshot" in page) == ocr


def test_a_file_that_was_saved_again_is_asked_for_again(page, server):
    Path("essay.txt").write_text("A draft.")
    page.get_by_label("Access token").fill(server.tokens["trusted"])
    page.get_by_label("Or choose a file").set_input_files("essay.txt")
    page.get_by_label("Or choose a file").evaluate("(input) => input.files[0].text()")
    Path("essay.txt").write_text(MARKED[0]["text"])
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_role("alert")).to_contain_text("essay.txt was changed or moved")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    check_file(page, server, "essay.txt", MARKED[0]["text"].encode())
    expect(page.locator("#conclusion")).to_contain_text("carries a watermark")


@pytest.mark.parametrize("status", [200, 401, 502])
def test_a_reply_that_is_not_the_services_gives_no_verdict(page, server, status):
    reply = {"status": status, "content_type": "text/html", "body": "<h2>Sign in</h2>"}
    page.route("**/v1/statement", lambda route: route.fulfill(**reply))
    check_text(page, server, "Some words.")
    expect(page.get_by_role("alert")).to_contain_text("was not from the watermark service")
    expect(page.locator("#result")).to_be_hidden()


def test_a_file_that_cannot_be_checked_is_refused_in_plain_words(page, server):
    for name, data, words in [
        ("large.txt", b"a " * 1_000_001, r"the limit is 2 MB"),
        ("empty.txt", b"", r"it is empty\.$"),
        ("cut.docx", b"PK\x03\x04" + bytes(99), r"it is damaged; get another copy"),
        ("essay.gdoc", b'{"doc_id": "1AbC", "email": "a@example.org"}', r"was not opened"),
    ]:
        check_file(page, server, name, data)
        expect(page.get_by_role("alert")).to_contain_text(re.compile(words))
