import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import random
import sys
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import wmk
from tests.inputs.files import PICTURE, docx, mail, paragraph, pdf, typeset, zipped
from tests.support import DATA, KEY
from wmk.inputs import limits
from wmk.inputs.containers.file import Budget, File
from wmk.inputs.containers.sandbox import SANDBOX
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader
from wmk.text.restoring.copies import TAMPERING

if sys.version_info >= (3, 14):
    from compression import zstd

    zstd_zipfile = zipfile
else:
    from backports import zstd
    from backports.zstd import zipfile as zstd_zipfile

DOCUMENTS = DATA / "documents"
PROSE = (
    "The tide went out before dawn, and the boats lay on their sides in the mud until the water "
    "came back to lift them one after another, as it had on every morning that anyone could recall."
)
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}
SAMPLES = {
    "a.docx": docx(paragraph(PROSE)),
    "a.pdf": pdf(typeset([PROSE], size=5)),
    "a.html": f"<!doctype html><p>{PROSE}".encode(),
    "a.eml": bytes(mail(PROSE, cte="base64")),
    "a.zip": zipped({"essay.txt": PROSE}),
    **{f"a.txt.{suffix}": pack(PROSE.encode()) for suffix, pack in COMPRESSORS.items()},
}


def read(name, content, **options):
    data = content.encode() if isinstance(content, str) else bytes(content)
    return list(Reader(ReadOptions(**options)).read_bytes(name, data))


def text_of(name, content):
    (document,) = read(name, content)
    assert document.error is None
    return document.text


def error_of(name, content):
    return str(read(name, content)[-1].error)


def original(name):
    return (DOCUMENTS / f"{name.split('.')[0]}.md").read_text("utf-8")


@pytest.mark.parametrize(
    "name",
    [
        "synthid-2.docx",
        "synthid-2.pdf",
        "synthid-2.base64.eml",
        "synthid-5.columns.pdf",
        "synthid-9.html",
        "synthid-17.columns.pdf",
        "synthid-17.libreoffice.docx",
        "synthid-17.libreoffice.pdf",
    ],
)
def test_what_the_model_wrote_is_given_back(name):
    assert text_of(name, (DOCUMENTS / name).read_bytes()) == original(name).strip()


def test_the_mark_survives_and_is_not_called_tampering():
    paths = [path for path in sorted(DOCUMENTS.glob("*-*")) if path.suffix != ".md"]
    detector = wmk.Detector(key=KEY)
    before = detector.detect_many([original(path.name) for path in paths])
    for path, plain, result in zip(paths, before, detector.scan(paths), strict=True):
        assert result.log10_p < 0.85 * plain.log10_p, path.name
        assert not {sign.kind for sign in result.tampering} & set(TAMPERING)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_container_is_told_by_its_bytes_on_disk_and_on_stdin(name, monkeypatch):
    Path(name).write_bytes(SAMPLES[name])
    Path("nameless").write_bytes(SAMPLES[name])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAMPLES[name])))
    reader = Reader(digests={})
    documents = list(reader.read([name, "nameless", "-"]))
    assert [(d.text, d.whole_file) for d in documents] == [(PROSE, False)] * 3
    digest = hashlib.sha256(SAMPLES[name]).hexdigest()
    assert reader.digests == dict.fromkeys([name, "nameless", "-"], digest)


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_is_never_a_crash(name):
    chance = random.Random(0)
    for _ in range(25):
        data = bytearray(SAMPLES[name])
        for at in chance.sample(range(len(data)), 3):
            data[at] = chance.randrange(256)
        reader = Reader(digests={})
        assert list(reader.read_bytes(name, bytes(data))) or reader.passed_over.counts
        assert reader.digests == {name: hashlib.sha256(data).hexdigest()}


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"a.html", "a.eml"}))
def test_a_file_cut_short_is_an_error(name):
    assert "damaged" in error_of(name, SAMPLES[name][:60])


def test_a_log_on_a_pipe_is_not_waited_for():
    reading, writing = os.pipe()
    os.write(writing, b'{"text": "a"}\n')
    os.set_blocking(reading, False)  # so a read too many fails, and does not hang
    file = File("-", "-", lambda size: os.read(reading, size), "utf-8", Budget())
    assert file.stream().read1(100) == b'{"text": "a"}\n'
    os.close(reading), os.close(writing)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_records_keep_their_format_and_all_their_streams(suffix):
    name, pack = f"a.csv.{suffix}", COMPRESSORS[suffix]
    documents = read(name, pack(b"Title\n\nid;text\n1;one\n") + pack(b"2;two\n"))
    assert [(d.source, d.text) for d in documents] == [(name, "one"), (name, "two")]


