"""Short ways to read a message in a test."""

import json

import msgpack
import pytest

from snowstream.errors import Rejected
from snowstream.files.formats import read_file
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings


def as_json(fields):
    return json.dumps(fields).encode()


def read(value, key=None, **settings):
    return MessageReader(InputSettings(**settings)).read(value, key)


def seen(message):
    """Everything about a message that can reach a learner or a prediction."""
    return message.id, message.label, message.candidates, message.is_bare_label, message.contents()


def read_both(fields, /, **settings):
    """Reads the fields as JSON and as MessagePack, which must agree."""
    message = read(as_json(fields), **settings)
    assert seen(read(msgpack.packb(fields), **settings)) == seen(message)
    return message


def names(fields, /, **settings):
    return read_both(fields, **settings).feature_names()


def rejection(value, **settings):
    with pytest.raises(Rejected) as caught:
        read(value if isinstance(value, bytes) else as_json(value), **settings)
    return caught.value


def read_rows(path, data, **settings):
    """Writes a file and reads it back: its messages and its bad rows, each by line."""
    path.write_bytes(data)
    values, bad = {}, {}
    for rows in read_file(str(path), InputSettings(**settings)):
        values.update(zip(rows.lines, rows.values, strict=True))
        bad.update(rows.bad)
    return values, bad
