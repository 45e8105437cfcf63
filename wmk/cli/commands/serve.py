"""`wmk serve`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from wmk.cli.flags.declaring import flag
from wmk.cli.flags.input import Ocr
from wmk.cli.flags.output import MetricsFlags
from wmk.cli.flags.scoring import ScoringFlags
from wmk.cli.flags.watermark import WatermarksFlags
from wmk.cli.output.streams import tell, warn
from wmk.config.selection import Selection
from wmk.core.devices import card_for
from wmk.core.errors import WmkError, require_extra
from wmk.core.files import refuse_pipes
from wmk.inputs.options import ReadOptions
from wmk.service.limits import Limits
from wmk.text.tokenizer import load_tokenizer

_SERVICE = "Service"
_MOST = 1_000_000

Host = Annotated[
    str, flag(_SERVICE, "Listen on this address. Any but this machine's own needs --clients.")
]
Port = Annotated[int, flag(_SERVICE, "Listen on this port; 0 picks a free one.")]
Clients = Annotated[
    Path | None,
    flag(
        _SERVICE,
        "Serve only the clients in this file, from wmk add-client. SIGHUP reloads it.",
        metavar="FILE",
    ),
]
Sign = Annotated[
    Path | None,
    flag(_SERVICE, "Sign answers with this Ed25519 private key.", metavar="KEY.pem"),
]
Operator = Annotated[
    str | None,
    flag(_SERVICE, "Name who runs the service, in statements and signed reports.", metavar="TEXT"),
]
MaxSize = Annotated[float, flag(_SERVICE, "Refuse a body larger than this.", metavar="MB")]
MaxSeconds = Annotated[
    float, flag(_SERVICE, "Give up on a request that takes longer to check.", metavar="SECONDS")
]
MaxMemory = Annotated[
    int, flag(_SERVICE, "Give up on a request that needs more memory than this.", metavar="MB")
]


def serve(
    marks: WatermarksFlags,
    scoring: ScoringFlags,
    monitoring: MetricsFlags,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    clients: Clients = None,
    sign: Sign = None,
    operator: Operator = None,
    ocr: Ocr = False,
    max_size: MaxSize = Limits.body_megabytes,
    max_seconds: MaxSeconds = Limits.seconds,
    max_memory: MaxMemory = Limits.memory_megabytes,
) -> None:
    """Let people check texts over HTTP, or on a web page, without holding the key.

    wmk serve --port 8000
    wmk serve --host 0.0.0.0 --clients clients.toml --sign signing.pem
    """
    require_extra("serve", "wmk serve")
    from wmk.reports.signing.signature import read_signing_key
    from wmk.service import server
    from wmk.service.reloading import ClientsInForce, KeysInForce
    from wmk.service.worker.handler import WorkerSettings

    if not all(0 < limit < _MOST for limit in (max_size, max_seconds, max_memory)):
        raise WmkError(f"--max-size, --max-seconds and --max-memory are from above 0 to {_MOST:,}")
    if not 0 <= port < 2**16:
        raise WmkError("--port is a number from 0 to 65535")
    limits = Limits(body_megabytes=max_size, seconds=max_seconds, memory_megabytes=max_memory)
    read_options = ReadOptions(ocr=ocr)
    access = ClientsInForce(clients, _log)
    if scoring.device == "auto" and not scoring.model:
        scoring = replace(scoring, device="cpu")  # or every worker would hold a share of the card
    card_for(scoring.device)  # names it here, since a worker has no stderr

    def settings_of(selection: Selection) -> WorkerSettings:
        signing_key = read_signing_key(sign) if sign else None
        examiner = scoring.examiner(selection)
        for note in examiner.assumptions:
            tell(str(note))
        for warning in examiner.setup.warnings():
            warn(warning)
        return WorkerSettings(
            examiner=examiner, operator=operator, signing_key=signing_key, read_options=read_options
        )

    def reread() -> WorkerSettings:
        refuse_pipes(sign, *first.own_files)
        load_tokenizer.cache_clear()
        return settings_of(_selection_again(marks, first))

    with server.bound_socket(host, port, has_clients=bool(clients)) as bound:
        first = marks.selection()
        settings = settings_of(first)
        with monitoring.counting("serve", settings.examiner.setup) as count:
            keys = KeysInForce(settings, reread, limits, _log)
            server.run(bound, keys, access, limits, _log, count)


def _selection_again(marks: WatermarksFlags, first: Selection) -> Selection:
    """A config that was lost or emptied must not give way to another, or to the default scheme."""
    selection = replace(marks, config=first.config.path).selection()
    if first.config.entries and not selection.config.entries:
        raise WmkError(f"{first.config.path} has no [[watermark]]; put one back")
    return selection


def _log(line: str) -> None:
    with suppress(OSError):  # a terminal that closes sends SIGHUP, which the server outlives
        tell(line)
