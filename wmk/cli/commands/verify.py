"""`wmk verify`."""

from pathlib import Path
from typing import Annotated

import typer

from wmk.cli.output.streams import show, tell
from wmk.reports.signing.signature import (
    VerificationError,
    check_file,
    load_public_key,
    verified_body,
)
from wmk.reports.wording import result_wording


def verify(
    report: Annotated[
        Path,
        typer.Argument(help="Check this report or page, which --sign made.", metavar="REPORT"),
    ],
    public_key: Annotated[
        Path, typer.Option(help="Check it against the signer's public key.", metavar="PUB.pem")
    ],
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Also check that these are the files that were scanned.", metavar="[FILES]"
        ),
    ] = None,
) -> None:
    """Check a signed report, and files against it. Exits with 1 if anything has changed.

    wmk verify statement.html essay.docx --public-key public.pem
    """
    try:
        body = verified_body(report, load_public_key(public_key))
        matches = [f"{path} is the scanned file {check_file(body, path)}." for path in files or ()]
    except VerificationError as error:
        tell(f"wmk: not verified: {error}")
        raise typer.Exit(1) from None
    made, results = body["provenance"], "an evaluation"
    if "results" in body:
        results = result_wording.counted(len(body["results"]), "result")
    signed = f"The signature is valid: {results}, by wmk {made['wmk_version']} at {made['time']}."
    by = [f"The check was run by {made['operator']}."] if made.get("operator") else []
    show(
        signed,
        *by,
        *(matches or ["No file was checked. Name files after the report to check them."]),
    )
