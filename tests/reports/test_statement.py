import base64
import hashlib
import json
import re
from html import escape, unescape
from pathlib import Path

import pytest

from tests.inputs import files
from tests.reports.test_signed import write_keys
from tests.support import CONFIG, KEY, MARKED, UNMARKED

STATEMENT = ("--format", "statement")
VERIFY = ("verify", "statement.html", "--public-key", "public.pem")
YES = MARKED[0]["text"]
FILLER = [row["text"] for row in UNMARKED]


def visible(page):
    body = page[page.index("<body>") : page.index("</body>")]
    return " ".join(unescape(re.sub("<[^>]*>", "", body)).split())


def quotes(page, kind):
    found = re.findall(rf'<span class="{kind}">(.*?)</span>', page.partition("<blockquote")[2])
    return [unescape(quote) for quote in found]


def test_a_partly_marked_text_gets_its_share_and_passage_and_nothing_technical(run):
    text = "\n\n".join([*FILLER[:2], YES, FILLER[2]])
    Path("essay.txt").write_text(text)
    page = run("detect", "essay.txt", "--config", CONFIG, *STATEMENT).out
    words = visible(page)
    assert "Part of this text carries a watermark" in words
    share = int(re.search(r"make up (\d+)% of the text", words)[1])
    assert 10 < share <= 100 * len(YES) / len(text)
    supported = quotes(page, "supported")
    assert all(part in ONE_LINE for quote in supported for part in quote.split(" [\u2026] "))
    assert hashlib.sha256(text.encode()).hexdigest() in words
    assert not re.search("token|p-value|alpha|g-value|gumbel|kgw|deepmind|-hf", words, re.I)
    assert "one changed word cannot be seen" in words


def test_a_paragraph_that_was_put_in_is_pointed_out_and_not_vouched_for(run):
    inserted = " ".join(FILLER[1].split()[:60]) + "."
    Path("a.txt").write_text("\n\n".join([YES, inserted, MARKED[1]["text"]]))
    page = run("detect", "a.txt", "--key", KEY, *STATEMENT).out
    assert "part of this text" in visible(page).lower() and "inserted" not in visible(page)
    report = run("detect", "a.txt", "--key", KEY, "--format", "html").out
    for view in (page, report):
        set_apart = quotes(view, "(?:stretch|gap)")
        assert any(inserted[100:140] in quote for quote in set_apart)
        assert not any(inserted[:40] in quote for quote in quotes(view, "supported"))


def test_no_stretch_is_left_out_of_a_statement_that_cannot_quote_everything(run):
    parts = zip(MARKED[:6], FILLER[:6], strict=True)
    Path("a.txt").write_text("\n\n".join(f"{row['text']}\n\n{filler}" for row, filler in parts))
    page = run("detect", "a.txt", "--key", KEY, *STATEMENT).out
    assert len(quotes(page, "(?:stretch|gap)")) >= 5


def test_a_word_files_quote_shows_its_words(run):
    first, *rest = ONE_LINE.split(" ")
    runs = files.run_of(first, "<w:b/>") + files.run_of(" " + " ".join(rest))
    assert "**" not in statement_of(run, "a.docx", files.docx(f"<w:p>{runs}</w:p>"))
    (record,) = run("detect", "a.docx", "--key", KEY, "--locate", "--format", "jsonl").records
    assert "*" not in record["spans"][0]["quote"]


def test_a_warning_about_a_template_is_on_each_page_and_is_signed(run):
    write_keys(1)
    Path("class").mkdir()
    for number, row in enumerate(UNMARKED * 2):
        Path(f"class/{number}.txt").write_text(f"{YES[:300]} {number} {row['text'][:200]}")
    page = run("detect", "class", "--key", KEY, *STATEMENT, "--sign", "private.pem").out
    articles = page.split("<article>")
    assert len(articles) > 10 and all("share much wording" in own for own in articles)
    assert "shared wording may be the cause" in page
    sealed = json.loads(base64.b64decode(page.rpartition("wmk-signed-1 ")[2].split()[0]))
    assert "share much wording" in sealed["warnings"][0]


def test_a_member_of_a_zip_has_its_own_hash_which_verifies(run):
    write_keys(1)
    members = {"ann.docx": files.docx(HUMAN), "bo.txt": YES.encode()}
    Path("class.zip").write_bytes(files.zipped(members))
    run("detect", "class.zip", "--key", KEY, *STATEMENT, "--sign=private.pem", "-o", VERIFY[1])
    articles = Path("statement.html").read_text().split("<article>")[1:]
    for article, (name, data) in zip(articles, members.items(), strict=True):
        Path(name).write_bytes(data)
        assert hashlib.sha256(data).hexdigest() in article
    assert run(*VERIFY, "class.zip", *members).status == 0
    Path("bo.txt").write_text(FILLER[0])
    assert run(*VERIFY, "bo.txt").status == 1


def test_a_batch_opens_on_its_table_and_names_what_was_not_read(run):
    members = {"ann.txt": FILLER[0], "bo.txt": YES, "cy.pdf": files.pdf(files.PICTURE)}
    Path("class.zip").write_bytes(files.zipped(members))
    page = run("detect", "class.zip", "--key", KEY, *STATEMENT).out
    rows = re.findall(r"<tr class.*?<bdi>(.*?)</bdi></td><td>(.*?)<", page)
    assert [name for name, _ in rows] == ["bo.txt", "cy.pdf", "ann.txt"]
    assert ("carries a watermark" in rows[0][1], "scanned" in rows[1][1]) == (True, True)
    for article, name in zip(page.split("<article>")[1:], members, strict=False):
        assert name in re.search("<h1>.*</h1>", article)[0]

    del members["bo.txt"]
    words = statement_of(run, "class.zip", files.zipped(members))
    assert words.startswith("Watermark statements 1 of these 2 could not be checked")


