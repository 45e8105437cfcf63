"""Find watermarks in language-model text, and embed them. See docs/library.md.

The names that this module offers are the public API. Every submodule but `testing` is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wmk.core.errors import WmkError, has_extra, require_extra
from wmk.core.version import __version__

if TYPE_CHECKING:
    from wmk import testing as testing
    from wmk.config.selection import load_watermarks
    from wmk.detector import Detector, Result
    from wmk.evaluation.library import evaluate
    from wmk.generation.hook import WatermarkingConfig as WatermarkingConfig
    from wmk.generation.llama_cpp import LlamaCppProcessor
    from wmk.generation.sampling import Sampling
    from wmk.generation.warpers import warp as warp
    from wmk.generation.watermarker import BatchWatermarker as BatchWatermarker
    from wmk.schemes.token_scheme import Bernoulli, TokenScheme, Uniform
    from wmk.schemes.watermark import Watermark
    from wmk.scoring.repetition.tracker import RepetitionTracker

__all__ = [
    "Bernoulli",
    "Detector",
    "LlamaCppProcessor",
    "RepetitionTracker",
    "Result",
    "Sampling",
    "TokenScheme",
    "Uniform",
    "Watermark",
    "WmkError",
    "__version__",
    "evaluate",
    "load_watermarks",
]

# Loaded on first use, so that `import wmk` costs nothing and detecting never loads torch.
_HOMES = {
    "Bernoulli": "schemes.token_scheme",
    "Detector": "detector",
    "LlamaCppProcessor": "generation.llama_cpp",
    "RepetitionTracker": "scoring.repetition.tracker",
    "Result": "detector",
    "Sampling": "generation.sampling",
    "TokenScheme": "schemes.token_scheme",
    "Uniform": "schemes.token_scheme",
    "Watermark": "schemes.watermark",
    "evaluate": "evaluation.library",
    "load_watermarks": "config.selection",
}
_HOMES_THAT_NEED_TORCH = {
    "BatchWatermarker": "generation.watermarker",
    "WatermarkingConfig": "generation.hook",
    "warp": "generation.warpers",
}


def __getattr__(name: str) -> Any:
    if name == "testing":
        return import_module("wmk.testing")
    if name in _HOMES_THAT_NEED_TORCH:
        require_extra("torch", f"wmk.{name}")
    elif name not in _HOMES:
        raise AttributeError(f"module 'wmk' has no attribute {name!r}")
    return getattr(import_module(f"wmk.{(_HOMES | _HOMES_THAT_NEED_TORCH)[name]}"), name)


def __dir__() -> list[str]:
    """Those that need torch only where it is installed, since `help` reads every name."""
    with_torch = _HOMES_THAT_NEED_TORCH if has_extra("torch") else ()
    return [*__all__, *with_torch, "testing"]
