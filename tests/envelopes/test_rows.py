"""A row is predicted once and learned once, whatever becomes of it."""

import pytest

from tests.envelopes.events import TICKETS, event, recorded, wrapped
from tests.service.stream import SECOND, A, B, C, Stream, learned


def stream_of(*events, envelope="debezium", **settings):
    stream = Stream(input={"envelope": envelope} | settings.pop("input", {}), **settings)
    for each in events:
        stream.put(each)
    return stream


def ids(stream):
    return [prediction["id"] for prediction in stream.predictions]


def as_(label, row):
    return row | {"label": label}


@pytest.mark.parametrize("name", ["schemas", "bare", "doubles", "flattened"])
@pytest.mark.parametrize("id_", ["ticket_id", "$key"])
def test_the_changes_that_debezium_wrote(name, id_):
    envelope = "connect" if name == "flattened" else "debezium"
    stream = stream_of(envelope=envelope, input=TICKETS | {"id": id_})
    for record in recorded(name):
        stream.put(record.value, key=record.key)
    assert ids(stream) == ["1", "2", "3", "4"]
    assert (stream.fold.core.learned, stream.waiting, stream.answers.rejections) == (2, 1, [])
    assert (stream.events["row_updates"], stream.events["row_deletes"]) == (4, 1)


def test_a_row_is_learned_as_it_was_first_seen():
    later = B | {"id": "a"}
    events = [("c", A), ("u", later), ("u", as_("x", later)), ("u", as_("x", A))]
    stream = stream_of(*(event(*each) for each in [*events, ("r", as_("x", later))]))
    assert (ids(stream), stream.digest) == (["a"], learned((A, "x")))
    assert stream.outcomes == {"joined": 1, "duplicate": 2}


def test_a_row_that_came_with_its_label_is_learned_again_only_if_that_changes():
    stream = stream_of(*(event(op, as_("x", A)) for op in "ruurd"))
    assert (ids(stream), stream.digest) == (["a"], learned((A, "x")))
    stream = stream_of(event("r", as_("x", A)), event("u", as_("y", A)), event("u", A))
    assert (ids(stream), stream.outcomes) == (["a"], {"corrected": 1})


def test_an_insert_is_a_new_row_unless_it_is_sent_again():
    other = A | {"more": 1}
    stream = stream_of(event("c", A), event("c", A), event("c", other), event("u", as_("x", other)))
    assert (ids(stream), stream.digest) == (["a", "a"], learned((other, "x")))


@pytest.mark.parametrize("first", [A, as_("x", A)])
def test_a_deleted_row_gets_no_default_and_its_id_is_free(first):
    stream = stream_of(event("c", first), event("d", {"id": "a"}), labels={"default": "ok"})
    stream.pass_time(8 * 86400 * SECOND)
    assert (ids(stream), stream.events["defaulted"]) == (["a"], 0)
    stream.put(event("c", first))
    assert ids(stream) == ["a", "a"]


def test_a_delete_with_no_row_goes_by_its_key():
    stream = stream_of()
    for row, key in ((A, b'{"pk": 1}'), (B, b'{"pk": 2}'), (C, b'{"pk": 3}')):
        stream.put(event("c", row), key=key)
    stream.put(event("d", None), key=b'{"pk": 1}')
    stream.put(wrapped(None), key=b'{"pk": 2}')
    assert (len(ids(stream)), stream.waiting, stream.answers.rejections) == (3, 1, [])


@pytest.mark.parametrize("labels", [{"wait": "1s"}, {"max_pending": 0}])
def test_a_row_is_known_after_its_wait(labels):
    stream = stream_of(event("r", as_("x", A)), event("c", B), labels=labels)
    stream.pass_time(5 * SECOND)
    for op in "ur":
        stream.put(event(op, as_("x", A)))
        stream.put(event(op, B))
    assert (ids(stream), stream.digest, stream.outcomes) == (["a", "b"], learned((A, "x")), {})
    stream.put(event("u", as_("y", B)))
    assert (ids(stream), stream.outcomes) == (["a", "b"], {"orphan": 1})


def test_a_row_that_is_first_seen_in_an_update_is_new():
    stream = stream_of(event("u", A), event("u", A), event("u", {"text": "no id", "label": "x"}))
    assert (ids(stream), stream.fold.core.learned) == (["a"], 0)


def test_tables_do_not_share_their_ids():
    stream = stream_of(event("r", A))
    stream.put(event("r", B | {"id": "a"}), topic="other")
    stream.put(event("d", {"id": "a"}), topic="other")
    assert (ids(stream), stream.waiting) == (["a", "a"], 1)


def test_a_row_that_comes_to_be_excluded_teaches_nothing():
    events = [event("c", A), event("u", A | {"test": True}), event("u", as_("x", A))]
    stream = stream_of(*events, learning={"exclude": [{"where": {"test": True}}]})
    assert (ids(stream), stream.fold.core.learned, stream.waiting) == (["a"], 0, 0)


def test_events_about_no_row_do_nothing():
    stream = stream_of({"op": "t", "source": {}}, {"op": "m", "source": {}, "message": {"a": 1}})
    assert (ids(stream), stream.answers.rejections) == ([], [])


def test_labels_come_plain_or_in_change_events():
    stream = stream_of(event("c", A), event("c", B))
    stream.put(event("c", {"id": "a", "label": "x", "by": "ann"}), topic="labels")
    stream.put(event("d", {"id": "a", "label": "z"}), topic="labels")
    stream.label("b", "y")
    assert (stream.outcomes, stream.answers.rejections) == ({"joined": 2}, [])
    assert stream.fold.core.labels == ["x", "y"]


def test_under_connect_a_message_is_a_version_unless_it_contradicts_its_row():
    other = {"id": "a", "text": "quite different words stand here"}
    rows = [{"id": "a", "text": "the router is slow"}] * 2 + [other, *[as_("x", other)] * 2]
    stream = stream_of(*map(wrapped, rows), envelope="connect")
    assert (ids(stream), stream.digest) == (["a", "a"], learned((other, "x")))


def test_details_are_of_the_row_and_do_not_touch_what_waits():
    value = recorded("schemas")[0].value
    plain = stream_of(value, input=TICKETS)
    detailed = stream_of(value, input=TICKETS, output={"include": ["amount", "due"]})
    assert detailed.predictions[0]["input"] == {"amount": 1234.56, "due": "2024-02-29"}
    assert detailed.snapshot == plain.snapshot
