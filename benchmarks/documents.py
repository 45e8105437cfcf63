"""What is left of a mark in documents, mail, copies and screenshots; and what reading them costs.

Needs pandoc, soffice, chromium, tesseract and poppler. Files are made once, and kept in --folder.
"""

import argparse
import csv
import re
import shutil
import statistics
import subprocess
import tempfile
import textwrap
import time
from email.message import EmailMessage
from functools import partial
from pathlib import Path

from common import prose, read_rows, run_sections
from PIL import Image

import wmk
from wmk.inputs.reader import Reader
from wmk.text.restoring.copies import TAMPERING, restorations

PANDOC = ["pandoc", "-f", "commonmark+smart"]
CHROMIUM = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
THEMES = {
    "screenshot, light": "color: #0d0d0d; background: #fff",
    "screenshot, dark": "color: #ececec; background: #212121",
}
MENU = "<nav>" + "".join(f'<a href="/{n}">Section number {n}</a>' for n in range(20)) + "</nav>"
COLUMNS = (
    "<style>@page {size: 8.5in 5.5in} body {columns: 2; column-fill: auto; text-align: justify;"
    "font: 12pt 'Liberation Serif'}</style>"
)


def run(*command, text=None):
    given = None if text is None else text.encode()
    done = subprocess.run(list(map(str, command)), input=given, capture_output=True, check=True)
    return done.stdout.decode()


def office(folder, form, paths, *options):
    with tempfile.TemporaryDirectory() as profile:
        settings = [f"-env:UserInstallation={Path(profile).as_uri()}", "--headless", *options]
        run("soffice", *settings, "--convert-to", form, "--outdir", folder, *paths)


def printed(html, path):
    page = path.with_suffix(".html")
    page.write_text(html, "utf-8")
    run(*CHROMIUM, f"--print-to-pdf={path}", page.resolve())
    page.unlink()


