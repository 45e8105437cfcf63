"""Marked text is planted at random places in each container, and a gate never passes it."""

import base64
import json
import random
import re
import textwrap
from html import escape
from pathlib import Path

import pytest

import wmk
from tests.inputs.files import WORD, docx, epub, mail, odt, pdf, pptx, typeset, xlsx, zipped
from tests.support import KEY, MARKED, UNMARKED

TRIES = 2  # at each place


def paragraphs(text):
    return [line for line in text.split("\n") if line.strip()]


def in_pieces(chance, line, form, spell=escape):
    """As editors leave a paragraph: whole, or cut into runs at any letter."""
    cuts = sorted(chance.sample(range(len(line)), chance.choice([0, len(line) // 7])))
    pieces = (line[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
    return "".join(form.format(spell(piece)) for piece in pieces)


def marked_up(chance, text, paragraph, run, spell=escape):
    return "".join(paragraph.format(in_pieces(chance, p, run, spell)) for p in paragraphs(text))


def html(chance, text):
    return marked_up(chance, text, "<p>{}</p>", "<span>{}</span>")


def word(chance, text):
    return marked_up(chance, text, "<w:p>{}</w:p>", '<w:r><w:t xml:space="preserve">{}</w:t></w:r>')


def drawing(chance, text):
    return marked_up(chance, text, "<a:p>{}</a:p>", "<a:r><a:t>{}</a:t></a:r>")


def open_text(chance, text):
    return marked_up(chance, text, "<text:p>{}</text:p>", "<text:span>{}</text:span>")


def rich_text(chance, text):
    def spell(piece):
        return "".join(c if c.isalnum() and c.isascii() else f"\\u{ord(c)}?" for c in piece)

    return marked_up(chance, text, "{}\\par ", "{{{}}}", spell)


def pages(chance, marked, filler):
    styles = "<style>" + "".join(f".c{n}{{margin:{n}px}}" for n in range(1500)) + "</style>"
    wrappers = [
        *("<nav>{}</nav>", "<div hidden>{}</div>", "<template>{}</template>", "<a href=/>{}</a>"),
        *("<svg><foreignObject>{}</foreignObject></svg>", "<select><option>{}</select>"),
        *("<xml>{}</xml>", "<math><annotation>{}</annotation></math>", "</body></html>{}"),
    ]
    places = [wrapper.format(html(chance, marked)) for wrapper in wrappers] + [
        f"<svg><text>{escape(marked)}</text></svg>",
        f"<!-- {marked} -->",
        f'<img alt="{escape(marked)}">',
        f"<script>self.data = {json.dumps(json.dumps({'answer': marked}))}</script>",
    ]
    for place in places:
        parts = [styles, html(chance, filler), place]
        yield "<!doctype html><body>" + "".join(chance.sample(parts, 3))


def mails(chance, marked, filler):
    yield bytes(mail(filler, cte="base64")) + f"\n{marked}".encode()
    unpadded = filler.encode("ascii", "ignore")[:570]
    yield bytes(mail(unpadded.decode()[:-1], cte="base64")) + f"____\n{marked}".encode()
    yield mail(filler, f"{html(chance, filler)}<footer>{html(chance, marked)}</footer>")
    yield mail(marked, html(chance, filler))
    for place in ("preamble", "epilogue"):
        message = mail(filler, "<p>Hello")
        setattr(message, place, f"MIME {marked}".encode("ascii", "ignore").decode())
        yield message
    message = mail(filler)
    message["X-Note"] = " ".join(marked.split())
    yield message
    message = mail(filler)
    message.add_attachment(html(chance, marked), subtype="html", filename="part.dat")
    yield message


def word_files(chance, marked, filler):
    body, planted = word(chance, filler), word(chance, marked)
    for part in ("hdr", "ftr", "footnotes", "comments", "glossaryDocument"):
        yield docx(body, **{part: planted})
    yield docx(f"{body}<w:unheardOf>{planted}</w:unheardOf>")
    yield docx(body, {"word/diagrams/data1.xml": f"<d {WORD}>{drawing(chance, marked)}</d>"})
    yield docx(body, {"customXml/item1.xml": f"<item>{escape(marked)}</item>"})
    yield docx(body, {chance.choice(["essay", "word/a.bin", "x/y.md"]): marked})
    link = '<Relationship Id="a" Type="x/aFChunk" Target="chunk.dat"/>'
    declared = '<Default Extension="dat" ContentType="text/html"/>'
    parts = {
        "word/_rels/document.xml.rels": f"<Relationships>{link}</Relationships>",
        "[Content_Types].xml": f"<Types>{declared}</Types>",
        "word/chunk.dat": html(chance, marked),
    }
    yield docx(body, parts)


def pdfs(chance, marked, filler):
    def lines(text, width):
        plain = text.encode("ascii", "ignore").decode()
        return [re.sub(r"([()\\])", r"\\\1", line) for line in textwrap.wrap(plain, width)]

    body = typeset(lines(filler, 100), y=600)
    yield pdf(*[typeset(lines(marked, 100))] * chance.randint(2, 4))
    yield pdf(body + typeset(lines(marked, 260), x=20, y=785, size=5))
    yield pdf(*[body + typeset(lines(marked, 400), x=20, y=60, size=3)] * 2)
    yield pdf(body, page_keys=f"/Annots[<</Subtype/Text/Contents({lines(marked, 9999)[0]})>>]")


def zips(chance, marked, filler):
    name = chance.choice(["essay.txt", "model/essay", "a/b/c.md"])
    yield zipped({f"__MACOSX/{name}": marked})
    yield zipped({name: marked, "model/data.pkl": b"\x80\2.", "model/data/0": bytes(8)})
    yield zipped({name: marked, "mimetype": filler})
    yield zipped({"a.txt": filler}) + marked.encode()
    yield zipped({"a.eml": bytes(mail(filler, attachments={"b": zipped({name: marked})}))})


def open_documents(chance, marked, filler):
    body, planted = open_text(chance, filler), open_text(chance, marked)
    yield odt(body + planted)
    yield odt(f"{body}<text:p><office:annotation>{planted}</office:annotation></text:p>")
    yield odt(f"<text:tracked-changes><text:deletion>{planted}</text:deletion>"
              f"</text:tracked-changes>{body}")  # fmt: skip
    yield odt(body, styles=f"<style:header>{planted}</style:header>")


def slides(chance, marked, filler):
    yield pptx(drawing(chance, marked))
    for part in ("notesSlides/notesSlide9", "slideMasters/slideMaster1", "slides/unlisted"):
        planted = f"<part {WORD}>{drawing(chance, marked)}</part>"
        yield pptx(drawing(chance, filler), {f"ppt/{part}.xml": planted})


def spreadsheets(chance, marked, filler):
    rows = [[str(n), row["text"]] for n, row in enumerate(UNMARKED[:6])]
    chance.choice(rows)[chance.randrange(2)] = marked
    yield xlsx(rows)
    yield xlsx([["Id", "Text"], ["1", filler], ["2", marked]])
    yield xlsx([[str(n), line] for n, line in enumerate(marked.split("\n"))])
    comment = f"<comments><text>{in_pieces(chance, marked, '<r><t>{}</t></r>')}</text></comments>"
    yield xlsx([["Text"], [filler]], others={"xl/comments1.xml": comment})


def books(chance, marked, filler):
    chapters = [html(chance, filler), html(chance, marked)]
    yield epub(chance.sample(chapters, 2))
    yield epub(chapters[:1], {"unlisted.xhtml": chapters[1]})
    yield epub([f"{chapters[0]}<div hidden=''>{chapters[1]}</div>"])


def rich_texts(chance, marked, filler):
    for group in ("", "\\header ", "\\footnote ", "\\*\\annotation ", "\\*\\unheardof ", "\\v "):
        yield f"{{\\rtf1\\ansi {rich_text(chance, filler)}{{{group}{rich_text(chance, marked)}}}}}"


def subtitles(chance, marked, filler):
    def cues(text):
        lines = textwrap.wrap(" ".join(text.split()), chance.randint(15, 60))
        return "".join(f"1\n00:00:01.000 --> 00:00:02.000\n<i>{line}</i>\n\n" for line in lines)

    yield cues(marked)
    yield f"WEBVTT\n\nNOTE {marked}\n\n{cues(filler)}"


def latex(chance, marked, filler):
    printed = re.sub(r"([%&#_$])", r"\\\1", marked)
    wrapped = "\n\n".join(
        textwrap.fill(line, chance.randint(40, 80)) for line in paragraphs(printed)
    )
    commented = textwrap.indent(textwrap.fill(marked), "% ")
    for before, within, after in (("", wrapped, ""), (commented, "", ""), ("", "", wrapped)):
        body = f"\\begin{{document}}\n{filler}\n\n{within}\n\\end{{document}}"
        yield f"\\documentclass{{article}}\n{before}\n{body}\n{after}"


def frames(chance, marked, filler):
    for inner in (docx("", hdr=word(chance, marked)), odt(open_text(chance, marked))):
        yield f'{html(chance, filler)}<a href="data:;base64,{base64.b64encode(inner).decode()}">'


PLANTERS = {
    "html": pages,
    "htm": frames,
    "eml": mails,
    "docx": word_files,
    "pdf": pdfs,
    "zip": zips,
    "odt": open_documents,
    "pptx": slides,
    "xlsx": spreadsheets,
    "epub": books,
    "rtf": rich_texts,
    "vtt": subtitles,
    "tex": latex,
}


@pytest.fixture(scope="module")
def detector():
    return wmk.Detector(key=KEY)


@pytest.fixture(scope="module")
def strong_texts(detector):
    """Those whose mark outlasts the loss of their line ends."""
    texts = [row["text"] for row in MARKED]
    flat = detector.detect_many([" ".join(text.split()) for text in texts])
    return [text for text, result in zip(texts, flat, strict=True) if result.log10_p < -13]


@pytest.mark.parametrize("suffix", PLANTERS)
def test_a_planted_mark_is_found_and_breaks_a_gate(suffix, detector, strong_texts):
    chance, names = random.Random(suffix), []
    for attempt in range(TRIES):
        marked, filler = chance.choice(strong_texts), chance.choice(UNMARKED)["text"][:600]
        for place, content in enumerate(PLANTERS[suffix](chance, marked, filler)):
            names.append(f"place-{place}.try-{attempt}.{suffix}")
            data = content.encode() if isinstance(content, str) else bytes(content)
            Path(names[-1]).write_bytes(data)
    scan = detector.scan(names, expect="unwatermarked")
    results = list(scan)
    assert [(r.source, r.error) for r in results if r.error] == []
    found = {r.source.partition("/")[0] for r in results if r.verdict == "detected"}
    assert sorted(set(names) - found) == []
    assert not scan.summary["gate"]["passed"]


@pytest.mark.parametrize("suffix", PLANTERS)
def test_the_same_files_pass_without_a_mark(suffix, detector):
    contents = PLANTERS[suffix](random.Random(0), UNMARKED[0]["text"], UNMARKED[1]["text"])
    for place, content in enumerate(contents):
        data = content.encode() if isinstance(content, str) else bytes(content)
        Path(f"{place}.{suffix}").write_bytes(data)
    scan = detector.scan(".", expect="unwatermarked")
    assert {result.verdict for result in scan} <= {"not_detected", "inconclusive"}
    assert scan.summary["gate"]["passed"]
