"""Predictions in Avro: their schema, and their framed bytes."""

import io
import json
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

# A new field needs a default, or registries refuse the new schema as incompatible.
_PREDICTION = {
    "type": "record",
    "name": "Prediction",
    "namespace": "snowstream",
    "fields": [
        _optional("id", "string"),
        _optional("prediction", "string"),
        {"name": "confidence", "type": "double"},
        {"name": "top", "type": {"type": "array", "items": _RANKED}},
        _optional("actual", "string"),
        {"name": "model", "type": "string"},
        {"name": "model_step", "type": "long"},
        {"name": "source", "type": "string"},
        _optional("input", {"type": "map", "values": _SCALAR}),
        _optional("reasons", {"type": "array", "items": _REASON}),
        _optional("omitted", _STRINGS),
    ],
}

PREDICTION_SCHEMA = Schema(type="AVRO", parts=[json.dumps(_PREDICTION)])

_PARSED = fastavro.parse_schema(_PREDICTION)


def as_avro(records: list[Outgoing], schema_id: int, max_bytes: int) -> list[Outgoing]:
    """From predictions in MessagePack, each of which fits `max_bytes` as it is stored."""
    prefix, encoded = b"\0" + schema_id.to_bytes(4), []
    for record in records:
        prediction = msgpack.unpackb(record.value, strict_map_key=False)
        if "input" in prediction:
            prediction["input"] = {path: _scalar(x) for path, x in prediction["input"].items()}
        for reason in prediction.get("reasons", ()):
            reason["value"] = _scalar(reason["value"])
        avro = Outgoing(record.key, prefix + _body(prediction), record.headers)
        if stored_size(avro) > max_bytes:  # JSON text can be six times as long as its values.
            details = [name for name in ("input", "reasons") if prediction.pop(name, None)]
            avro = avro._replace(value=prefix + _body(prediction | {"omitted": details}))
        encoded.append(avro)
    return encoded


def _body(prediction: dict[str, Any]) -> bytes:
    out = io.BytesIO()
    fastavro.schemaless_writer(out, _PARSED, prediction)
    return out.getvalue()


def _scalar(value: object) -> object:
    """What fits none of the union's types is given as JSON text."""
    is_long = isinstance(value, int) and -(2**63) <= value < 2**63
    if value is None or is_long or isinstance(value, str | float):
        return value
    return json.dumps(value, ensure_ascii=False, default=bytes.hex)
