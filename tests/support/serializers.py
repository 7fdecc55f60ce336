"""Generated tickets as confluent-kafka's own serializers write them, and their JSON twins.

Each format has two versions of the value's schema. Both refer to a schema for the customer, and
the second adds a field.
"""

import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from snowstream.brokers.interface import Outgoing
from tests.service.rig import tickets

FORMATS = ("avro", "protobuf", "json")

_OPENED = datetime(2026, 3, 1, tzinfo=UTC)

_CUSTOMER_PROTO = 'syntax = "proto3"; package shop; message Customer { int32 days = 1; }'
_TICKET_PROTO = """
    syntax = "proto3";
    package shop;
    import "customer.proto";
    import "google/protobuf/timestamp.proto";
    message Key { string id = 1; }
    message Ticket {
      optional string label = 1;
      string text = 2;
      Customer customer = 3;
      google.protobuf.Timestamp opened = 4;
      double amount = 5;
      repeated string tags = 6;
      %s
    }
"""


def twins(count, start=0, *, version=1):
    """The messages in JSON's own types. Their ids belong in the records' keys."""
    return [
        {
            "id": ticket["id"],
            "label": ticket["label"],
            "text": ticket["text"],
            "customer": {"days": ticket["customer_days"] // 100},
            "opened": f"{_OPENED + timedelta(minutes=37 * number):%Y-%m-%dT%H:%M:%SZ}",
            "amount": number * 37 % 9000 / 100,
            "tags": ticket["text"].split()[: number % 3],
        }
        | ({"channel": ticket["channel"]} if version > 1 else {})
        for number, ticket in enumerate(tickets(count, start), start)
    ]


def without_id(twin):
    return {key: value for key, value in twin.items() if key != "id"}


def plain_record(twin):
    return Outgoing(twin["id"].encode(), json.dumps(without_id(twin)).encode())


@cache
def proto_classes(source, **imported):
    """The source's message classes by name, in a pool of their own. `a=text` is a.proto."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (imported | {"ticket": source}).items():
            Path(folder, f"{name}.proto").write_text(text)
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports"]
        subprocess.run([*protoc, "-oout", "ticket.proto"], cwd=folder, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file
    pool = descriptor_pool.DescriptorPool()
    root = [pool.AddSerializedFile(file.SerializeToString()) for file in files][-1]
    types = root.message_types_by_name
    return {name: message_factory.GetMessageClass(each) for name, each in types.items()}


class Producer:
    """Turns twins into the records of one topic."""

    def __init__(self, url, kind, topic, *, version=1, by_header=False):
        self._client, self._topic = SchemaRegistryClient({"url": url}), topic
        self._options = {"schema.id.serializer": header_schema_id_serializer} if by_header else {}
        self._key, self._value = getattr(self, f"_{kind}")(version)

    def record(self, twin):
        headers = []
        in_key = SerializationContext(self._topic, MessageField.KEY, headers)
        in_value = SerializationContext(self._topic, MessageField.VALUE, headers)
        key, value = self._key(twin["id"], in_key), self._value(without_id(twin), in_value)
        return Outgoing(key, value, tuple(headers))

    def _referring(self, schema, kind, name, customer):
        subject = f"{self._topic}-{kind}-customer"
        self._client.register_schema(subject, Schema(json.dumps(customer), kind))
        return Schema(json.dumps(schema), kind, [SchemaReference(name, subject, 1)])

    def _avro(self, version):
        amount = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
        fields = [
            {"name": "label", "type": ["null", "string"], "default": None},
            {"name": "text", "type": "string"},
            {"name": "customer", "type": "shop.Customer"},
            {"name": "opened", "type": {"type": "long", "logicalType": "timestamp-millis"}},
            {"name": "amount", "type": amount},
            {"name": "tags", "type": {"type": "array", "items": "string"}},
            *[{"name": "channel", "type": "string", "default": ""}] * (version - 1),
        ]
        ticket = {"type": "record", "name": "Ticket", "namespace": "shop", "fields": fields}
        customer = ticket | {"name": "Customer", "fields": [{"name": "days", "type": "int"}]}
        schema = self._referring(ticket, "AVRO", "shop.Customer", customer)

        def typed(twin, _):
            opened, amount = datetime.fromisoformat(twin["opened"]), Decimal(str(twin["amount"]))
            return twin | {"opened": opened, "amount": amount}

        return (
            AvroSerializer(self._client, '"string"', conf=self._options),
            AvroSerializer(self._client, schema, typed, conf=self._options),
        )

    def _protobuf(self, version):
        source = _TICKET_PROTO % ("string channel = 7;" * (version - 1))
        classes = proto_classes(source, customer=_CUSTOMER_PROTO)
        key_class, ticket_class = classes["Key"], classes["Ticket"]
        key = ProtobufSerializer(key_class, self._client, self._options)
        value = ProtobufSerializer(ticket_class, self._client, self._options)
        return (
            lambda text, context: key(key_class(id=text), context),
            lambda twin, context: value(json_format.ParseDict(twin, ticket_class()), context),
        )

    def _json(self, version):
        properties = {"text": {"type": "string"}, "customer": {"$ref": "customer.json"}}
        properties |= {"channel": {"type": "string"}} if version > 1 else {}
        customer = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
        ticket = customer | {"title": "Ticket", "properties": properties}
        schema = self._referring(ticket, "JSON", "customer.json", customer)
        key = json.dumps(customer | {"title": "Key", "type": "string"})
        return (
            JSONSerializer(key, self._client, conf=self._options),
            JSONSerializer(schema, self._client, conf=self._options),
        )


def deserialized(url, topic, records):
    """Avro values, as confluent-kafka's deserializer reads them."""
    read = AvroDeserializer(SchemaRegistryClient({"url": url}))
    return [read(each.value, SerializationContext(topic, MessageField.VALUE)) for each in records]
