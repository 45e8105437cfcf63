"""Files of a model, from a folder or the Hugging Face hub."""

import logging
import socket
import tempfile
import time
from functools import cache
from pathlib import Path

from wmk.core.errors import WmkError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEFAULT_VOCABULARY = 49_152  # its size, so that saved ids can be checked with no download

_PAUSES = (0.5, 1.0, 2.0, 4.0)  # seconds before each further attempt
_BUSY = (408, 429, 500, 502, 503, 504)


def split_revision(source: str) -> tuple[str, str | None]:
    """`NAME@REVISION` as its two parts. A path that exists may hold an @ of its own."""
    name, at, revision = source.partition("@")
    return (name, revision) if at and not Path(source).expanduser().exists() else (source, None)


def model_file(source: str, filename: str, remedy: str) -> Path:
    """Find `filename` for a hub name, a folder, or a file in that folder.

    A cached copy is used without asking the network.
    """
    local = Path(source).expanduser()
    if local.exists():
        found = (local if local.is_dir() else local.parent) / filename
        if not found.is_file():
            raise WmkError(f"{source} has no {filename}; {remedy}")
        return found
    name, revision = split_revision(source)
    if in_cache := _cached_file(name, filename, revision or "main"):
        return in_cache

    import huggingface_hub as hub
    from huggingface_hub import errors

    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)  # it logs each retry
    try:
        if isinstance(cached := hub.try_to_load_from_cache(name, filename, None, revision), str):
            return Path(cached)
        return _download(name, filename, revision)
    except errors.HFValidationError:
        cause = "it is neither a path that exists nor a hub name"
    except errors.GatedRepoError:
        cause = "the model is gated, so it needs HF_TOKEN"
    except errors.RevisionNotFoundError:
        cause = "the hub has no such revision"
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
        cause = "the hub has no such model or file"
    except Exception:  # the HTTP client's errors have no common base across hub versions
        cause = "it is not cached, and the network is down or the hub does not serve that name"
    raise WmkError(f"cannot get {filename} for {source!r}: {cause}; {remedy}")


def _cached_file(name: str, filename: str, branch: str) -> Path | None:
    """By the cache's documented layout, since importing the hub's client takes a sixth of a run."""
    from huggingface_hub.constants import HF_HUB_CACHE

    model = Path(HF_HUB_CACHE, "--".join(["models", *name.split("/")]))
    try:
        found = model / "snapshots" / (model / "refs" / branch).read_text() / filename
        return found if found.is_file() else None
    except (OSError, ValueError):
        return None


def was_looked_up(source: str, filename: str) -> bool:
    """Whether the cache has a model's file, or knows that the hub has none. A folder knows."""
    from huggingface_hub import try_to_load_from_cache

    name, revision = split_revision(source)
    is_local = Path(source).expanduser().exists()
    return is_local or try_to_load_from_cache(name, filename, None, revision) is not None


def _download(name: str, filename: str, revision: str | None) -> Path:
    import huggingface_hub as hub

    def attempt() -> Path:
        # With no network this fails at once, where a download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, filename, revision=revision))
        return Path(hub.hf_hub_download(name, filename, revision=revision, cache_dir=_cache_dir()))

    for pause in _PAUSES:
        try:
            return attempt()
        except Exception as error:
            if not _may_pass(error):
                raise
        time.sleep(pause)
    return attempt()


def _may_pass(error: BaseException | None) -> bool:
    """A busy hub or a broken connection may recover. No network, or a refusal, will not."""
    from huggingface_hub.errors import OfflineModeIsEnabled

    while error is not None:
        if isinstance(error, socket.gaierror | OfflineModeIsEnabled | ConnectionRefusedError):
            return False
        if status := getattr(getattr(error, "response", None), "status_code", None):
            return status in _BUSY
        if not (cause := error.__cause__ or error.__context__):
            return not isinstance(error, ValueError)
        error = cause
    return False


@cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="wmk-")


def _cache_dir() -> str:
    """The hub's own cache, or where that cannot be written, a folder that lasts for this run."""
    from huggingface_hub.constants import HF_HUB_CACHE

    try:
        Path(HF_HUB_CACHE).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=HF_HUB_CACHE).close()
    except OSError:
        return _scratch_folder().name
    return HF_HUB_CACHE
