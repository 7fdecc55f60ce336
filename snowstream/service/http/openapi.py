"""The OpenAPI description of `POST /predict`, under one config's limits."""

from importlib.metadata import version
from typing import Any

from snowstream.config import Config
from snowstream.messages.settings import MAX_REASONS

Schema = dict[str, Any]


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _typed(kind: str | list[str], meaning: str, **more: object) -> Schema:
    return {"type": kind, "description": meaning, **more}


def _object(required: list[str], **properties: Schema) -> Schema:
    return {"type": "object", "required": required, "properties": properties}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


_PROBABILITY = {"type": "number", "minimum": 0, "maximum": 1}
_STRING, _NUMBER = {"type": "string"}, {"type": "number"}

_ANSWER = {
    "prediction": _typed(
        ["string", "array", "number", "null"], "Null where the model has none, or withholds it."
    ),
    "confidence": _PROBABILITY,
    "top": _typed(
        "array",
        "The likeliest labels.",
        items=_object(["label", "confidence"], label=_STRING, confidence=_PROBABILITY),
    ),
    "interval": _typed(["array", "null"], "Of a number: low and high.", items=_NUMBER),
    "actual": {"description": "The message's own label, if it has one. It is not learned."},
    "model_step": _typed("integer", "How many examples the model had learned."),
    "reasons": _typed(
        "array",
        "The fields that weighed most.",
        items=_object(
            ["field", "value", "weight"],
            field=_STRING,
            value={},
            weight=_NUMBER,
            words={"type": "array", "items": _STRING},
        ),
    ),
}

_SCHEMAS = {
    "Message": _typed("object", "An example, as in an examples topic."),
    "Prediction": _object(
        ["id", "model", "model_step", "source"],
        id=_typed(["string", "null"], "The message's."),
        **_ANSWER,
        targets=_typed(
            "object",
            "With `targets`, the answer for each.",
            additionalProperties=_object(["prediction"], **_ANSWER),
        ),
        model=_STRING,
        source=_typed("string", "`http/SHARD/INDEX`, with the message's index in its array."),
        input=_typed("object", "The paths of output.include."),
    ),
    "Refusal": _object(
        ["error", "message"],
        error=_typed("string", "Its kind, such as `bad_json` or `not_ready`."),
        message=_typed("string", "What was wrong, and what to do."),
        index=_typed("integer", "In an array, the message at fault, counting from 0."),
    ),
}

_REFUSALS = {
    "400": "A message or a parameter cannot be used. No message of an array is answered.",
    "401": "The token is missing or wrong.",
    "408": "The body came too slowly.",
    "413": "The body, the array or the answer is over its limit.",
    "415": "The body is compressed.",
    "429": "Too many requests are in hand. Try again.",
    "503": "The replica has not caught up, or has too many connections. Try again.",
}


def description(config: Config) -> Schema:
    def one_or_many(name: str) -> Schema:
        many = {"type": "array", "items": _named(name), "maxItems": config.api.max_messages}
        return _json({"oneOf": [_named(name), many]})

    def parameter(name: str, meaning: str, highest: int) -> Schema:
        schema = {"type": "integer", "minimum": 0, "maximum": highest}
        return {"name": name, "in": "query", "description": meaning, "schema": schema}

    refusals = {
        status: {"description": meaning, "content": _json(_named("Refusal"))}
        for status, meaning in _REFUSALS.items()
    }
    predictions = {"description": "One for each message.", "content": one_or_many("Prediction")}
    predict = {
        "operationId": "predict",
        "summary": "Predict a message, or an array of them. Nothing is learned or counted.",
        "security": [{"token": []}] if config.api.token_file else [],
        "parameters": [
            parameter("reasons", "How many reasons to give. Default: output.reasons.", MAX_REASONS),
            parameter("shard", "The shard that is to answer. Default: any.", config.shards - 1),
        ],
        "requestBody": {
            "description": f"Up to {config.api.max_bytes:,} bytes.",
            "required": True,
            "content": one_or_many("Message"),
        },
        "responses": {"200": predictions, **refusals},
    }
    ready = {
        "operationId": "ready",
        "responses": {"200": {"description": "It can predict."}, "503": refusals["503"]},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "snowstream", "version": version("snowstream")},
        "paths": {"/predict": {"post": predict}, "/readyz": {"get": ready}},
        "components": {
            "schemas": _SCHEMAS,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
