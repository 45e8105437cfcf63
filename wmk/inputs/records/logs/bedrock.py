"""Bedrock's model invocation logs, which keep each call's two bodies."""

import msgspec

from wmk.inputs.records.calls import labelled, value_found
from wmk.inputs.records.errors import failed_request
from wmk.inputs.records.extracted import Fields, Found
from wmk.inputs.records.turns.chats import chat_in


class Invocation(msgspec.Struct):
    input: Fields | None = None
    output: Fields | None = None
    errorCode: str | None = None


def invocation(record: Fields) -> Found | None:
    if record["schemaType"] != "ModelInvocationLog":
        return None
    call = msgspec.convert(record, Invocation)
    if call.errorCode:
        raise failed_request(call.errorCode)
    body = (call.output or {}).get("outputBodyJson")
    if body is None:
        raise failed_request("the log has no body, which may be in S3")
    if isinstance(body, dict):
        if "embedding" in body or "embeddings" in body:
            return ["other_records"]
        body = body.get("generation", body)  # Llama's
    if (found := value_found(body)) is None:
        return None
    chat = chat_in({"request": (call.input or {}).get("inputBodyJson")})[1]
    labels = {"id": record.get("requestId"), "model": record.get("modelId")}
    return labelled(chat.before(found) if chat else found, labels)
