"""A schema in the form that is recorded, and the reader of the bodies that were written with it."""

import hashlib
from collections.abc import Callable
from importlib.util import find_spec
from typing import Literal, NamedTuple

from pydantic import BaseModel

from snowstream.errors import UsageError

# With all that it refers to. It must fit one record of the control topic.
MAX_SCHEMA_BYTES = 900_000

UNKNOWN, BAD = "unknown_schema", "bad_schema"


class BadSchema(Exception):
    """The registry has the schema, but nothing can be read with it."""


class Unusable(NamedTuple):
    """The verdict on a schema whose records are rejected."""

    kind: str
    """UNKNOWN or BAD."""
    reason: str


class Schema(BaseModel):
    """All that is needed to decode a body, with no registry and no compiler."""

    type: Literal["AVRO", "PROTOBUF", "JSON"]
    parts: list[str]
    """Avro: each schema after those that it refers to. Protobuf: a FileDescriptorSet in base64.

    JSON needs none: its bodies describe themselves.
    """

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.encode()).hexdigest()[:32]


class Reader(NamedTuple):
    """Turns the bodies of one schema into messages."""

    schema: Schema
    digest: str
    read: Callable[[bytes, int], bytes]
    """From the body that starts at this index to MessagePack, or for JSON to JSON."""


def reader_of(schema: Schema) -> Reader:
    if len(schema.encode()) > MAX_SCHEMA_BYTES:
        raise BadSchema(f"with its references it has over {MAX_SCHEMA_BYTES:,} bytes")
    if schema.type == "JSON":
        return Reader(schema, schema.digest, lambda framed, start: framed[start:])
    require_extra()
    if schema.type == "AVRO":
        from snowstream.registry.avro import AvroReader

        return Reader(schema, schema.digest, AvroReader(schema.parts).read)
    from snowstream.registry.protobuf import ProtobufReader

    return Reader(schema, schema.digest, ProtobufReader(schema.parts[0]).read)


def require_extra() -> None:
    try:
        is_installed = all(map(find_spec, ("fastavro", "grpc_tools", "google.type")))
    except ModuleNotFoundError:
        is_installed = False
    if not is_installed:
        raise UsageError(
            "Reading a Schema Registry's messages needs the extra `registry`. Install snowstream "
            "again as '.[registry]', with `uv tool install` or `pip install`."
        )
