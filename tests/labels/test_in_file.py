import io
import json
import shutil
import zipfile
import zlib
from html import escape
from pathlib import Path

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tests.inputs.files import docx, docx_with_picture, mail, paragraph, pdf, typeset, zipped
from tests.labels import signing
from tests.support import DATA, KEY, MARKED

WORDS = "A line of ordinary words."
MICROSOFT = "\u200b\u034f\u2060\u200b"
FIELDS = '{"Label":"1","ContentProducer":"0011"}'
PAGE = b"<html><head><title>A</title></head><body><p>%s</p></body></html>" % WORDS.encode()
SIGNED = signing.signed_text(WORDS)


def xmp(attributes="", elements=""):
    return (
        '<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
        'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        'xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
        f'xmlns:TC260="http://www.tc260.org.cn/ns/AIGC/1.0/" {attributes}>{elements}'
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def pdf_with(packet, catalog=b"/Metadata 7 0 R", words=WORDS):
    entries = b"/Type/Metadata/Subtype/XML/Filter/FlateDecode"
    return signing.pdf(words, catalog=catalog, stream=(entries, zlib.compress(packet)))


def parts_of(package):
    with zipfile.ZipFile(package) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_chromium_prints(invisible):
    """Each is a space, in a span that says what it stands for."""
    span = "/Span<</ActualText <FEFF{:04X}> >> BDC ( ) Tj EMC "
    return pdf(
        typeset([WORDS]).replace("ET", "".join(map(span.format, map(ord, invisible))) + "ET")
    )


def as_reportlab_draws(invisible):
    """In line with the letters, as the font's glyphs 1, 2 and so on, which have no width."""
    codes = {character: chr(n) for n, character in enumerate(dict.fromkeys(invisible), 1)}
    names = "".join(f"/uni{ord(character):04X}" for character in codes)
    font = f"/Encoding<</Differences[1{names}]>>/FirstChar 1/LastChar 126"
    font += f"/Widths[{'0 ' * 31}{'500 ' * 95}]"
    drawn = WORDS.replace("of", "o" + "".join(map(codes.get, invisible)) + "f")
    return pdf(typeset([drawn]), font_keys=font)


def json_ld(described):
    script = f'<script type="application/ld+json">{json.dumps(described)}</script>'
    return PAGE.replace(b"</head>", f"{script}</head>".encode())


def png_with(packet):
    (chunks := PngInfo()).add_itxt("XML:com.adobe.xmp", packet.decode())
    Image.new("L", (80, 80), "white").save(saved := io.BytesIO(), "PNG", pnginfo=chunks)
    return saved.getvalue()


SCHEMA_ORG = "https://schema.org/TrainedAlgorithmicMediaDigitalSource"
VTT = (
    b"WEBVTT\n\nNOTE -----BEGIN C2PA MANIFEST----- %s -----END C2PA MANIFEST-----\n\n"
    b"00:00.000 --> 00:05.000\nA line of ordinary words.\n"
)
BY_AI = xmp(f'Iptc4xmpExt:DigitalSourceType="{signing.BY_AI}"')
COMPOSITE = signing.BY_AI.replace("trained", "compositeWithTrained")
AS_ELEMENT = xmp(elements=f'<Iptc4xmpExt:DigitalSourceType rdf:resource="{COMPOSITE}"/>')
WORD_PARTS = parts_of(DATA / "labels" / "aigc.docx")
SIGNED_WORD = signing.signed_zip(WORD_PARTS)
FILES = {
    "signed.pdf": (signing.signed_pdf(WORDS), "c2pa valid"),
    "edited.pdf": (signing.signed_pdf(WORDS).replace(b"A line", b"A lime"), "c2pa invalid"),
    "malformed.pdf": (signing.pdf_with_manifest(WORDS, b"\0\0\0\1junk"), "c2pa invalid"),
    "info.pdf": (signing.pdf(WORDS, info=b"/AIGC(%s)" % FIELDS.encode()), "aigc unsigned"),
    "tc260.pdf": (pdf_with(xmp(elements=f"<TC260:AIGC>{FIELDS}</TC260:AIGC>")), "aigc unsigned"),
    "attribute.pdf": (pdf_with(BY_AI), "iptc unsigned"),
    "element.pdf": (pdf_with(AS_ELEMENT), "iptc unsigned"),
    "camera.pdf": (pdf_with(BY_AI.replace(b"trainedAlgorithmicMedia", b"digitalCapture")), ""),
    "not-the-catalogs.pdf": (pdf_with(BY_AI, catalog=b""), ""),
    "chromium.pdf": (as_chromium_prints(MICROSOFT), "microsoft unsigned"),
    "reportlab.pdf": (as_reportlab_draws(MICROSOFT), "microsoft unsigned"),
    "signed.html": (signing.signed_page(PAGE), "c2pa valid"),
    "edited.html": (signing.signed_page(PAGE).replace(b"A line", b"A lime"), "c2pa invalid"),
    "entities.html": (
        PAGE.replace(b"of ", b"of &#8203;&#847;&#8288;&#8203;"),
        "microsoft unsigned",
    ),
    "pasted.html": (PAGE.replace(WORDS.encode(), SIGNED.encode()), "c2pa valid"),
    "signed.docx": (SIGNED_WORD, "c2pa valid, aigc unsigned"),
    "edited.docx": (
        zipped(
            parts_of(io.BytesIO(SIGNED_WORD)) | {"docProps/custom.xml": "<a/>"}, zipfile.ZIP_STORED
        ),
        "c2pa invalid",
    ),
    "pasted.docx": (docx(paragraph(escape(SIGNED))), "c2pa valid"),
    "added-to.docx": (docx(paragraph("Title") + paragraph(escape(SIGNED))), "c2pa unverified"),
    "windows.docx": (docx(paragraph(f"{WORDS} {MICROSOFT}More.")), "microsoft unsigned"),
    "signed.zip": (signing.signed_zip({"a.txt": WORDS.encode()}), "c2pa valid"),
    "header.docx": (
        docx(paragraph(WORDS), hdr=paragraph(f"Draft{MICROSOFT}")),
        "microsoft unsigned",
    ),
    "note.vtt": (VTT % b"https://example.org/m.c2pa", "c2pa unverified"),
    "article.html": (json_ld({"@graph": [{"digitalSourceType": SCHEMA_ORG}]}), "iptc unsigned"),
    "listed.html": (json_ld({"digitalSourceType": [{"@id": signing.BY_AI}]}), "iptc unsigned"),
    "illustrated.html": (
        json_ld({"image": {"@type": "ImageObject", "digitalSourceType": SCHEMA_ORG}}),
        "",
    ),
    "mentions.html": (json_ld({"digitalSourceType": "DigitalCapture", "about": SCHEMA_ORG}), ""),
    "body.eml": (mail(SIGNED).as_bytes(), "c2pa valid"),
}


def labels(record):
    return ", ".join(f"{label['kind']} {label['status']}" for label in record["labels"])


@pytest.mark.parametrize("name", FILES)
def test_a_files_labels(run, name):
    data, expected = FILES[name]
    Path(name).write_bytes(data)
    ran = run("inspect", name, "--format", "jsonl")
    assert (ran.status, list(map(labels, ran.records))) == (0, [expected])


@pytest.mark.parametrize("holder", ["a.zip", "a.eml"])
def test_members_and_attachments_keep_their_own_labels(run, holder):
    names = ["edited.html", "info.pdf", "signed.docx", "signed.pdf"]
    held = {name: FILES[name][0] for name in names} | {"z.txt": SIGNED.encode()}
    packed = zipped(held) if holder == "a.zip" else mail("Hello.", attachments=held).as_bytes()
    Path(holder).write_bytes(packed)
    Path("authority.pem").write_bytes(signing.AUTHORITY_PEM)
    records = run("inspect", holder, "--format", "jsonl", "--trust", "authority.pem").records
    found = {record["source"]: labels(record) for record in records if record["labels"]}
    expected = {name: FILES[name][1] for name in names} | {"z.txt": "c2pa valid"}
    assert found == {f"{holder}/{name}": kinds for name, kinds in expected.items()}
    signed = [own for record in records for own in record["labels"] if own["kind"] == "c2pa"]
    assert all(label["details"]["trusted"] for label in signed)


def test_a_label_in_a_word_file_costs_no_evidence(run):
    text = escape(MARKED[0]["text"])
    for name, written in {"a.docx": text, "b.docx": text.replace(" ", f" {MICROSOFT}")}.items():
        Path(name).write_bytes(docx("".join(map(paragraph, written.split("\n\n")))))
    plain, labelled = run("detect", "a.docx", "b.docx", "--key", KEY, "--format", "jsonl").records
    assert (labelled["p_value"], labelled["tampering"]) == (plain["p_value"], [])


def test_a_picture_in_a_document_gives_its_label_without_ocr(run):
    Path("a.docx").write_bytes(docx_with_picture(paragraph(WORDS), png_with(BY_AI)))
    ran = run("inspect", "a.docx", "--fail-on-label", "--format", "jsonl")
    assert ran.status == 1
    assert [own["where"] for own in ran.records[0]["labels"]] == ["picture word/media/a.png"]


def test_a_pdfs_zero_width_characters_are_tampering(run):
    Path("a.pdf").write_bytes(as_chromium_prints("\u200b\u200c" * 8))
    (record,) = run("inspect", "a.pdf", "--format", "jsonl").records
    (found,) = record["tampering"]
    assert (found["count"], found["ranges"][0][0]) == (16, len(WORDS))


WORDLESS = {
    "poster.pdf": (pdf_with(BY_AI, words=""), "iptc unsigned"),
    "signed.pdf": (signing.signed_pdf(""), "c2pa valid"),
    "picture.png": (png_with(BY_AI), "iptc unsigned"),
    "scans.docx": (
        docx(
            "",
            {
                "word/media/a.png": png_with(b""),
                "docProps/custom.xml": WORD_PARTS["docProps/custom.xml"],
            },
        ),
        "aigc unsigned",
    ),
}


@pytest.mark.parametrize("name", WORDLESS)
def test_a_files_labels_do_not_depend_on_its_words(run, name):
    data, expected = WORDLESS[name]
    Path(name).write_bytes(data)
    commands = {
        ("inspect", name): (0, "inconclusive"),
        ("inspect", name, "--ocr"): (0, "inconclusive"),
        ("inspect", ".", "--fail-on-label"): (1, "inconclusive"),
        ("detect", ".", "--key", KEY): (0, "inconclusive"),
        ("detect", name, "--key", KEY): (2, "error"),
    }
    for command, outcome in commands.items():
        if "--ocr" not in command or shutil.which("tesseract"):
            ran = run(*command, "--format", "jsonl")
            (record,) = ran.records
            assert (ran.status, record["verdict"], labels(record)) == (*outcome, expected)
            assert record["error"] or "words" in record["notes"][0]
