"""Change events: those that Debezium wrote, and more in the same form."""

import json
from pathlib import Path

from snowstream.brokers.interface import Outgoing

TICKETS = {"id": "ticket_id", "label": "team"}


def recorded(name):
    lines = (Path(__file__).parent / "recorded" / f"{name}.tsv").read_bytes().splitlines()
    return [Outgoing(key, value or None) for key, value in (line.split(b"\t") for line in lines)]


_WRITTEN = json.loads(recorded("bare")[0].value)


def event(op, row):
    sides = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
    return _WRITTEN | sides | {"op": op}


def wrapped(row, **schemas):
    fields = [schema | {"field": name} for name, schema in schemas.items()]
    return {"schema": {"type": "struct", "fields": fields}, "payload": row}


def decimal(scale):
    name = "org.apache.kafka.connect.data.Decimal"
    return {"type": "bytes", "name": name, "parameters": {"scale": str(scale)}}
