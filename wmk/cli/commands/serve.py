"""`wmk serve`."""

from pathlib import Path
from typing import Annotated

from wmk.cli import options as o
from wmk.cli.detectors import set_up
from wmk.cli.output.streams import tell
from wmk.core.errors import WmkError, require_extra
from wmk.detector.settings import DEFAULT_TEMPERATURE
from wmk.service.clients import read_clients
from wmk.service.limits import Limits

_SERVICE = "Service"
_MOST = 1_000_000

Host = Annotated[
    str, o.flag(_SERVICE, "Listen on this address. Any but this machine's own needs --clients.")
]
Port = Annotated[int, o.flag(_SERVICE, "Listen on this port; 0 picks a free one.")]
Clients = Annotated[
    Path | None,
    o.flag(_SERVICE, "Serve only the clients in this file, from wmk add-client.", metavar="FILE"),
]
Sign = Annotated[
    Path | None,
    o.flag(_SERVICE, "Sign answers with this Ed25519 private key.", metavar="KEY.pem"),
]
Operator = Annotated[
    str | None,
    o.flag(
        _SERVICE, "Name who runs the service, in statements and signed reports.", metavar="TEXT"
    ),
]
MaxSize = Annotated[float, o.flag(_SERVICE, "Refuse a body larger than this.", metavar="MB")]
MaxSeconds = Annotated[
    float, o.flag(_SERVICE, "Give up on a request that takes longer to check.", metavar="SECONDS")
]
MaxMemory = Annotated[
    int, o.flag(_SERVICE, "Give up on a request that needs more memory than this.", metavar="MB")
]


def serve(
    key: o.Key = None,
    key_file: o.KeyFile = None,
    scheme: o.Scheme = None,
    param: o.Params = None,
    tokenizer: o.Tokenizer = None,
    config: o.Config = None,
    watermark: o.WatermarkNames = None,
    alpha: o.Alpha = None,
    min_tokens: o.MinTokens = None,
    score: o.Score = None,
    bayesian_params: o.BayesianParams = None,
    locate: o.Locate = False,
    no_clean: o.NoClean = False,
    no_logprobs: o.NoLogprobs = False,
    background: o.Background = None,
    model: o.ScoringModel = None,
    prompt: o.Prompt = None,
    temperature: o.ScoringTemperature = DEFAULT_TEMPERATURE,
    raw: o.Raw = False,
    repetition: o.Repetition = None,
    device: o.Device = "auto",
    host: Host = "127.0.0.1",
    port: Port = 8000,
    clients: Clients = None,
    sign: Sign = None,
    operator: Operator = None,
    max_size: MaxSize = Limits.body_megabytes,
    max_seconds: MaxSeconds = Limits.seconds,
    max_memory: MaxMemory = Limits.memory_megabytes,
) -> None:
    """Let people check texts over HTTP, or on a web page, without holding the key."""
    require_extra("serve", "wmk serve")
    from wmk.reports.signing.signature import read_signing_key
    from wmk.service import server
    from wmk.service.worker.handler import WorkerSettings

    if not all(0 < limit < _MOST for limit in (max_size, max_seconds, max_memory)):
        raise WmkError(f"--max-size, --max-seconds and --max-memory are from above 0 to {_MOST:,}")
    if not 0 <= port < 2**16:
        raise WmkError("--port is a number from 0 to 65535")
    limits = Limits(body_megabytes=max_size, seconds=max_seconds, memory_megabytes=max_memory)
    allowed = read_clients(clients) if clients else []
    signing_key = read_signing_key(sign) if sign else None
    with server.bound_socket(host, port, has_clients=bool(allowed)) as bound:
        selection = o.select(key, key_file, scheme, param, tokenizer, config, watermark)
        setup = set_up(
            selection,
            alpha=alpha,
            min_tokens=min_tokens,
            score=score,
            bayesian_params=bayesian_params,
            repetition=repetition,
            locate=locate,
            clean=not no_clean,
            logprobs=not no_logprobs,
            background=background,
            model=model,
            temperature=temperature,
            prompt=prompt,
            raw=raw,
            device=device,
        )
        assumed = selection.assumptions()
        for sentence in (*assumed, *setup.assumptions()):
            tell(sentence)
        for warning in setup.warnings():
            tell(f"wmk: warning: {warning}")
        settings = WorkerSettings(
            setup=setup, assumed=assumed, operator=operator, signing_key=signing_key
        )
        server.run(bound, settings, allowed, limits, tell)
