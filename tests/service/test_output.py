"""What a prediction's record takes over from its example's."""

import json
from contextlib import closing

from snowstream.brokers.interface import Outgoing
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
