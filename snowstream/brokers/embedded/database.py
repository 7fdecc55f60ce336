"""The SQLite file: its tables, its version, and transactions on it."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from snowstream.brokers.interface import DEADLINE, BrokerError, Refused

APPLICATION_ID = int.from_bytes(b"SNOW")
FORMAT_VERSION = 1

# SQLite waits for a lock in C, where no signal handler runs, so each wait is short.
BUSY_TIMEOUT = 0.05

# After a large commit, the write-ahead log is cut back to this size.
MAX_IDLE_LOG_BYTES = 16 << 20

_SCHEMA = f"""
CREATE TABLE topics (name TEXT PRIMARY KEY, id TEXT, settings TEXT) WITHOUT ROWID;
CREATE TABLE partitions (
    topic TEXT REFERENCES topics ON DELETE CASCADE, number INTEGER,
    first_offset INTEGER DEFAULT 0, end_offset INTEGER DEFAULT 0,
    PRIMARY KEY (topic, number)) WITHOUT ROWID;
CREATE TABLE batches (
    topic TEXT REFERENCES topics ON DELETE CASCADE, number INTEGER,
    first_offset INTEGER, end_offset INTEGER, max_timestamp INTEGER, stored_at INTEGER,
    compaction_key BLOB, records BLOB);
CREATE UNIQUE INDEX batches_by_offset ON batches (topic, number, end_offset);
CREATE INDEX batches_by_key ON batches (topic, number, compaction_key)
    WHERE compaction_key IS NOT NULL;
CREATE TABLE epochs (transactional_id TEXT PRIMARY KEY, epoch INTEGER) WITHOUT ROWID;
CREATE TABLE group_offsets (
    group_name TEXT, topic TEXT REFERENCES topics ON DELETE CASCADE, number INTEGER,
    position INTEGER, PRIMARY KEY (group_name, topic, number)) WITHOUT ROWID;
CREATE TABLE owners (
    group_name TEXT, number INTEGER, member TEXT, PRIMARY KEY (group_name, number)) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION}
"""


class Database:
    """One connection to the SQLite file. A lock lets several threads share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Opening a file that exists, and closing it, would drop this process's locks on it.
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            self._sql = sqlite3.connect(
                path, timeout=BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise BrokerError(
                f"Cannot open the embedded broker at {path}: {error}. "
                "Set broker.path to a file in a folder that this user may write to."
            ) from error
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """See the file as of one moment."""
        with self._connection() as sql, sql:
            sql.execute("BEGIN")
            self._execute_when_unlocked("PRAGMA user_version")
            yield sql

    @contextmanager
    def writing(self, *, wait: bool = True) -> Iterator[sqlite3.Connection]:
        """Change the file, all or nothing. The change is on disk when the block ends."""
        with self._connection() as sql, sql:
            self._execute_when_unlocked("BEGIN IMMEDIATE", wait=wait)
            yield sql

    def close(self) -> None:
        with self._lock:
            self._sql.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._sql
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _execute_when_unlocked(self, statement: str, *, wait: bool = True) -> None:
        began_at = time.monotonic()
        while True:
            try:
                self._sql.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                has_time = wait and time.monotonic() < began_at + DEADLINE
                if _code(error) != sqlite3.SQLITE_BUSY or not has_time:
                    raise
                time.sleep(0.001)

    def _prepare(self) -> None:
        with self.reading():
            is_new = self._is_new()
        with self._connection() as sql:
            self._execute_when_unlocked("PRAGMA journal_mode = WAL")
            sql.execute(f"PRAGMA journal_size_limit = {MAX_IDLE_LOG_BYTES}")
            # Snapshots are synced, and must not be found ahead of the journal after a power cut.
            sql.execute("PRAGMA synchronous = FULL")
            sql.execute("PRAGMA foreign_keys = ON")
        if is_new:
            with self.writing() as sql:
                # Another process may have got there first.
                for statement in _SCHEMA.split(";") if self._is_new() else ():
                    sql.execute(statement)

    def _is_new(self) -> bool:
        application, version, tables = self._sql.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise self._foreign_file()
        if tables and version != FORMAT_VERSION:
            raise Refused(
                f"The embedded broker at {self.path} has format {version}, and this release reads "
                f"format {FORMAT_VERSION}. Use the release that wrote it, or another broker.path."
            )
        return not tables

    def _foreign_file(self) -> Refused:
        return Refused(f"{self.path} is not an embedded broker's file. Set another broker.path.")

    def _explain(self, error: sqlite3.Error) -> Exception:
        if _code(error) == sqlite3.SQLITE_NOTADB:
            return self._foreign_file()
        remedy = {
            sqlite3.SQLITE_BUSY: "Wake or end the process that holds its lock.",
            sqlite3.SQLITE_CORRUPT: "Restore it from a backup, or set another broker.path.",
        }.get(_code(error), "Check that its disk has room and can be written to.")
        return BrokerError(f"The embedded broker at {self.path} failed: {error}. {remedy}")


def _code(error: sqlite3.Error) -> int:
    """The primary result code. Errors that Python raises by itself have none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
