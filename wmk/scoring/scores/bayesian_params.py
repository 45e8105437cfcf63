"""The Bayesian score's parameters: their file format, and fitting them."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from wmk.core.arrays import Array, Floats
from wmk.core.errors import WmkError, first_line

FORMAT = "wmk-bayesian-1"
_LARGEST_LOGIT = 500  # beyond this, exp overflows


@dataclass(frozen=True, eq=False)
class BayesianParams:
    """Under the mark, g[l] is 1 with probability 1/2 + psi/4, psi = sigmoid(beta + delta @ g)[l].

    `beta` is [depth], and `delta` [depth, depth] is zero on and above its diagonal.
    """

    beta: Floats
    delta: Floats
    prior: float = 0.5

    def __post_init__(self) -> None:
        if self.beta.ndim != 1 or not self.depth or self.delta.shape != (self.depth,) * 2:
            raise WmkError("beta must have one number for each layer, and delta one row for each")
        if not (np.abs(self.beta) + np.abs(self.delta).sum(1) < _LARGEST_LOGIT).all():
            raise WmkError("beta and delta must be finite and of moderate size")
        if not 0 < self.prior < 1:
            raise WmkError("the prior must be between 0 and 1")

    @property
    def depth(self) -> int:
        return len(self.beta)

    def to_json(self) -> str:
        rows = ",\n".join(
            f"    {json.dumps(row[:layer])}"
            for layer, row in enumerate(self.delta.round(6).tolist())
        )
        return (
            f'{{\n  "format": "{FORMAT}",\n  "prior": {self.prior},\n'
            f'  "beta": {json.dumps(self.beta.round(6).tolist())},\n  "delta": [\n{rows}\n  ]\n}}\n'
        )


def load_params(path: Path) -> BayesianParams:
    """Read a file from `wmk train`, or the folder of a transformers `BayesianDetectorModel`."""
    try:
        if path.is_dir():
            return _load_transformers_model(path / "model.safetensors")
        stored = json.loads(path.read_text("utf-8-sig"))
        if stored["format"] != FORMAT:
            raise WmkError(f"its format is not {FORMAT}, so it may need a newer wmk")
        delta = np.zeros((len(stored["delta"]),) * 2)
        for layer, row in enumerate(stored["delta"]):
            delta[layer, :layer] = row
        return BayesianParams(np.array(stored["beta"], np.float64), delta, float(stored["prior"]))
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else first_line(error)
        raise WmkError(
            f"cannot read Bayesian parameters from {path}: {cause}; make them with wmk train"
        ) from None


def _load_transformers_model(path: Path) -> BayesianParams:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        tensors = load_file(path)
    except SafetensorError as error:
        raise WmkError(first_line(error)) from None
    beta = tensors["likelihood_model_watermarked.beta"].astype(np.float64).reshape(-1)
    delta = tensors["likelihood_model_watermarked.delta"].astype(np.float64)
    prior = float(np.clip(tensors["prior"].item(), 1e-5, 1 - 1e-5))  # as transformers clamps it
    return BayesianParams(beta, np.tril(delta.reshape(len(beta), -1), -1), prior)


@cache
def shipped_params() -> BayesianParams:
    return load_params(Path(__file__).with_name("bayesian.json"))


def fit_params(g_values: Array, *, l2: float, prior: float) -> BayesianParams:
    """Maximum likelihood on marked g-values [tokens, depth], less `l2` / 2 times delta's squares.

    The likelihood is a product over layers, so each is fitted alone.
    """
    depth = g_values.shape[1]
    beta, delta = np.zeros(depth), np.zeros((depth, depth))
    centred = g_values - 0.5
    for layer in range(depth):
        fitted = _fit_layer(np.ascontiguousarray(centred[:, :layer]), centred[:, layer].copy(), l2)
        delta[layer, :layer] = fitted[1:]
        beta[layer] = fitted[0] - fitted[1:].sum() / 2
    return BayesianParams(beta, delta, prior)


def _fit_layer(earlier: Floats, observed: Floats, l2: float) -> Floats:
    from scipy.optimize import minimize
    from scipy.special import expit

    def loss(weights: Floats) -> tuple[float, Floats]:
        psi = expit(weights[0] + earlier @ weights[1:])
        pull = observed * psi * (1 - psi) / (1 + psi * observed)
        value = l2 / 2 * weights[1:] @ weights[1:] - np.log1p(psi * observed).sum()
        return value, np.concatenate([[-pull.sum()], l2 * weights[1:] - pull @ earlier])

    size = earlier.shape[1] + 1
    fitted: Floats = minimize(
        loss, np.zeros(size), jac=True, method="L-BFGS-B", bounds=[(-6, 6)] * size
    ).x
    return fitted
