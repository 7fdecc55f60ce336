"""Memberships, on every broker."""

import select
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from confluent_kafka.admin import AdminClient

from snowstream.brokers import connect
from tests.brokers.helpers import new_topic
from tests.conftest import KAFKA_CLIENTS
from tests.support.admin import wait_until
from tests.support.kafka import unique_name

MEMBER = """
import sys, time
from snowstream.brokers import BrokerSettings, connect

membership = connect(BrokerSettings.model_validate_json(sys.argv[1])).join(*sys.argv[2:])
shown = frozenset()
while True:
    if (held := membership.assigned()) != shown:
        print(sorted(shown := held), flush=True)
    time.sleep(0.01)
"""


@contextmanager
def member_process(settings, group, topic):
    command = [sys.executable, "-c", MEMBER, settings.model_dump_json(), group, topic]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def stays(condition, seconds):
    give_up_at = time.monotonic() + seconds
    while time.monotonic() < give_up_at:
        assert condition()
        time.sleep(0.01)


def test_a_newcomer_waits_until_the_owner_leaves(broker):
    [(topic, _)], group = new_topic(broker), unique_name()
    owner = broker.join(group, topic)
    wait_until(owner.assigned)
    newcomer = broker.join(group, topic)
    stays(lambda: owner.assigned() == {0} and not newcomer.assigned(), 1.5)
    owner.leave()
    assert not owner.assigned()
    assert wait_until(newcomer.assigned, timeout=5) == {0}  # Sooner than a session runs out.


def test_a_newcomer_takes_only_the_surplus(broker):
    topic, group = new_topic(broker, 4)[0].topic, unique_name()
    first = broker.join(group, topic)
    wait_until(lambda: first.assigned() == {0, 1, 2, 3})
    second = broker.join(group, topic)

    def is_shared():
        taken, kept = second.assigned(), first.assigned()
        assert len(kept) >= 2 and not kept & taken
        return len(taken) == 2

    wait_until(is_shared)


def test_members_with_different_clients_share_a_group(kafka_settings, client):
    [other] = set(KAFKA_CLIENTS) - {client}
    settings = [kafka_settings, kafka_settings.model_copy(update={"client": other})]
    with closing(connect(settings[0])) as old, closing(connect(settings[1])) as new:
        topic, group = new_topic(old, 2)[0].topic, unique_name()
        first = old.join(group, topic)
        wait_until(first.assigned)
        second = new.join(group, topic)
        wait_until(lambda: len(first.assigned()) == len(second.assigned()) == 1)
        first.leave()
        wait_until(lambda: second.assigned() == {0, 1})


def test_a_member_that_wakes_leaves_no_ghost_to_hold_a_partition(kafka_settings):
    """A ghost would be a third member, until its session ended."""
    admin = AdminClient({"bootstrap.servers": kafka_settings.servers})
    group, sizes = unique_name(), []

    def has_share_again():
        sizes.append(len(admin.describe_consumer_groups([group])[group].result().members))
        return select.select([woken.stdout], [], [], 0)[0] and woken.stdout.readline() != "[]\n"

    with closing(connect(kafka_settings)) as broker:
        [(topic, _), _] = new_topic(broker, 2)
        with member_process(kafka_settings, group, topic) as woken:
            assert woken.stdout.readline() == "[0, 1]\n"
            woken.send_signal(signal.SIGSTOP)
            other = broker.join(group, topic)
            wait_until(lambda: other.assigned() == {0, 1})
            time.sleep(1)  # The frozen one's own clock must be past its session too.
            woken.send_signal(signal.SIGCONT)
            wait_until(has_share_again)
    assert max(sizes) == 2


def test_a_frozen_owner_loses_its_partition_and_does_not_take_it_back(broker, broker_settings):
    [(topic, _)], group = new_topic(broker), unique_name()
    with member_process(broker_settings, group, topic) as owner:
        assert owner.stdout.readline() == "[0]\n"
        owner.send_signal(signal.SIGSTOP)
        standby = broker.join(group, topic)
        stays(lambda: not standby.assigned(), 1)
        wait_until(standby.assigned)
        owner.send_signal(signal.SIGCONT)
        assert owner.stdout.readline() == "[]\n"
        stays(lambda: standby.assigned() == {0}, 2)
        standby.leave()
        assert owner.stdout.readline() == "[0]\n"