def test_parquet_is_read_from_memory_and_from_a_zip():
    pyarrow.parquet.write_table(pyarrow.table({"text": [PROSE]}), saved := io.BytesIO())
    assert text_of("upload", saved.getvalue()) == PROSE
    assert text_of("a.zip", zipped({"a.parquet": saved.getvalue()})) == PROSE


def test_members_are_read_as_a_folders_files_are():
    members = {
        "essays/a.docx": SAMPLES["a.docx"],
        "b.eml": bytes(mail("", attachments={"\u00e9.pdf": SAMPLES["a.pdf"]})),
        "old.msg": b"\xd0\xcf\x11\xe0\0",
        "plan.vsdx": zipped({"[Content_Types].xml": "", "visio/document.xml": ""}),
        "old.wpd": b"\xffWPC\0",
        "logo.png": b"\x89PNG\0",
        "app/.env": "WMK_KEY=1",
        "drafts/c.txt": PROSE,
        "__MACOSX/._a.txt": b"\0\5\x16\7",
    }
    reader = Reader(ReadOptions(exclude=["drafts/"]))
    found = [(d.source, d.text) for d in reader.read_bytes("c.zip", zipped(members))]
    assert found == [("c.zip/b.eml/\u00e9.pdf", PROSE), ("c.zip/essays/a.docx", PROSE)]
    assert reader.passed_over.files == {
        "unreadable_files": ["c.zip/old.msg", "c.zip/old.wpd", "c.zip/plan.vsdx"],
        "binary_files": ["c.zip/logo.png"],
        "wmk_files": ["c.zip/app/.env"],
        "ignored": ["c.zip/drafts/c.txt"],
    }
    strict = read("c.zip", zipped(members), unreadable_is_error=True, exclude=["c.zip/*.vsdx"])
    assert [d.source for d in strict if d.error] == ["c.zip/old.msg", "c.zip/old.wpd"]


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zstd_zipfile.ZIP_ZSTANDARD]
)
def test_only_the_samples_of_an_inspect_log_are_read(method):
    record = json.dumps({"text": PROSE})
    members = {"header.json": record, "_journal/start.json": record, "samples/1.json": record}
    (document,) = read("a.eval", zipped(members, method, zstd_zipfile))
    assert (document.source, document.text) == ("a.eval/samples/1.json", PROSE)


def test_a_flag_for_records_is_not_ignored_in_silence():
    assert "--field" in str(read("a.docx", SAMPLES["a.docx"], field="answer")[0].notes[0])


def test_a_locked_member_is_named():
    data = bytearray(SAMPLES["a.zip"])
    data[data.index(b"PK\1\2") + 8] |= 1
    assert "password" in str(read("a.zip", data, unreadable_is_error=True)[0].error)


def test_bombs_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE", 2**21)
    monkeypatch.setattr(limits, "MAX_MEMBERS", 20)
    monkeypatch.setattr(limits, "MAX_TAGS", 1000)
    monkeypatch.setattr(limits, "MAX_WORD_PARAGRAPHS", 100)
    blank = b'{"text": "a"}' + b"\n" * 2**22
    for suffix, pack in COMPRESSORS.items():
        assert "decompresses" in error_of(f"a.jsonl.{suffix}", pack(blank))
    small = zipped({"a.jsonl": blank[: 2**20]})
    documents = read("a.zip", zipped({f"{n}.zip": small for n in range(10)}))
    assert len(documents) <= 3
    assert (documents[-1].source, "decompresses" in str(documents[-1].error)) == ("a.zip", True)
    assert "files" in error_of("a.zip", zipped({f"{n}.txt": "a" for n in range(21)}))
    assert "tags" in error_of("a.docx", docx("<w:p/>" * 1001))
    assert "paragraphs" in error_of("a.docx", docx("<w:p/>" * 101))
    assert "tags" in error_of("a.html", "<div>" * 1001)
    assert "header" in error_of("a.eml", 'Content-Type: text/plain; a="' + ";" * 20_000)
    entity = '<!DOCTYPE a [<!ENTITY b "c">]><a/>'
    assert "entities" in error_of("a.docx", zipped({"word/document.xml": entity}))
    nested = b"words"
    for _ in range(limits.MAX_PACKING_DEPTH + 1):
        nested = zipped({"a.zip": nested})
    assert "levels" in error_of("a.zip", nested)


