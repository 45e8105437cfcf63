"""The OpenAPI description of the routes that take a text. Workers, not FastAPI, parse those."""

from typing import Any

import msgspec

from wmk.detector import Result
from wmk.service.messages import Route
from wmk.service.worker.handler import Detection, ToldConclusion
from wmk.service.worker.redaction import BandedResult
from wmk.service.worker.submission import Text

_REFUSALS = {
    "400": "The body is not valid JSON, or not a valid form.",
    "401": "The token is missing or not known.",
    "403": "The client may not see scores, or the request is not from this machine.",
    "408": "The body took too long to arrive.",
    "413": "The body is too large, or holds too many documents.",
    "415": "The Content-Type is not one that the route takes.",
    "422": "Nothing in the body could be checked.",
    "429": "The client is past its rate. See Retry-After.",
    "503": "The service is too busy. See Retry-After.",
}


class Problem(msgspec.Struct):
    """Why a request was not served, and what to do."""

    detail: str


def _named(name: str) -> dict[str, Any]:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


_FORM = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
}
_ANSWER = {
    "type": "object",
    "properties": {
        "results": {
            "type": "array",
            "items": {"anyOf": [_named("Result"), _named("BandedResult")]},
        },
        "conclusions": {"type": "array", "items": _named("ToldConclusion")},
        "passed_over": {
            "type": "array",
            "items": {"type": "string"},
            "description": "What the file held that was not checked, if anything.",
        },
        "signed": {"type": "object", "description": "For wmk verify, if the service signs."},
    },
    "required": ["results", "conclusions"],
}
_SUCCESSES: dict[Route, dict[str, Any]] = {
    "/v1/check": _json(_ANSWER),
    "/v1/statement": {"text/html": {"schema": {"type": "string"}}},
    "/detect": _json(_named("Detection")),
}


def problem(description: str) -> dict[str, Any]:
    return {"description": description, "content": _json(_named("Problem"))}


def operation(route: Route, *, needs_token: bool) -> dict[str, Any]:
    form = {} if route == "/detect" else {"multipart/form-data": {"schema": _FORM}}
    return {
        "requestBody": {"required": True, "content": _json(_named("Text")) | form},
        "responses": {"200": {"description": "It was checked.", "content": _SUCCESSES[route]}}
        | {status: problem(why) for status, why in _REFUSALS.items()},
        "security": [{"token": []}] if needs_token else [],
    }


def components() -> dict[str, Any]:
    _, schemas = msgspec.json.schema_components(
        [Text, Result, BandedResult, ToldConclusion, Detection, Problem],
        ref_template=_named("{name}")["$ref"],
    )
    return {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
