"""Checks a C2PA manifest with `encypher-c2pa`, offline, and keeps its three answers apart.

`status` says whether the signature holds for these bytes. In `details`, `intact` says whether the
content is as it was signed, and `trusted` whether a trust list knows the `signer`.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from wmk.core.errors import WmkError
from wmk.labels.label import Label, Status, detail, is_generated

MAX_SIGNED_BYTES = 128 * 2**20
CHANGED = "the content was changed, or had something put around it, after it was signed"

_MALFORMED = "its manifest is damaged, or is not a manifest"
_UNTRUSTED = "signingCredential.untrusted"
_REASONS = {
    "claimSignature.mismatch": "its signature does not fit its manifest",
    "assertion.hashedURI.mismatch": "its manifest was changed after it was signed",
    "claimSignature.outsideValidity": "the signer's certificate has expired or is not yet valid, "
    "and no trusted time stamp shows that it was valid at the time of signing",
    "signingCredential.ocsp.revoked": "the signer's certificate was revoked",
}
_UNKNOWN = dict.fromkeys(("intact", "signer", "issuer", "trusted", "time", "generator"))


def read_trust(paths: Iterable[str | os.PathLike[str]]) -> str | None:
    """The certificates in these files, as one PEM text."""
    return "".join(map(_certificates, map(Path, paths))) or None


def _certificates(path: Path) -> str:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        data = path.read_bytes()
        if b"-----BEGIN" in data:
            found = x509.load_pem_x509_certificates(data)
        else:
            found = [x509.load_der_x509_certificate(data)]
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it holds no certificate"
        raise WmkError(
            f"cannot read the trust list {path}: {cause}; give --trust a PEM file of certificates"
        ) from None
    return "".join(certificate.public_bytes(Encoding.PEM).decode() for certificate in found)


def unread(where: str, status: Status, reason: str = _MALFORMED) -> Label:
    return Label("c2pa", status, where, None, _UNKNOWN | {"reason": reason})


def elsewhere(where: str, url: str) -> Label:
    reason = "its manifest is kept at an address, and wmk fetches nothing"
    return Label(
        "c2pa", "unverified", where, None, _UNKNOWN | {"reason": reason, "url": detail(url)}
    )


def verified(data: bytes, media_type: str, where: str, trust: str | None) -> Label | None:
    """For data with some sign of a manifest. None if the library can find none in it."""
    if len(data) > MAX_SIGNED_BYTES:
        reason = f"it is larger than the limit of {MAX_SIGNED_BYTES >> 20} MiB for verifying"
        return unread(where, "unverified", reason)
    # Told to send no telemetry, the library would also save that in the user's home folder.
    os.environ.setdefault("ENCYPHER_C2PA_CONFIG_DIR", os.devnull)
    from encypher_c2pa import verify

    try:
        report = verify(
            data,
            media_type,
            trust_pem=trust,
            tsa_trust_pem=trust,
            allowed_list_pem=trust,  # so that a signer's own certificate will do
            telemetry=False,
            online=False,
        )
    except ValueError:
        return None
    for needed in report["network"]["needed"]:
        if needed["kind"] == "remote_manifest":
            return elsewhere(where, needed["uri"])
    return _label(report, where) if report["present"] else None


def _label(report: Mapping[str, Any], where: str) -> Label:
    # An unknown signer does not make a signature invalid, and nor does a bad CAWG identity.
    faults = [
        code
        for code in (failure["code"] for failure in report["validation_results"]["failure"])
        if code != _UNTRUSTED and "cawg." not in code
    ]
    reason = next((_REASONS[code] for code in faults if code in _REASONS), None)
    if report["signature"] != "valid" or "assertion.hashedURI.mismatch" in faults:
        return unread(where, "invalid", reason or _MALFORMED)  # nobody signed what it says

    intact = {"match": True, "mismatch": False}.get(report["hard_binding"])
    status: Status = "unverified" if faults else "valid"
    if report["integrity"] != "valid" or report["trust"]["revocation"]["status"] == "revoked":
        status = "invalid"
    if intact is False:
        reason = CHANGED
    elif status != "valid":
        reason = reason or f"it fails C2PA's checks ({', '.join(dict.fromkeys(faults))})"

    store = report["manifest_report"]
    manifest = store["manifests"].get(store["active_manifest"], {})
    signature, actions = manifest.get("signature_info") or {}, _actions(manifest)
    details = {
        "intact": intact,
        "signer": detail(signature.get("common_name")),
        "issuer": detail(signature.get("issuer")),
        "trusted": report["trust"]["status"] == "valid_for_supplied_material",
        "time": detail(signature.get("time") or (actions[-1].get("when") if actions else None)),
        "generator": _generator(manifest),
        "reason": reason,
    }
    by_a_model = _is_generated(manifest)
    if by_a_model is False and len(store["manifests"]) > 1:  # an ingredient may be generated
        by_a_model = None
    return Label("c2pa", status, where, by_a_model, details)


def _objects(value: object) -> list[dict[str, Any]]:
    """A signer can put anything in a manifest. One object may stand for a list of them."""
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is dict]


def _assertions(manifest: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    listed = _objects(manifest.get("assertions"))
    named = (each for each in listed if str(each.get("label")).startswith(name))
    return [data for assertion in named for data in _objects(assertion.get("data"))]


def _actions(manifest: Mapping[str, Any]) -> list[dict[str, Any]]:
    lists = _assertions(manifest, "c2pa.actions")
    return [action for data in lists for action in _objects(data.get("actions"))]


def _is_generated(manifest: Mapping[str, Any]) -> bool | None:
    source_types = (action.get("digitalSourceType") for action in _actions(manifest))
    claims = {is_generated(said) for said in source_types if isinstance(said, str)}
    if True in claims or _assertions(manifest, "c2pa.ai-disclosure"):
        return True
    return False if claims == {False} else None


def _generator(manifest: Mapping[str, Any]) -> str | None:
    for info in _objects(manifest.get("claim_generator_info")):
        return detail(" ".join(filter(None, map(detail, (info.get("name"), info.get("version"))))))
    return detail(manifest.get("claim_generator"))
