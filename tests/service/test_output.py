"""What a prediction's record takes over from its example's."""

import json
from contextlib import closing

import msgpack
import pytest

from snowstream.brokers.interface import BrokerError, Outgoing
from tests.service.rig import digest_of_training, record_of, tickets
from tests.support.admin import admin_for

TRACE = ("traceparent", b"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
STATE, TENANT = ("tracestate", b"a=1"), ("tenant", b"acme")


def headers_out(rig):
    return [tuple(record.headers) for record in rig.records(rig.names.predictions)]


def test_trace_headers_are_copied_by_default_and_others_if_named(any_rig):
    rig, messages = any_rig, tickets(4)
    sent = [(TRACE, TENANT, STATE), (), (TENANT,), (TRACE, TENANT, ("tenant", None))]
    records = [
        record_of(message, partition=0)._replace(key=b"one", headers=headers)
        for message, headers in zip(messages, sent, strict=True)
    ]
    rig.send(records[:3])
    rig.serve()
    rig.send(records[3:])
    result = rig.serve(output={"headers": ["tenant"], "include": ["id"], "reasons": 2})
    assert headers_out(rig) == [(TRACE, STATE), (), (), (TENANT, ("tenant", None))]
    assert rig.predictions()[-1]["input"] == {"id": messages[-1]["id"]}
    assert result["digest"] == digest_of_training(messages)
    assert rig.serve(disk="another")["digest"] == result["digest"]


def test_a_prediction_fits_its_topic_whatever_is_copied(rig):
    rig.pipeline()
    with closing(admin_for(rig.config().broker)) as admin:
        admin.alter_topic(rig.names.predictions, {"max.message.bytes": "2000"})
    sizes = range(1000, 2100, 7)
    rig.send([Outgoing(b"k" * 99, json.dumps({"a": "x" * n}).encode(), (TRACE,)) for n in sizes])
    rig.send([Outgoing(None, b"{}", (("tracestate", b"x" * 2000), TRACE))])
    rig.serve(output={"include": ["a"]})
    *written, _ = rig.predictions()
    assert (written[0]["input"], written[-1]["omitted"]) == ({"a": "x" * 1000}, ["input.a"])
    assert headers_out(rig) == [(TRACE,)] * (len(sizes) + 1)


@pytest.mark.parametrize("encoding", ["json", "msgpack"])
def test_a_prediction_over_its_topics_limit_is_cut_to_fit(rig, embedded_admin, caplog, encoding):
    messages = [{"id": n, "text": f"w{n}", "label": f"{n:0100}"} for n in range(40)]
    rig.send([*messages, Outgoing(b"k" * 3000, b'{"text": "w1"}')])
    embedded_admin.alter_topic(rig.names.predictions, {"max.message.bytes": "2000"})
    rig.serve(output={"top": 40, "format": encoding})
    records = rig.records(rig.names.predictions)
    decode = json.loads if encoding == "json" else msgpack.unpackb
    *_, cut, keyless = written = [decode(record.value) for record in records]
    assert (len(written), len(written[5]["top"]), "omitted" in written[5]) == (41, 5, False)
    assert (cut["omitted"], cut["top"][0]["label"]) == (["top"], cut["prediction"])
    assert 1700 < len(records[-2].value) < 2000
    assert (keyless["omitted"], records[-1].key) == (["top", "key"], None)
    assert f"{rig.names.predictions} takes" in caplog.text
    assert "output.top" in caplog.text


def test_without_its_predictions_topic_a_replica_stays_unready_and_then_goes_on(any_rig, admin):
    rig, messages = any_rig, tickets(4)
    rig.send(messages[:2])
    service = rig.start()
    rig.settle(service)
    admin.delete_topic(rig.names.predictions)
    rig.send(messages[2:])
    rig.clock.skipped += 1
    for _ in range(5):
        with pytest.raises(BrokerError):
            service.turn(0)
        assert f"{rig.names.predictions} is gone" in service.view.unready_because
    rig.broker.create_topic(rig.names.predictions, 1)
    rig.settle(service)
    assert [each["id"] for each in rig.predictions()] == [each["id"] for each in messages[2:]]
