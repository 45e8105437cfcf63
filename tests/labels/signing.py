"""Signs texts, pages, PDFs and Word files as C2PA 2.4 says, under a made-up authority."""

import base64
import datetime
import hashlib
import io
import struct
import zipfile
from urllib.parse import quote

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

BY_AI = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
_CLAIM_SIGNING = x509.ObjectIdentifier("1.3.6.1.4.1.62558.2.1")
_AUTHORITY_KEY, _KEY = (Ed25519PrivateKey.from_private_bytes(bytes([n]) * 32) for n in (1, 2))


def _certificate(name, key, *, is_authority=False, until=2120, purpose=_CLAIM_SIGNING):
    def named(common_name):
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])

    usage = x509.KeyUsage(not is_authority, *[False] * 4, is_authority, *[False] * 3)
    issuer_key = x509.AuthorityKeyIdentifier.from_issuer_public_key(_AUTHORITY_KEY.public_key())
    builder = (
        x509.CertificateBuilder(named("Test authority"), named(name), key.public_key(), 7)
        .not_valid_before(datetime.datetime(2020, 1, 1))
        .not_valid_after(datetime.datetime(until, 1, 1))
        .add_extension(x509.BasicConstraints(is_authority, None), True)
        .add_extension(usage, True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(issuer_key, False)
    )
    if not is_authority:
        builder = builder.add_extension(x509.ExtendedKeyUsage([purpose]), True)
    return builder.sign(_AUTHORITY_KEY, None)


AUTHORITY_PEM = _certificate("Test authority", _AUTHORITY_KEY, is_authority=True).public_bytes(
    Encoding.PEM
)


def _cbor(value):
    def head(major, number):
        if number < 24:
            return bytes([major << 5 | number])
        size = next(size for size in (1, 2, 4) if number < 256**size)
        return bytes([major << 5 | 23 + size.bit_length()]) + number.to_bytes(size)

    match value:
        case None:
            return b"\xf6"
        case int():
            return head(0, value) if value >= 0 else head(1, -1 - value)
        case bytes():
            return head(2, len(value)) + value
        case str():
            return head(3, len(value.encode())) + value.encode()
        case list():
            return head(4, len(value)) + b"".join(map(_cbor, value))
    return head(5, len(value)) + b"".join(sorted(_cbor(k) + _cbor(v) for k, v in value.items()))


def _box(kind, content):
    return struct.pack(">I4s", len(content) + 8, kind) + content


def _superbox(kind, label, content):
    uuid = kind + bytes.fromhex("00110010800000aa00389b71")
    return _box(b"jumb", _box(b"jumd", uuid + b"\3" + label.encode() + b"\0") + content)


def _sha256(data):
    return hashlib.sha256(data).digest()


def _der(tag, *contents):
    size = len(content := b"".join(contents))
    length = (
        bytes([size])
        if size < 128
        else b"\x81%c" % size
        if size < 256
        else b"\x82" + size.to_bytes(2)
    )
    return bytes([tag]) + length + content


def _time_stamp(data, year):
    """An RFC 3161 token, by a service that the authority vouches for."""

    def oid(spelled):
        return _der(6, bytes.fromhex(spelled))

    def attribute(name, value):
        return _der(0x30, oid(name), _der(0x31, value))

    pkcs = "2a864886f70d01"
    sha256, sha512 = (_der(0x30, oid(f"6086480165030402{n:02}")) for n in (1, 3))
    one, tst_info = _der(2, b"\1"), oid(f"{pkcs}09100104")
    imprint, time = _der(0x30, sha256, _der(4, _sha256(data))), _der(0x18, b"%d0601000000Z" % year)
    info = _der(0x30, one, oid("2a0304"), imprint, one, time)
    stamper = _certificate("Test stamper", _KEY, purpose=x509.ExtendedKeyUsageOID.TIME_STAMPING)
    certificate = stamper.public_bytes(Encoding.DER)
    attributes = (
        attribute(f"{pkcs}0903", tst_info),
        attribute(
            f"{pkcs}0910022f", _der(0x30, _der(0x30, _der(0x30, _der(4, _sha256(certificate)))))
        ),
        attribute(f"{pkcs}0904", _der(4, hashlib.sha512(info).digest())),
    )
    name = _der(0x30, stamper.issuer.public_bytes(), _der(2, b"\7"))
    signature = _der(0x30, oid("2b6570")), _der(4, _KEY.sign(_der(0x31, *attributes)))
    signer = _der(0x30, one, name, sha512, _der(0xA0, *attributes), *signature)
    content = _der(0x30, tst_info, _der(0xA0, _der(4, info)))
    parts = _der(2, b"\3"), _der(0x31, sha512), content, _der(0xA0, certificate), _der(0x31, signer)
    return _der(0x30, oid(f"{pkcs}0702"), _der(0xA0, _der(0x30, *parts)))


def _store(binding, *, signer="Test signer", source_type=BY_AI, until=2120, stamped_in=None):
    action = {"action": "c2pa.created", "digitalSourceType": source_type}
    assertions = {
        label: _superbox(b"cbor", label, _box(b"cbor", _cbor(content)))
        for label, content in ({"c2pa.actions.v2": {"actions": [action]}} | binding).items()
    }
    urn = "urn:c2pa:b1aebe42-c92c-4c8d-8e3f-50194fa8e8df"
    claim = _cbor(
        {
            "instanceID": "xmp:iid:1",
            "claim_generator_info": {"name": "Test writer", "version": "1.0"},
            "signature": f"self#jumbf=/c2pa/{urn}/c2pa.signature",
            "alg": "sha256",
            "created_assertions": [
                {"url": f"self#jumbf=c2pa.assertions/{label}", "hash": _sha256(box[8:])}
                for label, box in assertions.items()
            ],
        }
    )
    header = _cbor({1: -8, 33: _certificate(signer, _KEY, until=until).public_bytes(Encoding.DER)})
    signature = _KEY.sign(_cbor(["Signature1", header, b"", claim]))
    stamp = {}
    if stamped_in:
        stamped = _cbor(["CounterSignature", header, b"", _cbor(signature)])
        stamp = {"sigTst2": {"tstTokens": [{"val": _time_stamp(stamped, stamped_in)}]}}
    manifest = (
        _superbox(b"c2as", "c2pa.assertions", b"".join(assertions.values()))
        + _superbox(b"c2cl", "c2pa.claim.v2", _box(b"cbor", claim))
        + _superbox(
            b"c2cs",
            "c2pa.signature",
            _box(b"cbor", b"\xd2" + _cbor([header, stamp, None, signature])),
        )
    )
    return _superbox(b"c2pa", "c2pa", _superbox(b"c2ma", urn, manifest))


def _signed(around, carrier, **claims):
    """`around` gives the bytes before and after a carrier of some length.

    A manifest states its carrier's length, so lengths are tried until one comes true.
    """
    for padding in range(200):
        length = 0
        for _ in range(5):
            before, after = around(length)
            data_hash = {
                "alg": "sha256",
                "hash": _sha256(before + after),
                "exclusions": [{"start": len(before), "length": length}],
                "pad": bytes(padding),
            }
            carried = carrier(_store({"c2pa.hash.data": data_hash}, **claims))
            if len(carried) == length:
                return before + carried + after
            length = len(carried)
    raise AssertionError("no length fits")


def wrapper(manifest):
    data = b"C2PATXT\0\1" + len(manifest).to_bytes(4) + manifest
    return "\ufeff" + "".join(chr(0xFE00 + b if b < 16 else 0xE0100 + b - 16) for b in data)


def signed_text(text, **claims):
    return _signed(lambda _: (text.encode(), b""), lambda s: wrapper(s).encode(), **claims).decode()


def signed_markdown(text):
    def comment(store):
        return (
            b"<!-- -----BEGIN C2PA MANIFEST----- data:application/c2pa;base64,%s "
            b"-----END C2PA MANIFEST----- -->\n" % base64.b64encode(store)
        )

    return _signed(lambda _: (b"", text.encode()), comment).decode()


def signed_page(page):
    def script(store):
        return b'<script type="application/c2pa">%s</script>' % base64.b64encode(store)

    head, end, rest = page.partition(b"</head>")
    return _signed(lambda _: (head, end + rest), script)


def pdf(text, *, catalog=b"", info=b"", stream=(b"", b"")):
    """One page. `stream` is the dictionary's entries and the bytes of object 7."""
    drawn = b"BT /F 12 Tf 72 720 Td (%s) Tj ET" % text.encode()
    objects = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog,
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        b"/Resources<</Font<</F 5 0 R>>>>>>",
        b"<</Length %d>>\nstream\n%s\nendstream" % (len(drawn), drawn),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        b"<<%s>>" % info,
        b"<<%s/Length %d>>\nstream\n%s\nendstream" % (stream[0], len(stream[1]), stream[1]),
        b"<</Type/Filespec/F(manifest.c2pa)/UF(manifest.c2pa)/AFRelationship/C2PA_Manifest"
        b"/EF<</F 7 0 R>>>>"
        if b"/AF" in catalog
        else b"null",
    ]
    body, table = b"%PDF-1.7\n", b"xref\n0 9\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    trailer = b"trailer\n<</Size 9/Root 1 0 R/Info 6 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(body)
    return body + table + trailer