def test_a_decoder_may_not_take_any_memory_it_likes(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DECODER_MEMORY", 2**20)
    assert "decoder" in error_of("a.xz", lzma.compress(b"words"))
    assert "decoder" in error_of("a.zst", zstd.compress(b"words " * 2**19))


def test_no_text_in_a_word_file_is_left_out():
    texts = [PROSE.replace(" ", f" w{letter} ") for letter in "abcdefg"]
    cell, box, footnote, comment, deleted, header, inserted = texts
    body = (
        f"<w:tbl><w:tr><w:tc>{paragraph(cell)}</w:tc></w:tr></w:tbl>"
        f"<w:p><w:r><w:pict><v:shape><v:textbox><w:txbxContent>{paragraph(box)}</w:txbxContent>"
        '</v:textbox></v:shape></w:pict><w:footnoteReference w:id="1"/>'
        f'<w:commentReference w:id="1"/></w:r><w:del><w:r><w:delText>{deleted}</w:delText></w:r>'
        "</w:del></w:p>"
    )
    data = docx(
        body,
        {"word/afchunk.htm": f"<p>{inserted}"},
        footnotes=f'<w:footnote w:id="1">{paragraph(footnote)}</w:footnote>',
        comments=f'<w:comment w:id="1">{paragraph(comment)}</w:comment>',
        hdr=paragraph(header) + paragraph("Essay, second term"),
    )
    document, chunk = read("a.docx", data)
    assert [document.text.count(text) for text in texts[:-1]] == [1, 1, 1, 1, 0, 0]
    earlier, other = document.renderings[0], document.renderings[-1]
    assert [earlier.text.count(text) for text in texts[:-1]] == [1, 1, 1, 1, 1, 0]
    outside = {each.kind: earlier.text[each.start : each.end] for each in earlier.asides}
    assert outside == {"deleted": deleted, "comment": f"Comment [1]\n\n{comment}"}
    assert [a.kind for a in other.asides if header in other.text[a.start : a.end]] == ["header"]
    assert "second term" not in document.text
    assert (chunk.source, chunk.text) == ("a.docx/word/afchunk.htm", inserted)


def test_a_page_is_written_out_as_markdown():
    page = """<html><title>Blog</title><nav><a href="/">Home</a></nav><script>x = "<p>a"</script>
        <b style="font-weight:normal"><h3>On\n tides</h3></b><p>It&rsquo;s <em>not</em>
        <span style="font-weight:700">one </span>e&shy;bb,<br>but two:</p>
        <ol start="4"><li><b>Spring</b>: high<ul><li>a</li><li>b</li></ul></li><li>Neap</li></ol>
        <pre><code>if x:\n    y = 2 * z</code></pre><div><a href="/next">Next post</a></div>
        <table><tr><td>a</td><td>b</td></tr><tr><td><p>c</p></td><td><p>d</td></tr></table>
        <footer>All rights reserved.</footer>"""
    (document,) = read("a.html", page)
    assert document.text == (
        "### On tides\n\nIt's *not* **one** e\xadbb,\nbut two:\n\n4. **Spring**: high\n   - a\n"
        "   - b\n5. Neap\n\n```\nif x:\n    y = 2 * z\n```\n\n| a | b |\n|---|---|\n| c | d |"
    )
    source, plain = document.renderings
    assert (source.text, source.whole_file) == (page, True)
    assert plain.text.startswith("On tides\n\nIt's not one ebb")
    assert not read("a.zip", zipped({"a.html": page}))[0].renderings[0].whole_file
    assert read("a.html", page, input_format="text")[0].text == page


def test_prose_is_kept_wherever_a_page_puts_it():
    assert text_of("a.html", f"<p>Hello</p><aside>{PROSE}</aside>") == f"Hello\n\n{PROSE}"
    assert text_of("a.html", "<div>" * 3000 + PROSE) == PROSE
    assert "nest" in error_of("a.html", "<div>" * 6000 + PROSE)
    assert PROSE in text_of("a.html", f"<script>show('{PROSE}')</script>")


def test_a_page_is_decoded_as_it_declares():
    page = '<meta charset="iso-8859-1"><p>caf\u00e9 \u2014'
    assert text_of("a.html", page.encode("cp1252")) == "caf\u00e9 \u2014"
    assert read("a.html", page.encode("utf-16"), encoding="utf-16")[0].text == "caf\u00e9 \u2014"
    for wide in ("utf-16", "utf-16-le"):
        assert "--encoding" in error_of("a.html", page[:-3].encode(wide))


@pytest.mark.parametrize("name", ["a.html", "a.eml"])
def test_markup_in_a_text_file_is_scored_as_it_is_and_as_it_shows(name):
    (document,) = read("a.txt", SAMPLES[name])
    assert (document.text.encode(), document.whole_file) == (SAMPLES[name], True)
    assert [rendering.text for rendering in document.renderings] == [PROSE]


def test_a_letter_that_a_model_wrote_is_not_mail():
    letter = f"From: Ada\nTo: Charles\nSubject: Tides\n\n{PROSE}"
    assert text_of("answer", letter) == letter


def test_every_part_of_a_mail_is_read():
    message = mail("The plain version.", "<p>The <b>rich</b> version.</p>")
    message.add_attachment(mail(PROSE, attachments={"a.docx": SAMPLES["a.docx"]}))
    message.add_attachment("caf\u00e9", charset="latin-1", filename="note.txt")
    body, *others = read("m.eml", message)
    assert body.text == "The **rich** version."
    assert body.renderings[0].text == "The plain version."
    assert [(d.source, d.text) for d in others] == [
        ("m.eml/message-1.eml", PROSE),
        ("m.eml/message-1.eml/a.docx", PROSE),
        ("m.eml/note.txt", "caf\u00e9\n"),
    ]
    assert "cut short" in str(read("m.eml", bytes(message)[:-80])[0].error)


def test_a_damaged_forwarded_message_is_an_error():
    inner = "Content-Type: multipart/mixed; boundary=b\n\ncaf\u00e9\n"
    assert "damaged" in error_of("m.eml", f"Content-Type: message/rfc822\n\n{inner}")


def test_flowed_mail_and_mailboxes():
    flowed = "MIME-Version: 1.0\nContent-Type: text/plain; format=flowed\n\n> One \n> line.\n"
    mailbox = f"From a Mon Oct  5 10:00:00 2026\n{flowed}\n" * 2
    found = [(d.source, d.text) for d in read("inbox", mailbox)]
    assert found == [(f"inbox/message-{n}.eml", "One line.") for n in (1, 2)]


LINES = [
    "The harbour master had kept a careful record of informa-",
    "tion about every boat that came in, and of each well-",
    "known skipper who sailed out again on the evening",
    "tide, when the water stood high against the old wall.",
]
JOINED = (
    "The harbour master had kept a careful record of information about every boat that came in, "
    "and of each well-known skipper who sailed out again on the evening tide, when the water "
    "stood high against the old wall."
)


def test_a_paragraph_runs_on_past_running_heads_and_page_numbers():
    def page(number, lines):
        return typeset(["Essay"], y=760) + lines + typeset([f"Page {number} of 3"], y=40)

    title = typeset(["Tides"], y=720, size=12, font="Bold")
    pages = page(1, title + typeset(LINES[:2])), page(2, ""), page(3, typeset(LINES[2:]))
    (document,) = read("a.pdf", pdf(*pages))
    assert document.text == f"### Tides\n\n{JOINED}"
    last_page = document.text.index("known")
    assert document.page_starts == (0, last_page, last_page)


def test_columns_that_are_drawn_row_by_row_are_followed():
    rows = "".join(
        typeset([line], x, 700 - 12 * n) for n, line in enumerate(LINES) for x in (40, 320)
    )
    assert text_of("a.pdf", pdf(rows)).split() == JOINED.split() * 2


def test_text_on_its_side_is_read():
    assert text_of("a.pdf", pdf("0 1 -1 0 800 0 cm\n" + typeset(LINES))) == JOINED


def test_a_pdfs_comments_are_read():
    comment = f"/Annots[<</Subtype/Text/Rect[0 0 9 9]/Contents({PROSE})>>]"
    assert text_of("a.pdf", pdf(typeset(LINES), page_keys=comment)) == f"{JOINED}\n\n{PROSE}"


def test_scanned_and_locked_pdfs_say_what_to_do():
    assert "--ocr" in error_of("a.pdf", pdf(PICTURE + typeset(["Scanned with an app"])))
    assert "password" in error_of("a.pdf", (DOCUMENTS / "locked.pdf").read_bytes())
    partly, reader = pdf(typeset(LINES), PICTURE), Reader()
    (document,) = reader.read_bytes("a.pdf", partly)
    assert (document.text, "Page 2" in str(document.notes[0])) == (JOINED, True)
    assert reader.passed_over.files == {"unreadable_files": ["a.pdf/scanned-pages"]}
    assert "page 2" in str(read("a.pdf", partly, unreadable_is_error=True)[1].error)
    assert len(read("a.pdf", partly, unreadable_is_error=True, exclude=["scanned-pages"])) == 1


def test_pdfs_are_read_from_many_threads_and_after_a_crash():
    files = [pdf(typeset([f"This is file number {n}."])) for n in range(8)]
    assert text_of("a.pdf", files[0])
    SANDBOX._process.close()
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda data: text_of("a.pdf", data), files))
    assert texts == [f"This is file number {n}." for n in range(8)]


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped only on Linux")
def test_a_pdf_that_unpacks_to_gigabytes_is_an_error_and_the_next_is_read():
    packer = zlib.compressobj(9)
    start, again = (packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "ab")
    stream = (start + again * 2000).decode("latin-1")
    assert "limit" in error_of("a.pdf", pdf(stream, stream_keys="/Filter/FlateDecode"))
    assert text_of("a.pdf", SAMPLES["a.pdf"]) == PROSE
