"""For the schemes whose values depend on the device that generated the text."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.prf.torch_rng.formula import launched_threads
from wmk.prf.torch_rng.gpus import DEFAULT_GPU, GPU_THREADS
from wmk.schemes.base import Scheme
from wmk.schemes.parameters import choice, number, optional_choice


@dataclass(frozen=True, kw_only=True)
class TorchSeeded(Scheme):
    rng: str = choice("auto", "cpu", "cuda")
    gpu: str | None = optional_choice(*GPU_THREADS)
    cuda_threads: int = number(None, 256, 2**31)  # by default, the GPU's
    gpu_is_assumed: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        threads = GPU_THREADS[self.gpu or DEFAULT_GPU]
        if not self.cuda_threads:
            self._fill_in(cuda_threads=threads, gpu_is_assumed=not self.gpu)
        if self.gpu:
            if self.rng == "cpu":
                raise WmkError("gpu names a GPU, but rng is cpu; set rng to cuda, or drop gpu")
            if self.cuda_threads != threads:
                raise WmkError("gpu and cuda_threads disagree; give only one of them")
            self._fill_in(rng="cuda")

    @property
    def generator(self) -> str:
        return "cuda" if self.rng == "cuda" else "cpu"

    @property
    @abstractmethod
    def longest_draw(self) -> int:
        """The most numbers drawn at once. GPUs that have a thread for each of them agree."""

    def distinct_gpus(self) -> list[str]:
        """One GPU for each way in which these settings' values can come out, the default first."""
        by_threads: dict[int, str] = {}
        for gpu, threads in GPU_THREADS.items():
            by_threads.setdefault(launched_threads(self.longest_draw, threads), gpu)
        return list(by_threads.values())

    def variants(self) -> list[Self]:
        generators = ["cpu", "cuda"] if self.rng == "auto" else [self.rng]
        return [replace(scheme, rng=rng) for scheme in super().variants() for rng in generators]

    def assumptions(self) -> list[Note]:
        others = [gpu.upper() for gpu in self.distinct_gpus()[1:]]
        if self.rng == "cpu" or not self.gpu_is_assumed or not others:
            return super().assumptions()
        differing = f"The {others[0]} gives" if len(others) == 1 else "Other GPUs give"
        assumed = Note(
            "assumed_gpu",
            f"If a GPU marked the text, it was assumed to be an {DEFAULT_GPU.upper()}.",
            f"{differing} other values with these settings: name yours, as in --param "
            f"gpu={others[-1]}.",
        )
        return [*super().assumptions(), assumed]