def pdf_with_manifest(text, store):
    catalog = b"/AF[8 0 R]/Names<</EmbeddedFiles<</Names[(manifest.c2pa) 8 0 R]>>>>"
    entries = b"/Type/EmbeddedFile/Subtype/application#2Fc2pa"
    return pdf(text, catalog=catalog, stream=(entries, store))


def signed_pdf(text):
    def around(length):
        filler = b"@" * length
        return pdf_with_manifest(text, filler).split(filler) if length else (b"", b"")

    return _signed(around, bytes)


def signed_zip(parts):
    """The hash of the central directory leaves out the manifest's own checksum."""

    def packed(store):
        packing = io.BytesIO()
        with zipfile.ZipFile(packing, "w") as archive:
            for name, content in (parts | {"META-INF/content_credential.c2pa": store}).items():
                archive.writestr(zipfile.ZipInfo(name), content)
        return packing.getvalue()

    def store(directory):
        entries = [b"PK\3\4" + entry for entry in packed(b"").split(b"PK\3\4")[1:-1]]
        named = zip(parts, entries, strict=True)
        uris = [{"uri": quote(name), "hash": _sha256(entry)} for name, entry in named]
        hashes = {"alg": "sha256", "uris": uris, "zip_central_directory_hash": _sha256(directory)}
        return _store({"c2pa.hash.collection.data": hashes})

    draft = packed(store(b""))
    first, last = draft.index(b"PK\1\2"), draft.rindex(b"PK\1\2")
    return packed(store(draft[first : last + 16] + draft[last + 20 :]))