@pytest.mark.parametrize(
    ("text", "conclusion"),
    [(YES, "This text carries"), (FILLER[0], "No watermark was found"), ("Hi.", "cannot tell")],
    ids=["marked", "unmarked", "short"],
)
def test_conclusions_and_markup_that_stays_text(run, text, conclusion):
    Path("<img src=x>.txt").write_text(f"<script>x</script> {text}")
    page = run("detect", ".", "--key", KEY, *STATEMENT, "--operator", "<b>Records</b>").out
    assert not re.search("<script|<img|<b>Records", page)
    for shown in (conclusion, "<img src=x>.txt", "<b>Records</b>"):
        assert shown in visible(page)


def statement_of(run, name, data):
    Path(name).write_bytes(data)
    return visible(run("detect", name, "--key", KEY, *STATEMENT).out)


HUMAN = files.paragraph(escape(FILLER[0]))
ONE_LINE = " ".join(YES.split())
COMMENTED = '<w:p><w:r><w:commentReference w:id="1"/></w:r></w:p>'
COMMENT = f'<w:comment w:id="1">{files.paragraph(escape(ONE_LINE))}</w:comment>'
IN_A_PDF = f"/Annots[<</Subtype/Text/Rect[0 0 9 9]/Contents<feff{YES.encode('utf-16-be').hex()}>>>]"
OUTSIDE = {
    "deleted.docx": ("deleted text", files.docx(f"{HUMAN}<w:p>{files.deletion(ONE_LINE)}</w:p>")),
    "comment.docx": ("a comment", files.docx(HUMAN + COMMENTED, comments=COMMENT)),
    "header.docx": ("a header or footer", files.docx(HUMAN, hdr=files.paragraph(escape(ONE_LINE)))),
    "hidden.docx": (
        "hidden text",
        files.docx(f"{HUMAN}<w:p>{files.run_of(ONE_LINE, '<w:vanish/>')}</w:p>"),
    ),
    "comment.pdf": ("a comment", files.pdf(files.typeset(["My own words."]), page_keys=IN_A_PDF)),
    "hidden.html": ("hidden text", f"<p>{FILLER[0]}<p hidden>{ONE_LINE}".encode()),
    "aside.html": ("a menu, sidebar or footer", f"<p>{FILLER[0]}<aside>{ONE_LINE}".encode()),
}


@pytest.mark.parametrize("name", OUTSIDE)
def test_a_passage_outside_the_body_is_not_held_against_the_body(run, name):
    place, data = OUTSIDE[name]
    words = statement_of(run, name, data)
    assert f"A watermark was found in {place}, not in the body" in words
    assert f"In {place}:" in words
    assert not re.search(r"\d%|From paragraph|From page", words)


def test_the_share_is_that_of_the_body(run):
    comment = f'<w:comment w:id="1">{HUMAN}</w:comment>'
    commented = files.docx(files.paragraph(escape(ONE_LINE)) + COMMENTED, comments=comment)
    edited = files.docx(files.with_words_replaced(YES, every=3))
    for data, least, most in ((commented, 70, 100), (edited, 30, 80)):
        words = statement_of(run, "a.docx", data)
        assert least <= int(re.search(r"up (\d+)% of the body", words)[1]) <= most
    assert "before its tracked changes" in words
    assert "partly in deleted text" in words


def test_what_limits_a_result_is_said_in_its_conclusion(run):
    scan = files.pdf(
        files.typeset(["I confirm that this essay is my own work."]) + files.PICTURE,
        files.typeset(FILLER[0].split()[:50]),
    )
    conclusion, _, rest = statement_of(run, "a.pdf", scan).partition("What this shows")
    assert "in the part that could be read" in conclusion
    assert "Page 1 is scanned" in conclusion
    assert "Not checked" in conclusion and "Not checked" not in rest
    quoting = bytes(files.mail(f"Is this yours?\n\n> {ONE_LINE}"))
    assert "Someone else may have written" in statement_of(run, "a.eml", quoting)
    scripted = f"<p>Hello.<script>{YES}</script>".encode()
    assert "a reader does not see" in statement_of(run, "a.html", scripted)


def test_a_signed_statement_covers_its_words_and_its_file(run):
    write_keys(1)
    Path("a.txt").write_text(YES)
    flags = ("--key", KEY, "--sign", "private.pem", "--operator", "Records office")
    run("detect", "a.txt", *flags, *STATEMENT, "-o", "statement.html")
    page = Path("statement.html").read_text()
    Path("statement.html").write_bytes(page.replace("\n", "\r\n").encode())
    ran = run(*VERIFY, "a.txt")
    assert (ran.status, "Records office" in ran.out) == (0, True)
    forgeries = [
        page.replace("carries a", "carries no"),
        page.replace("Records office", "Another office"),
        page.replace("</style>", "h2 { display: none }</style>"),
        page + "<p>Withdrawn.</p>",
        "<p>Withdrawn.</p>" + page,
        page[: page.rindex("<!--")],
        page[:-20] + "AAAA" + page[-16:],
    ]
    for forged in forgeries:
        Path("statement.html").write_text(forged)
        assert run(*VERIFY).status == 1
    Path("statement.html").write_text(page)
    Path("a.txt").write_text(YES + ".")
    assert run(*VERIFY, "a.txt").status == 1
    report = json.loads(run("detect", "a.txt", *flags).out)
    assert report["provenance"]["operator"] == "Records office"
