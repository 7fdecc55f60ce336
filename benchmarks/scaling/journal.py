"""What a steady trickle of messages adds to the journal: python -m benchmarks.scaling.journal

It runs on the embedded broker, whose commits are quick, and so many.
"""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Outgoing, Partition
from snowstream.demo.tickets import generate_tickets
from snowstream.journal.scanning import scan
from tests.support.commands import Workspace

DAY = 86_400


def file_bytes(path: Path) -> int:
    with closing(sqlite3.connect(path)) as sql:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return sql.execute(query).fetchone()[0]


def measure(folder: Path, partitions: int, rate: int, seconds: int) -> str:
    path, journal = folder / "broker.db", Partition("snowstream-journal", 0)
    config = {"broker": {"path": str(path)}, "topics": {"partitions": partitions, "labels": []}}
    with Workspace(folder, config) as workspace:
        workspace.start().wait_for_role("serving")
        with closing(connect(BrokerSettings(path=path))) as broker:
            start, size = broker.end_offsets([journal])[journal], file_bytes(path)
            began = time.monotonic()
            for number, ticket in enumerate(islice(generate_tickets(10**9), rate * seconds)):
                time.sleep(max(0, began + number / rate - time.monotonic()))
                broker.send("snowstream-examples", [Outgoing(b"%d" % number, ticket)])
            took, grown = time.monotonic() - began, file_bytes(path) - size
            entries = list(scan(broker, journal, start, broker.end_offsets([journal])[journal]))
    stored = sum(len(entry.value) for entry in entries)
    return (
        f"{partitions} partition(s), {rate * seconds / took:.0f} messages a second: "
        f"{len(entries) / took:.1f} entries a second of {stored / len(entries):,.0f} bytes, "
        f"{stored / took * DAY / 1e9:.1f} GB a day; the file {grown / took * DAY / 1e9:.1f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--partitions", type=int, nargs="+", default=[1, 200])
    parser.add_argument("--rate", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=15)
    options = parser.parse_args()
    for partitions in options.partitions:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(Path(folder), partitions, options.rate, options.seconds), flush=True)


if __name__ == "__main__":
    main()
