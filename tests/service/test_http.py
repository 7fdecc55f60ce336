"""POST /predict, on loopback."""

import json
import re
import socket
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPResponse
from itertools import count

import jsonschema
import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowstream.config import load_config
from snowstream.errors import UsageError
from snowstream.monitoring.requests import RequestMetrics
from snowstream.service.http import predictor, routes, serve_api
from snowstream.service.http.arrays import elements
from tests.service.rig import digest_of_training, record_of, tickets, without_label
from tests.support.admin import wait_until
from tests.support.commands import Workspace

TICKETS = tickets(120)
QUESTIONS = [without_label(ticket) for ticket in TICKETS[100:]]


class Client:
    def __init__(self, port):
        self.port = port

    def ask(self, body, path="/predict", method="POST", **headers):
        body = json.dumps(body) if isinstance(body, dict | list) else body
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as link:
            link.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
            return self.read(link.getresponse())

    def read(self, response):
        self.headers, body = response.headers, response.read()
        return response.status, json.loads(body) if body[:1] in b"[{" else body

    def begin(self, length, more=""):
        """Sends a request's headers alone."""
        link = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        head = f"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n{more}\r\n"
        link.sendall(head.encode())
        return link

    def answer_on(self, link):
        response = HTTPResponse(link)
        response.begin()
        return self.read(response)


@pytest.fixture
def start(rig):
    """Starts a replica that answers HTTP."""
    with ExitStack() as servers:

        def start(api=(), settled=True, **changes):
            changes["api"] = {"port": 0, **dict(api)}
            service, config = rig.start(**changes), rig.config(**changes)
            server = serve_api(
                config, lambda: [shard.model for shard in service.shards], RequestMetrics(config)
            )
            client = Client(servers.enter_context(server))
            if settled:
                rig.settle(service)
            return service, client

        rig.send(TICKETS[:100])
        yield start


def apart_from_source(prediction):
    return prediction | {"source": None}


def test_the_answer_is_the_topics_and_the_model_is_unchanged(rig, start):
    output = {"reasons": 2, "include": ["text"], "thresholds": {"billing": 0.2}, "top": 5}
    service, client = start(output=output)
    [model] = service.models
    before = b"".join(model.encode())
    status, answers = client.ask([*QUESTIONS, TICKETS[0]])
    singles = [client.ask(question)[1] for question in QUESTIONS]
    packed = client.ask(msgpack.packb(QUESTIONS[0]))[1]
    assert b"".join(model.encode()) == before
    rig.send([*QUESTIONS, TICKETS[0] | {"id": "again"}])
    rig.settle(service)
    *expected, labelled = map(apart_from_source, rig.predictions()[100:])
    assert (status, answers[3]["source"], packed) == (200, "http/0/3", singles[0])
    assert [*map(apart_from_source, answers[:-1])] == [*map(apart_from_source, singles)] == expected
    assert apart_from_source(answers[-1]) | {"id": "again"} == labelled
    assert len(expected[0]["reasons"]) == 2


def test_amid_a_batch_the_answer_is_the_topics_for_that_step(rig, start):
    service, client = start()
    question, lessons = {"text": QUESTIONS[0]["text"]}, tickets(2000, start=200)
    rig.send([each for lesson in lessons for each in (lesson, question)])
    answers, done = [], threading.Event()

    def keep_asking():
        while not done.is_set():
            answers.extend(client.ask([question] * 3, "/predict?reasons=1")[1])

    lock, pauses = service.models[0].lock, count()

    def lend_and_sometimes_await_an_answer(lend=lock.lend):
        enough = len(answers) + (6 if next(pauses) % 20 == 0 else 0)
        lend()
        while len(answers) < enough and asker.is_alive():
            lend()

    lock.lend, asker = lend_and_sometimes_await_an_answer, threading.Thread(target=keep_asking)
    asker.start()
    try:
        result = rig.settle(service)
    finally:
        done.set()
        asker.join()
    in_topic = {each["model_step"]: each["top"] for each in rig.predictions() if not each["id"]}
    over_http = {each["model_step"]: each["top"] for each in answers if each["model_step"] > 100}
    assert over_http.items() <= in_topic.items()
    assert len(over_http) >= 20 > service.models[0].position.next_entry
    assert result["digest"] == digest_of_training([*TICKETS[:100], *lessons])


def test_reasons_are_given_as_asked(start):
    _, client = start(output={"reasons": 1})
    given = [client.ask(QUESTIONS[0], f"/predict{query}")[1] for query in ("", "?reasons=2")]
    assert [len(each["reasons"]) for each in given] == [1, 2]
    assert "reasons" not in client.ask(QUESTIONS[0], "/predict?reasons=0")[1]


