"""`wmk add-client`."""

from pathlib import Path
from typing import Annotated

import typer

from wmk.cli.output.streams import tell
from wmk.service.clients import append_client


def add_client(
    name: Annotated[str, typer.Argument(help="Call the client this in the log.", metavar="NAME")],
    clients: Annotated[
        Path, typer.Option(help="Add it to this file, which is made if need be.", metavar="FILE")
    ] = Path("clients.toml"),
    scores: Annotated[
        bool,
        typer.Option(
            "--scores", help="Let it see exact scores, with which it could strip or forge the mark."
        ),
    ] = False,
    rate: Annotated[
        str, typer.Option(help="Allow it this many requests a second, minute, hour or day.")
    ] = "60/minute",
) -> None:
    """Let one more client use wmk serve, and print its token.

    wmk add-client university --rate 600/hour
    """
    print(append_client(clients, name, scores=scores, rate=rate))
    tell(f"Added {name} to {clients}. Hand over the token above now: it is not shown again.")
    tell(f"Next: start wmk serve --clients {clients}, or send SIGHUP to the one that is running")
