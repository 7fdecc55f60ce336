"""Groups on the embedded broker.

A member is a file beside the database, which its process keeps locked and touches now and then.
The lock ends with the process, so a killed member is missed at once. A frozen one stops touching
its file, and is missed after the session timeout. Who owns what is a table in the database.
"""

import fcntl
import hashlib
import logging
import os
import secrets
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from snowstream.brokers.embedded import log
from snowstream.brokers.embedded.database import Database
from snowstream.brokers.interface import BrokerError

logger = logging.getLogger(__name__)

HEARTBEATS_PER_SESSION = 5


class EmbeddedMembership:
    """A `Membership` on the embedded broker. A thread heartbeats, and `assigned` rebalances."""

    def __init__(self, path: Path, group: str, topic: str, session_timeout: float) -> None:
        self._group, self._topic, self._session_timeout = group, topic, session_timeout
        # A connection of its own, so that another thread's commit never holds `assigned` up.
        self._database = Database(path)
        self._folder = Path(f"{path.resolve()}-members")
        self._prefix = hashlib.sha256(group.encode()).hexdigest()[:16]
        self._name = f"{self._prefix}-{time.time_ns()}-{secrets.token_hex(4)}"
        self._assigned: frozenset[int] = frozenset()
        self._valid_until = 0.0
        self._has_left = threading.Event()
        self._join()
        threading.Thread(target=self._heartbeat_loop, name="heartbeat", daemon=True).start()

    def assigned(self) -> frozenset[int]:
        if self._has_left.is_set():
            return frozenset()
        now = time.monotonic()
        try:
            self._heartbeat(self._folder / self._name)
            self._assigned = frozenset(n for n, m in self._rebalance().items() if m == self._name)
            self._valid_until = now + self._session_timeout
        except (BrokerError, OSError) as error:
            extra = {"repeats_as": "join"}
            logger.warning("Cannot join the group %s: %s", self._group, error, extra=extra)
        return self._assigned if now < self._valid_until else frozenset()

    def leave(self) -> None:
        if not self._has_left.is_set():
            self._has_left.set()
            (self._folder / self._name).unlink(missing_ok=True)
            self._lock_file.close()
            self._database.close()

    def _join(self) -> None:
        # Locked before it takes its name: others remove a member's file that they find unlocked.
        draft = self._folder / f".{self._name}"
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._lock_file = draft.open("xb")
            fcntl.flock(self._lock_file, fcntl.LOCK_EX)
            self._heartbeat(draft)
            draft.rename(self._folder / self._name)
        except OSError as error:
            self._database.close()
            raise BrokerError(f"Cannot join a group in {self._folder}: {error}.") from error

    def _heartbeat(self, file: Path) -> None:
        """Date the file with the end of this session, since members' timeouts may differ."""
        expiry = time.time() + self._session_timeout
        os.utime(file, (expiry, expiry))

    def _heartbeat_loop(self) -> None:
        while not self._has_left.wait(self._session_timeout / HEARTBEATS_PER_SESSION):
            with suppress(OSError):
                self._heartbeat(self._folder / self._name)

    def _rebalance(self) -> dict[int, str]:
        with self._database.reading() as sql:
            owners = self._owners(sql)
            if owners == self._balanced_owners(sql):
                return owners
        with suppress(BrokerError), self._database.writing(wait=False) as sql:
            owners = self._balanced_owners(sql)
            sql.execute("DELETE FROM owners WHERE group_name = ?", (self._group,))
            rows = [(self._group, *owner) for owner in owners.items()]
            sql.executemany("INSERT INTO owners VALUES (?, ?, ?)", rows)
        with self._database.reading() as sql:
            return self._owners(sql)

    def _owners(self, sql: Connection) -> dict[int, str]:
        query = "SELECT number, member FROM owners WHERE group_name = ?"
        return dict(sql.execute(query, (self._group,)))

    def _balanced_owners(self, sql: Connection) -> dict[int, str]:
        """Assign free partitions, and this member's surplus. A member revokes only its own."""
        numbers = range(log.partition_count(sql, self._topic))
        others = (file.name for file in self._folder.glob(f"{self._prefix}-*"))
        members = sorted({self._name, *filter(self._is_alive, others)})
        owners = {n: m for n, m in self._owners(sql).items() if m in members and n in numbers}
        # What is free comes first, since handing it out may leave no surplus.
        for number in sorted(numbers, key=lambda n: (n in owners, n if n not in owners else -n)):
            load = Counter(owners.values())
            least_loaded = min(members, key=load.__getitem__)
            is_surplus = (
                owners.get(number) == self._name and load[self._name] > load[least_loaded] + 1
            )
            if number not in owners or is_surplus:
                owners[number] = least_loaded
        return owners

    def _is_alive(self, member: str) -> bool:
        file = self._folder / member
        with suppress(FileNotFoundError), file.open("rb") as probe:
            try:
                fcntl.flock(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.stat().st_mtime > time.time()
            file.unlink()
        return False