def test_a_replica_answers_once_it_has_caught_up_and_then_through_an_outage(
    rig, start, embedded_admin
):
    service, client = start(settled=False)
    assert client.ask(QUESTIONS[0])[1]["error"] == "not_ready"
    assert (client.ask(None, "/readyz", "GET")[0], client.headers["Retry-After"]) == (503, "1")
    rig.settle(service)
    embedded_admin.delete_topic(rig.names.predictions)
    rig.clock.skipped += 60
    with pytest.raises(Exception, match="is gone"):
        service.turn(0)
    assert client.ask(None, "/readyz", "GET")[0] == client.ask(QUESTIONS[0])[0] == 200


def test_a_replica_that_only_answers_follows_and_never_owns(rig, start):
    owner = rig.start()
    rig.settle(owner)
    follower, client = start({"only": True}, disk="follower")
    assert client.ask(QUESTIONS[0])[1]["model_step"] == 100
    rig.send(TICKETS[100:110])
    rig.settle(owner)
    rig.stop(owner)
    rig.send(TICKETS[110:])
    for _ in range(10):
        rig.clock.skipped += 10
        follower.turn(0.01)
    assert (follower.role, len(rig.predictions())) == ("follower", 110)
    assert client.ask(QUESTIONS[0])[1]["model_step"] == 110


def test_a_shard_can_be_named(rig):
    rig.configure(shards=2, api={"port": 0})
    rig.send([record_of(each, partition=n % 2) for n, each in enumerate(TICKETS[:100])])
    service, config = rig.start(), rig.config()
    rig.settle(service)
    with serve_api(config, lambda: service.models, RequestMetrics(config)) as port:
        answer = Client(port).ask(QUESTIONS[0], "/predict?shard=1")[1]
    rig.send([record_of(QUESTIONS[0], partition=1)])
    rig.settle(service)
    [expected] = [each for each in rig.predictions() if each["id"] == answer["id"]]
    assert answer == expected | {"source": "http/1/0"}


def test_a_replica_that_only_answers_holds_one_shard_which_knows_all_the_labels(rig):
    rig.configure(shards=2)
    rig.send([record_of(each, partition=n % 2) for n, each in enumerate(TICKETS[:100])])
    rig.settle(rig.start())
    changes = {"disk": "follower", "api": {"port": 0, "only": True}}
    service, config = rig.start(**changes), rig.config(**changes)
    assert rig.settle(service)["role"] == "follower"
    [shard] = service.shards
    with serve_api(config, lambda: service.models, RequestMetrics(config)) as port:
        assert Client(port).ask(QUESTIONS[0])[1]["model_step"] == 100
        assert Client(port).ask(QUESTIONS[0], f"/predict?shard={1 - shard.number}")[0] == 503


def test_several_targets_are_answered_as_in_the_topic_and_as_described(rig):
    tasks = {"desk": "class", "topics": "tags", "hours": "number"}
    targets = {name: {"label": name, "task": task} for name, task in tasks.items()}
    rig.configure(targets=targets, api={"port": 0}, output={"reasons": 1})
    rig.send(
        without_label(each) | {"desk": each["label"], "topics": [each["label"]], "hours": n % 7}
        for n, each in enumerate(TICKETS[:50])
    )
    service, config = rig.start(), rig.config()
    rig.settle(service)
    with serve_api(config, lambda: service.models, RequestMetrics(config)) as port:
        answer = Client(port).ask(QUESTIONS[0])[1]
        api = Client(port).ask(None, "/openapi.json", "GET")[1]
    rig.send(QUESTIONS[:1])
    rig.settle(service)
    assert apart_from_source(answer) == apart_from_source(rig.predictions()[-1])
    assert answer["targets"].keys() == tasks.keys()
    jsonschema.validate(answer, api["components"]["schemas"]["Prediction"])


def test_what_cannot_be_answered_is_refused_as_the_description_says(start, monkeypatch):
    _, client = start({"max_messages": 3, "max_bytes": 20_000})
    api = client.ask(None, "/openapi.json", "GET")[1]
    responses = api["paths"]["/predict"]["post"]["responses"]

    def outcome(*request, **headers):
        status, body = client.ask(*request, **headers)
        schema = responses[str(status)]["content"]["application/json"]["schema"]
        jsonschema.validate(body, schema | {"components": api["components"]})
        return (status, body["error"], body.get("index")) if status != 200 else len(body)

    assert (outcome([]), outcome(TICKETS[:3], "/predict?reasons=3")) == (0, 3)
    assert outcome(b"") == (400, "empty", None)
    assert outcome(b'{"a": ') == (400, "bad_json", None)
    assert outcome(b"[{}, 7]") == (400, "not_a_map", 1)
    assert outcome(b"[{},]") == outcome(b"[{} {}]") == outcome(b"[{}]x") == (400, "bad_json", 1)
    assert outcome(b'[{"a": "\xff"}]') == (400, "bad_utf8", 0)
    assert outcome(b'[{"a":%b}]' % (b"[" * 9000 + b"]" * 9000)) == (400, "too_deep", 0)
    assert outcome({"id": 1, "label": "billing"}) == (400, "not_an_example", None)
    for query in ("reasons=-1", "reasons=101", "reasons=x", "reason=1", "shard=1"):
        assert outcome({}, f"/predict?{query}") == (400, "bad_parameter", None)
    assert outcome({}, Content_Encoding="gzip") == (415, "bad_encoding", None)
    assert outcome([{}] * 4) == outcome(iter([b" " * 9000] * 3)) == (413, "too_large", None)
    monkeypatch.setattr(predictor, "MAX_RESPONSE_BYTES", 400)
    assert outcome(QUESTIONS[:3]) == (413, "too_large", None)
    with client.begin(10**9) as link:
        assert "api.max_bytes" in client.answer_on(link)[1]["message"]
    assert (client.ask(None, "/predict", "GET")[0], client.headers["Allow"]) == (405, "POST")
    assert client.ask({}, "/other")[0] == 404


