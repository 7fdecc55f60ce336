"""A prediction's details in Avro, which has no type for just any value."""

import io
import json

import fastavro
import msgpack

from snowstream.brokers.interface import Outgoing
from snowstream.brokers.records import stored_size
from snowstream.registry.predictions import as_avro, prediction_schema

BARE = {"id": None, "prediction": None, "confidence": 0.0, "top": [], "actual": None}
BARE |= {"model": "main", "model_step": 0, "source": "t/0/0"}
MAX_BYTES = 2000


def through_avro(details):
    sent = Outgoing(b"key", msgpack.packb(BARE | details), (("traceparent", b"1"),))
    assert stored_size(sent) <= MAX_BYTES
    [record] = as_avro([sent], prediction_schema(is_one_class=True), 7, MAX_BYTES)
    assert (record.key, record.value[:5], record.headers) == (b"key", b"\0\0\0\0\7", sent.headers)
    assert stored_size(record) <= MAX_BYTES
    schema = json.loads(prediction_schema(is_one_class=True).parts[0])
    return fastavro.schemaless_reader(io.BytesIO(record.value[5:]), schema, None)


def test_scalars_keep_their_types_and_the_rest_is_json_text():
    scalars = {"a": None, "b": True, "c": 1, "d": 1.0, "e": "1"}
    reason = {"field": "tags", "value": ["é"], "weight": 0.5}
    got = through_avro({"input": scalars | {"f": {"g": [1]}, "h": 2**63}, "reasons": [reason]})
    assert repr(got["input"]) == repr(scalars | {"f": '{"g": [1]}', "h": str(2**63)})
    assert got["reasons"] == [reason | {"value": '["é"]', "words": None}]


def test_details_that_outgrow_the_topics_limit_are_left_out_and_named():
    got = through_avro({"input": {"a": ["\0" * 1500]}})
    assert got == BARE | {"input": None, "reasons": None, "omitted": ["input"]}


def test_what_was_omitted_before_is_still_named_when_more_goes():
    details = {"input": {"a": ["\0" * 1000]}, "reasons": [], "omitted": ["reasons"]}
    assert through_avro(details)["omitted"] == ["reasons", "input"]
