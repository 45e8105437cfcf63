"""Ed25519 signatures over a JSON report. docs/forensics.md defines the format."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from wmk.core.errors import WmkError

FORMAT = "wmk-signed-1"


class VerificationError(Exception):
    """The report or a file is not what was signed."""


def load_private_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise WmkError(
            f"{path} is not an unencrypted Ed25519 private key; make one with: "
            "openssl genpkey -algorithm ed25519 -out KEY.pem"
        )
    return key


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


def signed(body: dict[str, Any], key: Ed25519PrivateKey) -> dict[str, Any]:
    return body | {"signature": key.sign(_canonical(body)).hex()}


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a name given twice, a reader could see one value while the other is the signed one."""
    if len(dict(pairs)) < len(pairs):
        raise VerificationError("the report gives a field twice")
    return dict(pairs)


def verified_body(path: Path, key: Ed25519PublicKey) -> dict[str, Any]:
    try:
        body = json.loads(path.read_text("utf-8-sig"), object_pairs_hook=_without_twins)
    except (ValueError, RecursionError):
        raise WmkError(f"{path} is not JSON; give a report from wmk detect --sign") from None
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