def test_requests_beyond_the_limit_are_refused_at_once(start, monkeypatch):
    _, client = start({"max_concurrent": 1})
    with client.begin(2, "Expect: 100-continue\r\n") as slow:
        assert slow.recv(100).startswith(b"HTTP/1.1 100")
        assert (client.ask({})[0], client.headers["Retry-After"]) == (429, "1")
        slow.sendall(b"{}")
        assert client.answer_on(slow)[0] == 200
    with client.begin(2, "Expect: 100-continue\r\n") as abandoned:
        abandoned.recv(100)
    wait_until(lambda: client.ask({})[0] == 200)
    monkeypatch.setattr(routes, "BODY_SECONDS", 0.01)
    with client.begin(2) as stalled:
        assert client.answer_on(stalled)[0] == 408


def test_connections_beyond_the_limit_are_refused_at_once(start):
    _, client = start({"max_connections": 1})
    with client.begin(2, "Expect: 100-continue\r\n") as held:
        held.recv(100)
        status, body = client.ask({})
    assert (status, "api.max_connections" in body["message"]) == (503, True)
    wait_until(lambda: client.ask({})[0] == 200)


def test_with_a_token_file_only_its_tokens_are_let_in(rig, start):
    file = rig.folder / "tokens"
    for text in (None, " \n"):
        if text:
            file.write_text(text)
        with pytest.raises(UsageError, match=r"api\.token_file"):
            start({"token_file": file}, settled=False)
    file.write_text("old\r\n\nnew\n")
    _, client = start({"token_file": file})
    for given_as in ("Bearer old", "bearer new"):
        assert client.ask({}, Authorization=given_as)[0] == 200
    for given_as in ("", "Bearer", "Bearer ", "Bearer ol", "Basic old", "old", "Bearer é"):
        assert client.ask({}, Authorization=given_as)[0] == 401
    assert (client.ask({})[0], client.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_it_is_off_by_default_and_needs_a_token_beyond_loopback():
    """Only configs are read: nothing listens."""
    assert load_config(None, []).api.port is None
    for host in ("0.0.0.0", "'::'", "''", "192.0.2.7", "example.org", "127.0.0.1.example.org"):
        assignments = ["api.port=8080", f"api.host={host}"]
        with pytest.raises(UsageError, match=r"api\.token_file"):
            load_config(None, assignments)
        assert load_config(None, [*assignments, "api.token_file=tokens"]).api.port == 8080
    for host in ("127.0.0.2", "'::1'", "localhost"):
        assert load_config(None, ["api.port=8080", f"api.host={host}"]).api.port == 8080
    with pytest.raises(UsageError, match=r"Set api\.port"):
        load_config(None, ["api.only=true"])


def test_a_port_in_use_is_named(start):
    _, client = start(settled=False)
    with pytest.raises(UsageError, match=r"Cannot answer HTTP .* api\.port"):
        start({"port": client.port}, settled=False)


JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.text('[]{},"\\ é€'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('],"é'), inner),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(JSON_VALUES, max_size=4), st.text(" \n\t\r", max_size=2))
def test_an_array_splits_into_its_elements_own_bytes(values, space):
    parts = [json.dumps(value, ensure_ascii=False) for value in values]
    body = space.join(["", "[", f"{space},{space}".join(parts), "]", ""])
    assert list(elements(body.encode())) == [part.encode() for part in parts]


@pytest.mark.slow
def test_run_answers_and_times_its_requests(tmp_path):
    with Workspace(tmp_path) as workspace:
        replica = workspace.start(api__port=0).wait_for_role("serving")
        client = Client(int(re.search(r":(\d+)/predict", replica.log)[1]))
        assert client.ask(TICKETS[:3])[1][2]["prediction"] is None
        client.ask(b"nonsense")
        for status, expected in (("200", 1), ("400", 1), ("503", 0)):
            [sample] = replica.samples("http_request_duration_seconds_count", status=status)
            assert sample.value == expected
        with client.begin(2):  # A request in hand does not hold up the stop.
            assert replica.stop()["examples"] == 0
