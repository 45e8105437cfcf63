"""Files of a model, from a folder or the Hugging Face hub."""

import logging
from pathlib import Path

from wmk.core.errors import WmkError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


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

    import huggingface_hub as hub
    from huggingface_hub import errors

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs each retry
    try:
        if isinstance(cached := hub.try_to_load_from_cache(source, filename), str):
            return Path(cached)
        # With no network this fails at once, where a download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(source, filename))
        return Path(hub.hf_hub_download(source, filename))
    except errors.HFValidationError:
        cause = "it is neither a path that exists nor a hub name"
    except errors.GatedRepoError:
        cause = "the model is gated, so it needs HF_TOKEN"
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
        cause = "the hub has no such model or file"
    except Exception:  # the HTTP client's errors have no common base across hub versions
        cause = "it is not cached, and the network is down or the hub does not serve that name"
    raise WmkError(f"cannot get {filename} for {source!r}: {cause}; {remedy}")
