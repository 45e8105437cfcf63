from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.service.serving import WATERMARKS, Server
from wmk.service.clients import append_client

CLIENTS = {
    "trusted": {"scores": True, "rate": None},
    "university": {"scores": False, "rate": None},
    "hasty": {"scores": True, "rate": "2/hour"},
    "bulk": {"scores": False, "rate": "5/hour"},
}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """It has clients, and signs."""
    folder = tmp_path_factory.mktemp("server")
    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (folder / "sign.pem").write_bytes(private)
    tokens = {
        name: append_client(folder / "clients.toml", name, **rights)
        for name, rights in CLIENTS.items()
    }
    flags = ("--clients", "clients.toml", "--sign", "sign.pem", "--operator", "The <b>desk</b>")
    started = Server(folder, *WATERMARKS, *flags, "--max-size", "2", tokens=tokens)
    try:
        yield started.wait()
    finally:
        started.stop()


@pytest.fixture
def verify(server, run):
    def verified(report, *files):
        Path("public.pem").write_bytes(server.get("/v1/public-key").content)
        return run("verify", report, "--public-key", "public.pem", *files)

    return verified
