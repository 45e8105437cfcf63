"""Ed25519 signatures over a JSON report or a statement. docs/forensics.md defines the format."""

import base64
import hashlib
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from wmk.core.errors import WmkError
from wmk.core.version import __version__

FORMAT = "wmk-signed-1"
_SEAL_START, _SEAL_END = f"<!-- {FORMAT} ", " -->\n"


class VerificationError(Exception):
    """The report or a file is not what was signed."""


def read_signing_key(path: Path) -> bytes:
    """The 32 bytes of the Ed25519 private key in a PEM file."""
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise WmkError(
            f"{path} is not an unencrypted Ed25519 private key; make one with: "
            "openssl genpkey -algorithm ed25519 -out KEY.pem"
        )
    return key.private_bytes_raw()


class Signer:
    def __init__(self, key: Path | bytes) -> None:
        """From a PEM file, or from what `read_signing_key` found in one."""
        raw = key if isinstance(key, bytes) else read_signing_key(key)
        self._key = Ed25519PrivateKey.from_private_bytes(raw)

    def __getstate__(self) -> dict[str, Any]:
        """A report is copied to workers, which only encode. The key stays here."""
        return {}

    @property
    def public_pem(self) -> str:
        form = serialization.PublicFormat.SubjectPublicKeyInfo
        return self._key.public_key().public_bytes(serialization.Encoding.PEM, form).decode()

    def signed(self, body: dict[str, Any]) -> dict[str, Any]:
        return body | {"signature": self._key.sign(_canonical(body)).hex()}

    def sealed(self, page: str, body: dict[str, Any]) -> str:
        """The page, and then a comment that holds a signed report with the page's digest."""
        covering = body | {"provenance": body["provenance"] | {"page_sha256": sha256(page)}}
        return page + _seal(json.dumps(self.signed(covering)))


def provenance(operator: str | None, files: dict[str, str]) -> dict[str, Any]:
    """Who checked which files, and when."""
    return {
        "format": FORMAT,
        "wmk_version": __version__,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "operator": operator,
        "files": files,
    }


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _seal(report: str) -> str:
    return _SEAL_START + base64.b64encode(report.encode()).decode() + _SEAL_END


def load_public_key(path: Path) -> Ed25519PublicKey:
    try:
        key = serialization.load_pem_public_key(path.read_bytes())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise WmkError(
            f"{path} is not an Ed25519 public key; the signer makes it with: "
            "openssl pkey -in KEY.pem -pubout -out PUB.pem"
        )
    return key


def _canonical(body: dict[str, Any]) -> bytes:
    return f"{FORMAT}\n{json.dumps(body, sort_keys=True, separators=(',', ':'))}".encode()


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a name given twice, a reader could see one value while the other is the signed one."""
    if len(dict(pairs)) < len(pairs):
        raise VerificationError("the report gives a field twice")
    return dict(pairs)


def verified_body(path: Path, key: Ed25519PublicKey) -> dict[str, Any]:
    """Of a JSON report or a statement. Line ends may have changed, as they do in mail."""
    text = path.read_text("utf-8-sig", "replace")
    if not text.lstrip().startswith("{") and ("<html" in text or _SEAL_START in text):
        return _verified_statement(text, key)
    try:
        body = json.loads(text, object_pairs_hook=_without_twins)
    except (ValueError, RecursionError):
        raise WmkError(f"{path} is not JSON; give a report that --sign made") from None
    return _verified(body, key)


def _verified_statement(text: str, key: Ed25519PublicKey) -> dict[str, Any]:
    page, start, seal = text.rpartition(_SEAL_START)
    if not start:
        raise VerificationError("the statement has no signature")
    try:
        report = base64.b64decode(seal.removesuffix(_SEAL_END)).decode()
        if _seal(report) == start + seal:  # else something was added after it
            body = _verified(json.loads(report, object_pairs_hook=_without_twins), key)
            if body["provenance"].get("page_sha256") == sha256(page):
                return body
    except (ValueError, RecursionError):
        pass
    raise VerificationError("the statement was changed")


def _verified(body: Any, key: Ed25519PublicKey) -> dict[str, Any]:
    signature = body.pop("signature", None) if isinstance(body, dict) else None
    if not isinstance(signature, str):
        raise VerificationError("the report has no signature")
    try:
        if bytes.fromhex(signature).hex() != signature:
            raise InvalidSignature
        key.verify(bytes.fromhex(signature), _canonical(body))
    except (InvalidSignature, ValueError):
        raise VerificationError("the report was changed, or signed with another key") from None
    return dict(body)


def check_file(body: dict[str, Any], path: Path) -> str:
    """The name under which the report covers this file. A file may have moved since."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    files: dict[str, str] = body["provenance"]["files"]
    same_path = [name for name in files if os.path.abspath(name) == os.path.abspath(path)]
    same_name = [name for name in files if Path(name).name == path.name]
    for name in same_path or same_name or files:
        if files[name] == digest:
            return name
    cause = "has changed since it was scanned" if same_name else "is not a file that was scanned"
    raise VerificationError(f"{path} {cause}")
