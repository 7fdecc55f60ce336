"""Predictions in Avro: their schema, and their framed bytes."""

import io
import json
from functools import cache
from typing import Any

import fastavro
import msgpack

from snowstream.brokers.interface import Outgoing
from snowstream.brokers.records import stored_size
from snowstream.registry.schemas import Schema

_SCALAR = ["null", "boolean", "long", "double", "string"]


def _optional(name: str, kind: object) -> dict[str, object]:
    return {"name": name, "type": ["null", kind], "default": None}


_RANKED = {
    "type": "record",
    "name": "RankedLabel",
    "fields": [{"name": "label", "type": "string"}, {"name": "confidence", "type": "double"}],
}

_STRINGS = {"type": "array", "items": "string"}

_REASON = {
    "type": "record",
    "name": "Reason",
    "fields": [
        {"name": "field", "type": "string"},
        {"name": "value", "type": _SCALAR},
        {"name": "weight", "type": "double"},
        _optional("words", _STRINGS),
    ],
}

_TRUTH = ["null", "string", "double", _STRINGS]
_INTERVAL = _optional("interval", {"type": "array", "items": "double"})

_ID = _optional("id", "string")

# A new field needs a default, or registries refuse the new schema as incompatible.
_AFTER_ANSWER = [
    {"name": "model", "type": "string"},
    {"name": "model_step", "type": "long"},
    {"name": "source", "type": "string"},
    _optional("input", {"type": "map", "values": _SCALAR}),
    _optional("reasons", {"type": "array", "items": _REASON}),
    _optional("omitted", _STRINGS),
]

_OF_CLASS = [
    _ID,
    _optional("prediction", "string"),
    {"name": "confidence", "type": "double"},
    {"name": "top", "type": {"type": "array", "items": _RANKED}},
    _optional("actual", "string"),
    *_AFTER_ANSWER,
]


def _answer_fields(ranked: object) -> list[dict[str, object]]:
    """Those of any task. A record is defined once in a schema, and goes by its name after that."""
    return [
        {"name": "prediction", "type": _TRUTH, "default": None},
        _optional("confidence", "double"),
        _optional("top", {"type": "array", "items": ranked}),
        {"name": "actual", "type": _TRUTH, "default": None},
    ]


_ANSWER = {
    "type": "record",
    "name": "Answer",
    "fields": [
        *_answer_fields("RankedLabel"),
        _INTERVAL,
        {"name": "model_step", "type": "long"},
        _optional("reasons", {"type": "array", "items": "Reason"}),
    ],
}

# It reads what was written for one class, so a model with `targets` can follow such a one.
_OF_ANY_TASK = [
    _ID,
    *_answer_fields(_RANKED),
    *_AFTER_ANSWER,
    _INTERVAL,
    _optional("targets", {"type": "map", "values": _ANSWER}),
]


def prediction_schema(is_one_class: bool) -> Schema:
    fields = _OF_CLASS if is_one_class else _OF_ANY_TASK
    record = {"type": "record", "name": "Prediction", "namespace": "snowstream", "fields": fields}
    return Schema(type="AVRO", parts=[json.dumps(record)])


@cache
def _parsed(schema: str) -> Any:
    return fastavro.parse_schema(json.loads(schema))


def as_avro(
    records: list[Outgoing], schema: Schema, schema_id: int, max_bytes: int
) -> list[Outgoing]:
    """From predictions in MessagePack, each of which fits `max_bytes` as it is stored."""
    prefix, encoded = b"\0" + schema_id.to_bytes(4), []
    parsed = _parsed(schema.parts[0])
    for record in records:
        prediction = msgpack.unpackb(record.value, strict_map_key=False)
        if "input" in prediction:
            prediction["input"] = {path: _scalar(x) for path, x in prediction["input"].items()}
        answers = [prediction, *prediction.get("targets", {}).values()]
        for reason in (each for answer in answers for each in answer.get("reasons", ())):
            reason["value"] = _scalar(reason["value"])
        avro = Outgoing(record.key, prefix + _body(parsed, prediction), record.headers)
        if stored_size(avro) > max_bytes:  # JSON text can be six times as long as its values.
            omitted = [*prediction.get("omitted", ()), *_drop_details(answers)]
            avro = avro._replace(value=prefix + _body(parsed, prediction | {"omitted": omitted}))
        encoded.append(avro)
    return encoded


def _drop_details(answers: list[dict[str, Any]]) -> list[str]:
    """Takes `input` and `reasons` out of every answer, and names those that held anything."""
    held = {name: [x.pop(name, None) for x in answers] for name in ("input", "reasons")}
    return [name for name, values in held.items() if any(values)]


def _body(parsed: Any, prediction: dict[str, Any]) -> bytes:
    out = io.BytesIO()
    fastavro.schemaless_writer(out, parsed, prediction)
    return out.getvalue()


def _scalar(value: object) -> object:
    """What fits none of the union's types is given as JSON text."""
    is_long = isinstance(value, int) and -(2**63) <= value < 2**63
    if value is None or is_long or isinstance(value, str | float):
        return value
    return json.dumps(value, ensure_ascii=False, default=bytes.hex)
