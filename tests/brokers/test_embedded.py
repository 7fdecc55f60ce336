"""What is particular to the embedded broker: its file, its locks and its processes."""

import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing

import pytest

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import BrokerError, Outgoing, Partition, Refused
from tests.brokers.helpers import new_topic, numbered, read_all, values
from tests.brokers.test_groups import member_process
from tests.support.admin import wait_until

PRELUDE = """
import sys
from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import BrokerError, Outgoing

broker = connect(BrokerSettings(path=sys.argv[1]))
broker.create_topic("shared", 1)
writer = broker.writer(name := sys.argv[2])
"""


@pytest.fixture
def broker_settings(tmp_path):
    return BrokerSettings(path=tmp_path / "state" / "broker.db", session_timeout=600)


def start(script, settings, name="writer"):
    command = [sys.executable, "-c", PRELUDE + script, settings.path, name]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_only_its_owner_can_read_its_files(broker, broker_settings):
    [partition] = new_topic(broker)
    broker.join("group", partition.topic)
    folder = broker_settings.path.parent
    assert not [p for p in [folder, *folder.iterdir()] if stat.S_IMODE(p.stat().st_mode) & 0o077]


def test_processes_create_it_and_write_to_it_at_once(broker_settings):
    script = """
for n in range(20):
    writer.commit({"shared": [Outgoing(name.encode(), b"%d" % n)] * 2})
"""
    processes = [start(script, broker_settings, name) for name in "abc"]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0] * 3
    with closing(connect(broker_settings)) as broker:
        records = read_all(broker, Partition("shared", 0))
    assert [record.offset for record in records] == [n for n in range(180) if n % 3 < 2]
    for name in (b"a", b"b", b"c"):
        assert [int(r.value) for r in records if r.key == name] == [n // 2 for n in range(40)]


def test_a_full_disk_fails_the_commit_and_loses_nothing(broker, broker_settings):
    script = """
import resource
writer.commit({"shared": [Outgoing(None, b"before")]})
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
try:
    writer.commit({"shared": [Outgoing(None, bytes(500_000))] * 10})
except BrokerError as error:
    print(error)
writer.commit({"shared": [Outgoing(None, b"after")]})
"""
    assert "disk has room" in start(script, broker_settings).communicate()[0]
    assert values(read_all(broker, Partition("shared", 0))) == [b"before", b"after"]


def test_a_locked_file_fails_writes_and_allows_reads(broker, broker_settings, monkeypatch):
    [partition] = new_topic(broker)
    broker.send(partition.topic, numbered(1))
    monkeypatch.setattr("snowstream.brokers.embedded.database.DEADLINE", 0.2)
    with closing(sqlite3.connect(broker_settings.path, isolation_level=None)) as intruder:
        intruder.execute("BEGIN IMMEDIATE")
        with pytest.raises(BrokerError, match="holds its lock"):
            broker.send(partition.topic, numbered(1))
        membership = broker.join("group", partition.topic)
        assert not membership.assigned()
        assert len(read_all(broker, partition)) == 1
    assert membership.assigned() == {0}


def test_a_killed_members_partitions_pass_on_at_once(broker, broker_settings):
    [(topic, _)] = new_topic(broker)
    with member_process(broker_settings, "group", topic) as owner:
        assert owner.stdout.readline() == "[0]\n"
        standby = broker.join("group", topic)
        assert not standby.assigned()
    assert standby.assigned() == {0}


def test_a_busy_member_keeps_its_partitions(broker_settings):
    with closing(connect(broker_settings.model_copy(update={"session_timeout": 1}))) as broker:
        [(topic, _)] = new_topic(broker)
        owner, standby = broker.join("group", topic), broker.join("group", topic)
        wait_until(owner.assigned)
        time.sleep(1.5)
        assert not standby.assigned()


def test_compaction_keeps_each_keys_last_record_at_its_offset(broker):
    [partition] = new_topic(broker, cleanup_policy="compact")
    pairs = [(b"a", b"1"), (b"b", b"2"), (b"c", b"3"), (b"a", b"4"), (b"b", None)]
    broker.send(partition.topic, [Outgoing(*pair) for pair in pairs])
    found = [(record.offset, record.key, record.value) for record in read_all(broker, partition)]
    assert found == [(2, b"c", b"3"), (3, b"a", b"4"), (4, b"b", None)]


def test_records_expire_only_where_the_topic_says_so(broker):
    [brief], [lasting] = new_topic(broker, retention_ms=1), new_topic(broker)
    for _ in range(2):
        for partition in (brief, lasting):
            broker.send(partition.topic, numbered(3, timestamp=1))
        time.sleep(0.01)
    assert broker.first_offsets([brief, lasting]) == {brief: 3, lasting: 0}


@pytest.mark.parametrize("statement", [None, "CREATE TABLE notes (text)"])
def test_someone_elses_file_is_refused_and_left_alone(tmp_path, statement):
    path = tmp_path / "file"
    if statement:
        with closing(sqlite3.connect(path)) as sql:
            sql.execute(statement)
    else:
        path.write_text("notes\n" * 100)
    before = path.read_bytes()
    with pytest.raises(Refused, match="not an embedded broker"):
        connect(BrokerSettings(path=path))
    assert path.read_bytes() == before


def test_another_format_is_refused(broker, broker_settings):
    with closing(sqlite3.connect(broker_settings.path)) as sql:
        sql.execute("PRAGMA user_version = 99")
    with pytest.raises(Refused, match="format 99"):
        connect(broker_settings)


def test_a_folder_in_the_files_place_is_named(tmp_path):
    with pytest.raises(BrokerError, match=r"broker\.path"):
        connect(BrokerSettings(path=tmp_path))
