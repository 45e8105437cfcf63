"""`wmk probe`."""

import os
from typing import Annotated, Literal

import msgspec
import typer

from wmk.cli.flags.declaring import GATE, OUTPUT, flag
from wmk.cli.flags.scoring import ScoringFlags
from wmk.cli.flags.watermark import Tenant, WatermarksFlags
from wmk.cli.output.streams import show, tell, warn
from wmk.core.errors import WmkError
from wmk.deployment.probe.judging import WayResult, failing
from wmk.deployment.probe.run import Probe, choose_model
from wmk.deployment.probe.server import Server
from wmk.deployment.probe.ways import STRICT_WAYS, WAYS, requests_in
from wmk.inputs.document import Document
from wmk.reports.terminal.probe import HEADER, conclusion_lines, row_lines

_SERVER = "Server"
_TOKEN_VARIABLE = "OPENAI_API_KEY"
_LONGEST_TIMEOUT = 86_400


def probe(
    url: Annotated[
        str,
        typer.Argument(
            help=f"Ask this OpenAI-compatible server for {requests_in(WAYS)} completions.",
            metavar="URL",
        ),
    ],
    *,
    model: Annotated[
        str | None,
        flag(_SERVER, "Ask for this model. By default the server's list decides.", metavar="NAME"),
    ] = None,
    token_env: Annotated[
        str | None,
        flag(
            _SERVER,
            f"Send the token that this variable holds. The default is {_TOKEN_VARIABLE}, if set.",
            metavar="NAME",
        ),
    ] = None,
    max_tokens: Annotated[int, flag(_SERVER, "Ask for at most this many tokens a reply.")] = 150,
    timeout: Annotated[
        float, flag(_SERVER, "Wait this long for each answer.", metavar="SECONDS")
    ] = 300,
    strict: Annotated[
        bool,
        flag(
            GATE,
            "Also require the mark on greedy requests and on opting out, in "
            f"{requests_in(STRICT_WAYS)} requests.",
            "--strict",
        ),
    ] = False,
    output_format: Annotated[
        Literal["text", "json"], flag(OUTPUT, "Choose the form of the output.", "--format")
    ] = "text",
    marks: WatermarksFlags,
    tenant: Tenant = None,
) -> None:
    """Test that a server marks its replies. Exits with 1 if not, and 2 if it cannot tell.

    wmk probe http://localhost:8000
    wmk probe https://llm.example.com/v1 --model prod --strict
    """
    if max_tokens < 1:
        raise WmkError("--max-tokens must be 1 or more")
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise WmkError(f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT}")
    token = os.environ.get(token_env or _TOKEN_VARIABLE, "").strip()
    if token_env and not token:
        raise WmkError("the variable that --token-env names is not set; put the token in it")
    examiner = ScoringFlags().examiner(marks.selection(tenant))
    server, ways = Server(url, timeout, token, examiner.setup.keys), STRICT_WAYS if strict else WAYS
    examiner.pooled([Document("A tokenizer that cannot be loaded should cost no requests.")])
    for warning in examiner.setup.warnings():
        warn(warning)
    model = model or choose_model(server, examiner)
    tell(
        f"Sending {requests_in(ways)} requests to {server.address}, for {model}, with up to "
        f"{max_tokens} tokens a reply."
    )

    results: list[WayResult] = []
    for result in Probe(server, examiner, model, max_tokens).results(ways):
        if output_format == "text":
            header = [] if results else [HEADER]
            show(*header, *row_lines(result))
        results.append(result)
    status, _ = failing(results, strict=strict)
    tried = examiner.setup.tried
    if output_format == "text":
        show("", *conclusion_lines(results, tried, examiner.assumptions, strict=strict))
    else:
        record = {"url": server.address, "model": model, "strict": strict, "status": status}
        print(msgspec.json.encode(record | {"tried": tried, "ways": results}).decode())
    raise typer.Exit(status)
