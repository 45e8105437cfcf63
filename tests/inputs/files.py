"""Small office documents, PDFs, zips and mail, built for one test each."""

import io
import zipfile
from email.message import EmailMessage
from html import escape
from itertools import starmap

WORD = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:v="urn:schemas-microsoft-com:vml" '
    'xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'
)
OPEN_XML = "http://schemas.openxmlformats.org"
LINKS = f'xmlns:r="{OPEN_XML}/officeDocument/2006/relationships"'


def zipped(members, method=zipfile.ZIP_DEFLATED, module=zipfile):
    with module.ZipFile(saved := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def run_of(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{escape(text)}</w:t></w:r>"


def deletion(text):
    return f"<w:del><w:r><w:delText>{escape(text)}</w:delText></w:r></w:del>"


def with_words_replaced(text, every):
    """Paragraphs in which one word in `every` is replaced, with changes tracked."""

    def tracked(number, word):
        return (
            run_of(word) if number % every else f"{deletion(word)}<w:ins>{run_of('new ')}</w:ins>"
        )

    lines = ([f"{word} " for word in line.split()] for line in text.split("\n\n"))
    return "".join(f"<w:p>{''.join(starmap(tracked, enumerate(line)))}</w:p>" for line in lines)


def docx(body, others=None, **parts):
    """`parts` are such as footnotes="<w:footnote>...". `others` are members as they are."""
    parts["document"] = f"<w:body>{body}</w:body>"
    members = {
        f"word/{name}.xml": f"<w:{name} {WORD}>{xml}</w:{name}>" for name, xml in parts.items()
    }
    return zipped(members | (others or {}))


def odt(body, styles="", others=None, *, kind="text", automatic_styles=""):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "style", "table", "drawing")
    )
    content = f"<office:automatic-styles>{automatic_styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    members = {
        "mimetype": f"application/vnd.oasis.opendocument.{kind}",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
        "styles.xml": f"<office:document-styles {spaces}>{styles}</office:document-styles>",
    }
    return zipped(members | (others or {}))


def links(kind, targets):
    """Relationships r1, r2 and so on."""
    kind = f"{OPEN_XML}/officeDocument/2006/relationships/{kind}"
    listed = "".join(
        f'<Relationship Id="r{n}" Type="{kind}" Target="{target}"/>'
        for n, target in enumerate(targets, 1)
    )
    space = f'xmlns="{OPEN_XML}/package/2006/relationships"'
    return f"<Relationships {space}>{listed}</Relationships>"


def shown_in_word(width, height):
    """A paragraph that shows the picture r1, at this size in inches."""
    size = f'<wp:extent cx="{int(width * 914_400)}" cy="{int(height * 914_400)}"/>'
    drawing = f'<wp:inline>{size}<a:blip {LINKS} r:embed="r1"/></wp:inline>'
    return f"<w:p><w:r><w:drawing>{drawing}</w:drawing></w:r></w:p>"


def docx_with_picture(body, picture):
    rels = links("image", ["media/a.png"])
    return docx(body, {"word/media/a.png": picture, "word/_rels/document.xml.rels": rels})


def _office_package(main, kind, children, members):
    """`main` is the part that the package opens on, which links to `children` of this kind."""
    wiring = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": links("officeDocument", [main]),
        main.replace("/", "/_rels/") + ".rels": links(kind, children),
    }
    return zipped(wiring | members)


def pptx(paragraphs, others=None):
    spaces = f'xmlns:p="{OPEN_XML}/presentationml/2006/main" {WORD} {LINKS}'
    listed = '<p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst>'
    shape = f"<p:cSld><p:spTree><p:sp><p:txBody>{paragraphs}</p:txBody></p:sp></p:spTree></p:cSld>"
    members = {
        "ppt/presentation.xml": f"<p:presentation {spaces}>{listed}</p:presentation>",
        "ppt/slides/slide1.xml": f"<p:sld {spaces}>{shape}</p:sld>",
    }
    members |= others or {}
    return _office_package("ppt/presentation.xml", "slide", ["slides/slide1.xml"], members)


def xlsx(*sheets, hidden_rows=(), others=None):
    """Each sheet is a list of rows. All but the first are hidden."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    spaces = f'xmlns="{OPEN_XML}/spreadsheetml/2006/main" {LINKS}'
    listed, members = "", dict(others or {})
    for n, rows in enumerate(sheets, 1):
        state = "hidden" if n > 1 else "visible"
        listed += f'<sheet name="S{n}" sheetId="{n}" state="{state}" r:id="r{n}"/>'
        cells = "".join(
            f'<row hidden="{int(at in hidden_rows)}">{"".join(map(cell, row))}</row>'
            for at, row in enumerate(rows)
        )
        members[f"xl/{n}.xml"] = f"<worksheet {spaces}><sheetData>{cells}</sheetData></worksheet>"
    members["xl/workbook.xml"] = f"<workbook {spaces}><sheets>{listed}</sheets></workbook>"
    children = [f"{n + 1}.xml" for n in range(len(sheets))]
    return _office_package("xl/workbook.xml", "worksheet", children, members)


def epub(chapters, others=None):
    numbers = range(len(chapters))
    kind = 'media-type="application/xhtml+xml"'
    items = "".join(f'<item id="c{n}" href="{n}.xhtml" {kind}/>' for n in numbers)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    root = '<rootfiles><rootfile full-path="book.opf"/></rootfiles>'
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": f"<container>{root}</container>",
        "book.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
        **{f"{n}.xhtml": f"<html><body>{chapters[n]}</body></html>" for n in numbers},
    }
    return zipped(members | (others or {}))


def mail(body="", html=None, attachments=None, **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.org", "Essay"
    message.set_content(body, **options)
    if html:
        message.add_alternative(html, subtype="html")
    for name, data in (attachments or {}).items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message


def typeset(lines, x=72, y=700, size=10, font="Plain"):
    """A page's drawing commands, for lines that follow each other down from `y`."""
    return "".join(
        f"BT /{font} {size} Tf {x} {y - 1.2 * size * n} Td ({line}) Tj ET\n"
        for n, line in enumerate(lines)
    )


PICTURE = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"


def pdf(*pages, page_keys="", stream_keys="", font_keys="/Encoding/WinAnsiEncoding"):
    fonts = "".join(
        f"/{name} <</Type/Font/Subtype/Type1/BaseFont/{base}{font_keys}>>"
        for name, base in (("Plain", "Times-Roman"), ("Bold", "Times-Bold"))
    )
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for n, drawn in enumerate(pages):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<<{fonts}>>>>"
            f"/Contents {4 + 2 * n} 0 R {page_keys}>>",
            f"<</Length {len(drawn)} {stream_keys}>>\nstream\n{drawn}\nendstream",
        ]
    saved, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(saved):010} 00000 n \n"
        saved += f"{number} 0 obj\n{content}\nendobj\n"
    count = len(objects) + 1
    trailer = f"trailer\n<</Size {count}/Root 1 0 R>>\nstartxref\n{len(saved)}\n%%EOF\n"
    return f"{saved}xref\n0 {count}\n{table}{trailer}".encode("latin-1")
