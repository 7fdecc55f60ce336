"""What operators and retention do to topics behind the service's back, on any broker."""

import json
import time

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource

from snowstream.brokers.embedded import log
from snowstream.brokers.embedded.database import Database


def wait_until(condition, timeout=30):
    """Return the condition's first true value, or fail."""
    give_up_at, pause = time.monotonic() + timeout, 0.02
    while not (value := condition()):
        assert time.monotonic() < give_up_at, f"{condition} did not hold within {timeout} s"
        time.sleep(pause)
        pause = min(1.3 * pause, 0.25)  # Asking costs CPU that the awaited process needs.
    return value


def admin_for(settings):
    return EmbeddedAdmin(settings.path) if settings.is_embedded else KafkaAdmin(settings.servers)


class KafkaAdmin:
    """Each call returns once the broker shows its effect."""

    def __init__(self, servers):
        self.client = KafkaAdminClient(bootstrap_servers=servers)

    def delete_records(self, partition, before):
        self.client.delete_records({TopicPartition(*partition): before})

    def delete_topic(self, topic):
        self.client.delete_topics([topic])
        wait_until(lambda: topic not in self.client.list_topics())

    def add_partitions(self, topic, total):
        self.client.create_partitions({topic: total})
        wait_until(lambda: len(self.client.describe_topics([topic])[0]["partitions"]) == total)

    def alter_topic(self, topic, settings):
        self.client.alter_configs([ConfigResource("topic", topic, dict(settings))])

        def current():
            found = self.client.describe_configs([ConfigResource("topic", topic)])
            return {key: entry["value"] for key, entry in found["topic"][topic].items()}

        wait_until(lambda: settings.items() <= current().items())

    def close(self):
        self.client.close()


class EmbeddedAdmin:
    def __init__(self, path):
        self._database = Database(path)

    def delete_records(self, partition, before):
        with self._database.writing() as sql:
            log.delete_before(sql, partition, before)

    def delete_topic(self, topic):
        with self._database.writing() as sql:
            sql.execute("DELETE FROM topics WHERE name = ?", (topic,))

    def add_partitions(self, topic, total):
        with self._database.writing() as sql:
            rows = [(topic, number) for number in range(total)]
            sql.executemany("INSERT OR IGNORE INTO partitions (topic, number) VALUES (?, ?)", rows)

    def alter_topic(self, topic, settings):
        """Compaction, once it is on, removes only what is written from then on."""
        with self._database.writing() as sql:
            change = "UPDATE topics SET settings = json_patch(settings, ?) WHERE name = ?"
            sql.execute(change, (json.dumps(settings), topic))

    def close(self):
        self._database.close()
