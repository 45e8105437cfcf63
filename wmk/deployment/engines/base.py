"""What wmk needs to know of an engine."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from wmk.core.errors import WmkError
from wmk.core.hub import split_revision
from wmk.core.notes import Note
from wmk.schemes.watermark import Watermark


@dataclass(frozen=True)
class Target:
    """Where a config goes, and what it is for."""

    path: Path
    model: str | None  # as the user named it; otherwise the watermark's tokenizer stands for it
    enforce: bool  # the engine's switch for opting out is disabled


@dataclass(frozen=True)
class Export:
    text: str = field(repr=False)  # of the file, which holds the key
    commands: Sequence[str]  # for a shell, to start the server
    notes: Sequence[Note] = ()
    warnings: Sequence[Note] = ()


class Engine(ABC):
    name: ClassVar[str]
    schemes: ClassVar[tuple[str, ...]]  # the first is the one that `wmk init` picks
    usual_file: ClassVar[str]
    port: ClassVar[int] = 8000

    @abstractmethod
    def settings(self, mark: Watermark) -> dict[str, Any]:
        """The mark under the engine's names. Raises `WmkError` if the engine cannot write it."""

    @abstractmethod
    def export(self, mark: Watermark, target: Target) -> Export: ...

    def require(self, holds: bool, what: str) -> None:
        if not holds:
            raise WmkError(f"{self.name} takes only {what}; change the watermark's settings")


def as_json(config: dict[str, Any]) -> str:
    return json.dumps(config, indent=2) + "\n"


def ways_out(target: Target, fields: str) -> list[Note]:
    sentence = f"Even with --enforce, a request can escape the mark with {fields}."
    remedy = "Have a gateway refuse those, and probe with --strict."
    return [Note("ways_out", sentence, remedy)] if target.enforce else []


def served_model(mark: Watermark, target: Target) -> str | None:
    """A hub name, perhaps with @REVISION, or a folder."""
    source = target.model or mark.tokenizer
    if source and (path := Path(source).expanduser()).exists():
        folder = path if path.is_dir() else path.parent
        is_a_model = path.is_dir() or (folder / "config.json").exists()
        return str(folder) if is_a_model else None
    return source


def model_arguments(model: str | None) -> list[str]:
    """As vLLM, SGLang and `hf download` all take them."""
    name, revision = split_revision(model or "MODEL")
    return [name, "--revision", revision] if revision else [name]
