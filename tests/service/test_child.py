"""The forked child that writes a snapshot: what the service does when it fails or hangs."""

import os
import signal
import time

import pytest

from snowstream.journal.control import read_control
from snowstream.learner.core import Core
from snowstream.model.heads import NETWORKS
from snowstream.model.model import Model
from snowstream.service import service as service_module
from snowstream.service import snapshot_schedule
from snowstream.snapshots.child import Child, ChildFailed
from tests.service.rig import tickets


def hang(*_):
    time.sleep(600)


def hang_whatever_comes(*_):
    signal.alarm(0)
    hang()


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (hang_whatever_comes, "took more than 1 s"),
        (lambda: {}["key"], r"(?s)Traceback.*KeyError: 'key'"),
        (lambda: os.listdir("/nowhere"), "No such file"),  # noqa: PTH208
        (lambda: os.kill(os.getpid(), signal.SIGTERM), "status -15"),
    ],
)
def test_a_child_that_fails_says_why(work, cause):
    with pytest.raises(ChildFailed, match=cause):
        Child(work, 1).is_done(wait=30)


@pytest.mark.parametrize("limit", [-1, 2**63 - 1])
def test_a_child_closes_its_parents_files_with_no_limit_on_them(monkeypatch, tmp_path, limit):
    monkeypatch.setattr(os, "sysconf", lambda _: limit)
    assert Child(lambda: None, 30).is_done(wait=30)
    with (tmp_path / "file").open("w") as file, pytest.raises(ChildFailed, match="Bad file"):
        Child(lambda: os.fstat(file.fileno()), 30).is_done(wait=30)


def test_a_hung_save_is_counted_and_blocks_neither_the_next_one_nor_a_stop(
    rig, monkeypatch, caplog
):
    rig.send(tickets(10))
    rig.settle(service := rig.start())
    schedule = service.shards[0].schedule
    with monkeypatch.context() as hung:
        hung.setattr(Model, "encode", hang)
        hung.setattr(snapshot_schedule, "CHILD_SECONDS", 0.2)
        rig.turn_until(lambda: schedule.save_failures, service, skip=10)
    assert "took more than 0.2 s" in caplog.text
    rig.turn_until(rig.snapshots, service, skip=10)

    schedule.finish_save()
    rig.send(tickets(10, start=10))
    monkeypatch.setattr(Model, "encode", hang)
    monkeypatch.setattr(service_module, "LAST_SAVE_SECONDS", 0.2)
    rig.clock.skipped += 100
    rig.settle(service)
    rig.stop(service)
    assert "not done in time" in caplog.text


def test_a_snapshot_that_does_not_load_is_never_published(rig, monkeypatch, caplog):
    rig.serve()
    before = read_control(rig.pipeline()).manifest("main", 0)
    rig.send(tickets(10))
    rig.settle(service := rig.start())

    class Unloadable(Core):
        @staticmethod
        def load(*_):
            raise ValueError("a row's key is repeated")

    monkeypatch.setitem(NETWORKS, "class", Unloadable)
    rig.stop(service)
    assert read_control(rig.pipeline()).manifest("main", 0) == before
    assert "is not published" in caplog.text
    assert "key is repeated" in caplog.text
