"""The embedded broker's topics, offsets and transactions."""

import json
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from weakref import WeakSet

from snowstream.brokers.embedded import log
from snowstream.brokers.embedded.database import Database
from snowstream.brokers.embedded.membership import EmbeddedMembership
from snowstream.brokers.embedded.reader import EmbeddedReader
from snowstream.brokers.interface import (
    Fenced,
    Outgoing,
    Partition,
    Replication,
    Topic,
    TopicPolicy,
)
from snowstream.brokers.settings import BrokerSettings
from snowstream.brokers.topics import check_name, spell_id


class EmbeddedWriter:
    """A `Writer` whose transactions are SQLite's, so none is seen open, aborted or sent twice."""

    is_spent = False

    def __init__(self, database: Database, transactional_id: str, group: str | None) -> None:
        self._database, self._id, self._group = database, transactional_id, group
        with database.writing() as sql:
            [(self._epoch,)] = sql.execute(
                "INSERT INTO epochs VALUES (?, 0)"
                " ON CONFLICT DO UPDATE SET epoch = epoch + 1 RETURNING epoch",
                (transactional_id,),
            )

    def commit(
        self,
        records: Mapping[str, Sequence[Outgoing]],
        offsets: Mapping[Partition, int] | None = None,
    ) -> None:
        if offsets and self._group is None:
            raise ValueError("a writer without a group cannot commit offsets")
        with self._database.reading() as sql:
            writes = log.prepare(sql, records)
        with self._database.writing() as sql:
            query = "SELECT epoch FROM epochs WHERE transactional_id = ?"
            if sql.execute(query, (self._id,)).fetchone() != (self._epoch,):
                raise Fenced(f"Another writer has taken the transactional id {self._id}.")
            for write in writes:
                log.append(sql, write, marker=True)
            for partition, position in (offsets or {}).items():
                log.watermarks_of(sql, partition)  # Names a partition that is missing.
                sql.execute(
                    "REPLACE INTO group_offsets VALUES (?, ?, ?, ?)",
                    (self._group, *partition, position),
                )

    def close(self) -> None:
        """It holds nothing between commits."""


class EmbeddedBroker:
    """A `Broker` in a SQLite file."""

    def __init__(self, settings: BrokerSettings) -> None:
        self._settings = settings
        self._database = Database(settings.path)
        self._memberships: WeakSet[EmbeddedMembership] = WeakSet()

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        for name in names:
            check_name(name)
        with self._database.reading() as sql:
            ids = dict(sql.execute("SELECT name, id FROM topics"))
            return {n: Topic(ids[n], log.partition_count(sql, n)) for n in names if n in ids}

    def policy(self, topic: str) -> TopicPolicy:
        with self._database.reading() as sql:
            return log.policy_of(sql, topic)

    def replication(self, topic: str) -> Replication:
        return Replication(copies=1, in_sync=1, min_in_sync=1, brokers=1)

    def create_topic(
        self,
        name: str,
        partition_count: int,
        settings: Mapping[str, str] | None = None,
        *,
        copies: int | None = None,
    ) -> None:
        check_name(name)
        row = (name, spell_id(uuid.uuid4()), json.dumps(dict(settings or {})))
        with self._database.writing() as sql:
            if sql.execute("INSERT OR IGNORE INTO topics VALUES (?, ?, ?)", row).rowcount:
                sql.executemany(
                    "INSERT INTO partitions (topic, number) VALUES (?, ?)",
                    [(name, number) for number in range(partition_count)],
                )

    def first_offsets(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        with self._database.reading() as sql:
            return {partition: log.watermarks_of(sql, partition).first for partition in partitions}

    def end_offsets(
        self, partitions: Collection[Partition], *, committed: bool = True
    ) -> dict[Partition, int]:
        with self._database.reading() as sql:
            return {partition: log.watermarks_of(sql, partition).end for partition in partitions}

    def offsets_at(self, partitions: Collection[Partition], timestamp: int) -> dict[Partition, int]:
        with self._database.reading() as sql:
            return {partition: log.offset_at(sql, partition, timestamp) for partition in partitions}

    def group_offsets(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        query = "SELECT topic, number, position FROM group_offsets WHERE group_name = ?"
        with self._database.reading() as sql:
            stored = {Partition(*row[:2]): row[2] for row in sql.execute(query, (group,))}
        return {partition: stored[partition] for partition in partitions if partition in stored}

    def send(self, topic: str, records: Sequence[Outgoing]) -> None:
        with self._database.reading() as sql:
            writes = log.prepare(sql, {topic: records})
        with self._database.writing() as sql:
            for write in writes:
                log.append(sql, write, marker=False)

    def reader(self, *, headers: bool = False) -> EmbeddedReader:
        return EmbeddedReader(self._database, headers=headers)

    def writer(self, transactional_id: str, group: str | None = None) -> EmbeddedWriter:
        return EmbeddedWriter(self._database, transactional_id, group)

    def meanwhile(self, call: Callable[[], None]) -> Callable[[], None]:
        return call

    def join(self, group: str, topic: str) -> EmbeddedMembership:
        settings = self._settings
        membership = EmbeddedMembership(settings.path, group, topic, settings.session_timeout)
        self._memberships.add(membership)
        return membership

    def close(self) -> None:
        for membership in list(self._memberships):
            membership.leave()
        self._database.close()
