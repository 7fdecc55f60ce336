"""Examples in, predictions out, snapshots on disk and metrics served, through the command."""

import gzip
import json
import os
import shutil
import socket
import subprocess

import pytest

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Outgoing
from snowstream.monitoring.metrics import MAX_LABEL_SERIES
from tests.service.rig import tickets, without_label
from tests.support.admin import wait_until


def write_lines(path, messages):
    text = "".join(json.dumps(message) + "\n" for message in messages)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def send_raw(workspace, *values):
    broker = connect(BrokerSettings(path=workspace.path / "state/broker.db"))
    broker.send("snowstream-examples", [Outgoing(None, value) for value in values])
    broker.close()


def ids_by_kcat(servers, topic):
    if not shutil.which("kcat"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this check needs kcat")
    command = ["kcat", "-C", "-e", "-q", "-b", servers, "-t", topic, "-f", "%k\n"]
    command += ["-X", "isolation.level=read_committed"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_each_example_is_answered_once_through_a_kill(any_workspace, broker_settings):
    workspace, messages = any_workspace, tickets(30_000)
    file, ids = write_lines(workspace.path / "t.jsonl.gz", messages), [m["id"] for m in messages]
    assert workspace.result("send", file)["sent"] == len(messages)
    doomed = workspace.start(snapshots__every="100ms")
    wait_until(lambda: doomed.metric("examples_total"), timeout=90)
    doomed.kill()
    doomed.wait()

    result = workspace.result("run", "--until-idle")
    trained = workspace.result("train", file, "--out", "model")
    for key in ("digest", "examples", "learned", "mistakes", "calibration_error"):
        assert result[key] == trained[key]
    assert [prediction["id"] for prediction in workspace.tail()] == ids
    assert workspace.result("inspect", "state/snapshots/main")["digest"] == trained["digest"]
    if not broker_settings.is_embedded:
        assert ids_by_kcat(broker_settings.servers, f"{workspace.name}-predictions") == ids


def test_a_malformed_message_is_rejected_and_kept_out_of_the_log(workspace):
    workspace.run("send", write_lines(workspace.path / "t.jsonl", tickets(2)))
    send_raw(workspace, b'{"text": "a secret', b'{"label": ["a secret"]}', b'{"text": "fine"}')
    done = workspace.run("run", "--until-idle", "--json", "--set", "logs.format=json")
    assert (json.loads(done.stdout)["rejected"], len(workspace.tail())) == (2, 3)
    first, second = workspace.tail("snowstream-rejects")
    assert (first["source"], first["value"]) == ("snowstream-examples/0/2", '{"text": "a secret')
    assert (first["kind"], "JSON" in first["reason"]) == ("bad_json", True)
    assert "label" in second["reason"]
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert [line["level"] for line in lines if "Rejected" in line["message"]] == ["warning"] * 2
    assert "secret" not in done.stderr


def test_send_names_bad_rows_and_sends_the_rest(workspace):
    done = workspace.run("send", "-", "--json", stdin='{"id": 1, "a": 1}\n{"id": \n\n{"a": 2}\n')
    assert json.loads(done.stdout) == {"sent": 2, "rejected": 1, "topic": "snowstream-examples"}
    assert "stdin, line 2" in done.stderr


def test_metrics_count_what_this_process_served_and_sigterm_leaves_a_snapshot(workspace):
    messages = tickets(300)
    workspace.run("send", write_lines(workspace.path / "old.jsonl", messages[:100]))
    workspace.run("run", "--until-idle")
    for snapshot in (workspace.path / "state/snapshots/main").iterdir():
        snapshot.unlink()
    replica = workspace.start(output__min_confidence=0.5).wait_for_role("serving")
    assert [replica.get(path)[0] for path in ("/healthz", "/readyz", "/other")] == [200, 200, 404]
    assert replica.metric("examples_total") == 0

    new = [*messages[100:298], *map(without_label, messages[298:]), {"id": "t-299", "label": "x"}]
    workspace.run("send", write_lines(workspace.path / "new.jsonl", new))
    send_raw(workspace, b"{")
    wait_until(lambda: replica.metric("rejected_total", reason="bad_json"))
    answers = workspace.tail()[100:]
    wrong = sum(each["top"][0]["label"] != each.get("actual") for each in answers[:198]) + 1
    expected = {
        "examples_total": 200,
        "prediction_confidence_count": 200,
        "learned_total": 199,
        "scored_total": 199,
        "label_scored_total": 199,
        "mistakes_total": wrong,
        "label_mistakes_total": wrong,
        "abstentions_total": sum(each["prediction"] is None for each in answers),
        "labels_total": 1,
        "pending_examples": 1,
        "lag_records": 0,
    }
    identity = {"model": "main", "shard": "0", "role": "serving"}
    assert {name: replica.metric(name, **identity) for name in expected} == expected
    for name in ("links", "vote_weight", "cloud_confidence", "node_mistakes_total"):
        assert replica.metric(name, **identity) > 0
    result = replica.stop()
    assert workspace.result("inspect", "state/snapshots/main")["digest"] == result["digest"]


def test_strange_and_countless_labels_leave_the_metrics_readable_and_bounded(workspace):
    strange = ['"quoted"\n\\', "\x1b[2J", "nul\0", "(other)", "é" * 50]
    labels = [*strange * 3, *map(str, range(100_000))]
    replica = workspace.start(network__max_labels=150).wait_for_role("serving")
    send_raw(workspace, *(json.dumps({"label": each, "a": 1}).encode() for each in labels))
    wait_until(lambda: replica.metric("examples_total") == len(labels), timeout=120)
    assert len(replica.samples("label_scored_total")) == MAX_LABEL_SERIES
    assert replica.metric("label_scored_total") == replica.metric("learned_total")
    assert replica.metric("known_labels") <= 150 < replica.metric("learned_total")
    assert "\x1b" not in replica.get("/metrics")[1] + workspace.run("tail", "--until-idle").stdout
    assert len(replica.log.splitlines()) < 20


@pytest.mark.parametrize("client", ["kafka-python", "confluent"])
def test_an_unreachable_broker_says_what_to_do(workspace, client):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        servers = f"127.0.0.1:{deaf.getsockname()[1]}"
        flags = ["--set", f"broker.servers={servers}", "--set", f"broker.client={client}"]
        done = workspace.run("run", *flags, status=1)
    assert servers in done.stderr
    assert "broker.servers" in done.stderr


def test_a_metrics_port_in_use_says_what_to_do(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = workspace.run("run", "--set", f"metrics.port={taken.getsockname()[1]}", status=2)
    assert "--set metrics.port=" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["run", "--set", "broker.server=x:1"], "Did you mean broker.servers?"),
        (["status"], "`snowstream run` starts one"),
        (["tail", "nothing"], "no topic nothing"),
        (["send", "nothing.jsonl"], "nothing.jsonl"),
        (["replay", "--into", "../up"], "letters"),
        (["replay", "--into", "v2", "--since", "noon"], "2026-03-01"),
    ],
)
def test_a_wrong_call_exits_with_2_and_advice(workspace, arguments, advice):
    assert advice in workspace.run(*arguments, status=2).stderr


def test_the_demo_climbs_dips_and_recovers_and_leaves_no_files(workspace, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    screen = workspace.run("demo", env={"TMPDIR": str(scratch), "COLUMNS": "80"}).stdout
    [level] = [line[8:78] for line in screen.splitlines()[2:3]]  # The band from 80% to 90%.
    assert level[0] == " " and "█" * 20 in level[:35]
    assert " " in level[35:38] and "█" * 15 in level[38:]
    assert "8,000 messages" in screen
    assert list(scratch.iterdir()) == []
    assert [path.name for path in workspace.path.iterdir()] == ["config.yaml"]


def test_the_demo_runs_a_file(workspace):
    file = write_lines(workspace.path / "t.jsonl", tickets(3000))
    trained = workspace.result("train", file, "--out", "model")
    assert workspace.result("demo", file)["digest"] == trained["digest"]