def mail(body, html=None, **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.org", "Essay"
    message.set_content(body, **options)
    if html:
        message.add_alternative(html, subtype="html")
    return bytes(message)


def new_path(root, form, number, suffix):
    (root / form).mkdir(parents=True, exist_ok=True)
    return root / form / f"{number:03}{suffix}"


def make_files(texts, root):
    """A folder for each form, with a file for each text."""

    path = partial(new_path, root)
    for n, text in enumerate(texts):
        body = run(*PANDOC, "-t", "html", text=text)
        plain = run(*PANDOC, "-t", "plain", "--wrap=none", text=text)
        head = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Essay</title>'
        run(*PANDOC, "-o", path("Word, by pandoc", n, ".docx"), text=text)
        run(*PANDOC, "-o", path("sources", n, ".odt"), text=text)
        page = f"{head}{MENU}<div>{body}</div><footer>Terms. Privacy.</footer>"
        path("page", n, ".html").write_text(page, "utf-8")
        printed(head + body, path("PDF, by Chromium", n, ".pdf"))
        printed(head + COLUMNS + body, path("PDF, two columns", n, ".pdf"))
        wrapped = "\n".join(textwrap.fill(line, 68) for line in plain.splitlines())
        quoted = "Is this yours?\n\n" + textwrap.indent(wrapped, ">> ", lambda _: True)
        path("mail, quoted twice", n, ".eml").write_bytes(mail(quoted))
        path("mail, plain and HTML", n, ".eml").write_bytes(mail(wrapped, body, cte="base64"))
        path("text, quoted twice", n, ".txt").write_text(quoted, "utf-8")
        copied = re.sub(r"(?m)^ *(?:\d+\.|-) +", "", re.sub(r"\n+", "\n", plain))
        path("text, copied from a chat", n, ".txt").write_text(copied, "utf-8")
    sources = sorted((root / "sources").iterdir())
    office(root / "Word, by LibreOffice", "docx", sources)
    office(root / "PDF, by LibreOffice", "pdf", sources)
    office(root / "page, by LibreOffice", "html", sources)
    shutil.rmtree(root / "sources")
    for n, pdf in enumerate(sorted((root / "PDF, by LibreOffice").iterdir())):
        run("pdftotext", pdf, path("text, copied from a PDF", n, ".txt"))


def make_office_files(texts, root):
    path = partial(new_path, root)
    for n, text in enumerate(texts):
        for form in ("odt", "rtf", "epub", "pptx", "tex"):
            run(*PANDOC, "-s", "-o", path(f"{form}, by pandoc", n, f".{form}"), text=text)
        with path("sources", n, ".csv").open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerow([text])
        cues = (
            f"{at + 1}\n00:00:{at:02},000 --> 00:00:{at:02},900\n{line}\n"
            for at, line in enumerate(textwrap.wrap(" ".join(text.split()), 42))
        )
        path("srt", n, ".srt").write_text("\n".join(cues), "utf-8")
    conversions = {
        "odt, by pandoc": ("doc", "odt", "rtf", "epub"),
        "pptx, by pandoc": ("ppt", "pptx", "odp"),
        "sources": ("xls", "xlsx", "ods"),
    }
    for source, wanted in conversions.items():
        paths = sorted((root / source).iterdir())
        options = ["--infilter=CSV:44,34,76"] if source == "sources" else []  # UTF-8
        for form in wanted:
            office(root / f"{form}, by LibreOffice", form, paths, *options)
    shutil.rmtree(root / "sources")


def make_pictures(texts, root):
    """Screenshots of a chat window at one pixel a point, and a print scanned at 150 dpi."""
    for folder in (*THEMES, "scanned PDF"):
        (root / folder).mkdir(parents=True)
    page, pdf = root / "page.html", root / "printed.pdf"
    for n, text in enumerate(texts):
        body = '<!doctype html><meta charset="utf-8">' + run(*PANDOC, "-t", "html", text=text)
        for theme, colours in THEMES.items():
            style = f"<style>body {{font: 15px/1.5 sans-serif; margin: 24px; {colours}}}</style>"
            page.write_text(body + style, "utf-8")
            shot = f"--screenshot={root / theme / f'{n:03}.png'}"
            run(*CHROMIUM, "--window-size=760,1100", shot, page.resolve())
        printed(body, pdf)
        run("pdftoppm", "-r", 150, "-gray", "-singlefile", pdf, root / "scan")
        Image.open(root / "scan.pgm").save(root / "scanned PDF" / f"{n:03}.pdf", resolution=150)
    for made in (page, pdf, root / "scan.pgm"):
        made.unlink()


def forms(texts, root, make=make_files):
    if not root.exists():
        make(texts, root)
    return sorted(root.iterdir())


def detector(arguments, **options):
    marks = wmk.load_watermarks(arguments.config)
    return wmk.Detector(next(mark for mark in marks if mark.name == arguments.watermark), **options)


def kept(arguments, make=make_files, ocr=False):
    rows = [row for row in read_rows(arguments.marked) if row.get("kind", "marked") == "marked"]
    texts = [row["text"] for row in rows[: arguments.texts]]
    scanner = detector(arguments, locate=False)
    before = [result.log10_p for result in scanner.detect_many(texts)]
    for form in forms(texts, arguments.folder / make.__name__ / arguments.marked.stem, make):
        start = time.perf_counter()
        results = list(scanner.scan([form], ocr=ocr))
        seconds = (time.perf_counter() - start) / len(texts)
        shares = [new.log10_p / old for new, old in zip(results, before, strict=True)]
        found = sum(result.verdict == "detected" for result in results)
        yield (
            f"{form.name}: mean share of log p {statistics.mean(shares):.2f}, least "
            f"{min(shares):.2f}; {found} of {len(texts)} detected; {seconds:.2f} s a file"
        )


def false_alarms(arguments, keys=25, alpha=0.05):
    """Each text is tried under many keys, since making its files is what takes the time."""
    rows = read_rows(arguments.human)
    texts = [row["text"] for row in rows[:: len(rows) // arguments.texts]][: arguments.texts]
    folders = forms(texts, arguments.folder / arguments.human.stem)
    results = [
        result
        for key in range(1, keys + 1)
        for result in wmk.Detector(key=key * 7919, alpha=alpha).scan(folders)
    ]
    flagged = sum(result.verdict == "detected" for result in results)
    accused = sum(any(sign.kind in TAMPERING for sign in result.tampering) for result in results)
    yield f"{len(results)} trials: {flagged / len(results):.4f} flagged at alpha {alpha}"
    yield f"{accused} called tampered with"


def clean_text(arguments):
    texts = [row["text"] for row in read_rows(arguments.marked)]
    yield f"{sum(bool(restorations(text)) for text in texts)} of {len(texts)} have a restored copy"


def pages(arguments):
    """The clock is the wall's, since pdfium runs in a process of its own."""
    for count in (100, 1000):
        path = arguments.folder / f"{count}-pages.pdf"
        if not path.exists():
            texts = prose(arguments.human, 4)
            sheets = ("".join(f"<p>{next(texts)}" for _ in range(3)) for _ in range(count))
            html = "".join(f'<div style="break-before: page">{sheet}</div>' for sheet in sheets)
            printed(f'<meta charset="utf-8"><body style="font-size: 9pt">{html}', path)
        start = time.perf_counter()
        (document,) = Reader().read([str(path)])
        yield f"{len(document.page_starts)} pages: {time.perf_counter() - start:.1f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("marked", type=Path, help="JSON Lines of marked texts")
    parser.add_argument("human", type=Path, help="JSON Lines of texts by people")
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--watermark", required=True, help="the config's entry that marked them")
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--texts", type=int, default=40)
    sections = {
        "kept": kept,
        "office": partial(kept, make=make_office_files),
        "pictures": partial(kept, make=make_pictures, ocr=True),
        "false-alarms": false_alarms,
        "clean": clean_text,
        "pages": pages,
    }
    run_sections(sections, parser)
