from collections import OrderedDict
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from types import MappingProxyType
from uuid import UUID

import numpy as np
import pytest

from snowstream.errors import Rejected
from snowstream.messages.reader import MessageReader, label_text
from snowstream.messages.settings import InputSettings
from tests.messages.reading import as_json, read, seen


class Colour(Enum):
    RED = "red"


@pytest.fixture
def reader():
    return MessageReader(InputSettings())


@pytest.mark.parametrize(
    ("value", "in_json"),
    [
        (datetime(2024, 2, 29, 13), "2024-02-29T13:00:00"),
        (date(2024, 2, 29), "2024-02-29"),
        (timedelta(minutes=1), 60),
        (Decimal("12.5"), 12.5),
        (10**30, 10**30),
        ("cut \ud83d", "cut \ud83d"),
        (("a", "b"), ["a", "b"]),
        pytest.param({"b", "a"}, ["a", "b"], id="a set"),
        (MappingProxyType({1: 2}), {"1": 2}),
        (OrderedDict(a=1), {"a": 1}),
        (UUID(int=1), None),
        (Colour.RED, "red"),
        (np.int64(3), 3),
        (np.bool_(True), True),
        (np.float32(0.1), 0.1),
        (np.str_("a"), "a"),
        (np.datetime64("2024-02-29T13:00", "ns"), "2024-02-29T13:00:00"),
        (np.datetime64("NaT", "s"), None),
        (np.arange(20, dtype="float32") / 10, [n / 10 for n in range(20)]),
    ],
    ids=ascii,
)
def test_a_python_value_reads_as_it_would_in_json(reader, value, in_json):
    assert seen(reader.read_fields({"id": 1, "f": value})) == seen(
        read(as_json({"id": 1, "f": in_json}))
    )


def test_the_revision_changes_unless_the_same_fields_come_twice_running(reader):
    fields = {"a": 1}
    first = reader.read_fields(fields).revision
    assert reader.read_fields({"a": 1}).revision == first
    fields["a"] = 2
    assert reader.read_fields(fields).revision != first
    reader.read(b"{}")
    assert list(reader.read_fields(fields).feature_names()) == ["a"]


@pytest.mark.parametrize("fields", [{"a": object()}, ["a"], {"label": [1]}, {"a": 1j}])
def test_what_makes_no_message_is_rejected_every_time(reader, fields):
    for _ in range(2):
        with pytest.raises(Rejected):
            reader.read_fields(fields)


def test_a_map_that_holds_itself_is_rejected(reader):
    fields = {}
    fields["a"] = fields
    with pytest.raises(Rejected):
        reader.read_fields(fields)


def test_numpy_labels_name_the_same_classes():
    labels = [np.int8(1), np.float32(1), np.bool_(False), np.float32(0.1)]
    assert [label_text(label) for label in labels] == ["1", "1", "false", "0.1"]
