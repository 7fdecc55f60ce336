"""The service reads what Debezium writes of a table, through updates, deletes and a new snapshot.

It needs PostgreSQL, Java 17 and Maven. The rows are generated.
"""

import json
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.debezium.servers import debezium, postgres
from snowstream.brokers import Broker, BrokerSettings, connect
from snowstream.brokers.interface import Record
from tests.service.rig import read_topic
from tests.support.admin import wait_until
from tests.support.commands import Workspace
from tests.support.kafka import LIGHT_JVM, LocalKafka, free_port

RECORDINGS = Path(__file__).parents[2] / "tests" / "envelopes" / "recorded"

_JSON = "org.apache.kafka.connect.json.JsonConverter"
_NO_SCHEMAS = {
    "key.converter": _JSON,
    "key.converter.schemas.enable": "false",
    "value.converter": _JSON,
    "value.converter.schemas.enable": "false",
}
CONNECTORS = {
    "schemas": {},
    "bare": _NO_SCHEMAS,
    "doubles": _NO_SCHEMAS | {"decimal.handling.mode": "double"},
    "flattened": {
        "time.precision.mode": "connect",
        "transforms": "row",
        "transforms.row.type": "io.debezium.transforms.ExtractNewRecordState",
        "transforms.row.delete.tombstone.handling.mode": "rewrite",
    },
}

TABLE = """
CREATE TABLE tickets (
    ticket_id int PRIMARY KEY, body text, amount numeric(10, 2), rate numeric,
    fees numeric(6, 1)[], due date, opened timestamp, paid timestamptz, slot time,
    status text, team text
);
ALTER TABLE tickets ALTER body SET STORAGE EXTERNAL;
CREATE PUBLICATION dbz_publication FOR ALL TABLES;
INSERT INTO tickets VALUES (1, 'wifi is slow', 1234.56, 0.125, '{1.5, -20}', '2024-02-29',
    '2024-02-29 13:05:00.25', '2024-03-01 09:00:00+01', '12:34:56', 'solved', 'network');
"""

# The third body is long enough to be stored apart, and so is missing from its row's update.
CHANGES = """
UPDATE tickets SET status = 'closed' WHERE ticket_id = 1;
INSERT INTO tickets (ticket_id, body, amount, status) VALUES (2, 'charged twice', -9.99, 'new');
UPDATE tickets SET status = 'open' WHERE ticket_id = 2;
UPDATE tickets SET team = 'billing' WHERE ticket_id = 2;
INSERT INTO tickets (ticket_id, body, status) VALUES (3, repeat('no signal ', 210), 'new');
UPDATE tickets SET status = 'open' WHERE ticket_id = 3;
INSERT INTO tickets (ticket_id, body, status) VALUES (4, 'sent by mistake', 'new');
DELETE FROM tickets WHERE ticket_id = 4;
"""

# The amount alone says which team it is.
ROWS = 1000
TRAFFIC = "SELECT setseed(0);" + "".join(
    f"""
    INSERT INTO tickets (ticket_id, amount, status) VALUES ({n}, exp(9 * random()), 'new');
    UPDATE tickets SET status = 'open' WHERE ticket_id = {n};
    UPDATE tickets SET team = CASE WHEN amount > 100 THEN 'billing' ELSE 'network' END
        WHERE ticket_id = {n};
    UPDATE tickets SET status = 'closed' WHERE ticket_id = {n};
    """
    for n in range(100, 100 + ROWS)
)


def wait_for_records(broker: Broker, count: int) -> dict[str, list[Record]]:
    """By connector, once each has written so many. Tombstones do not count."""
    found: dict[str, list[Record]] = {}

    def has_all() -> bool:
        for prefix in CONNECTORS:
            if broker.topics([topic := f"{prefix}.public.tickets"]):
                found[prefix] = list(read_topic(broker, topic).values())
        counts = [sum(each.value is not None for each in records) for records in found.values()]
        return counts == [count] * len(CONNECTORS)

    wait_until(has_all, timeout=300)
    return found


def write_recordings(found: dict[str, list[Record]]) -> None:
    for prefix, records in found.items():
        pairs = [[part and part.decode() for part in (each.key, each.value)] for each in records]
        lines = "".join(f"{key}\t{value or ''}\n" for key, value in pairs)
        (RECORDINGS / f"{prefix}.tsv").write_text(lines)


def check_service(folder: Path, servers: str, prefix: str) -> None:
    envelope = "connect" if "transforms" in CONNECTORS[prefix] else "debezium"
    config = {
        "name": prefix,
        "broker": {"servers": servers},
        "metrics": {"port": None},
        "topics": {"examples": [f"{prefix}.public.tickets"]},
        "input": {"envelope": envelope, "id": "ticket_id", "label": "team"},
    }
    with Workspace(folder / prefix, config) as workspace:
        done = workspace.run("run", "--until-idle", "--json")
        result, ids = json.loads(done.stdout), [each["id"] for each in workspace.tail()]
    counts = [result[key] for key in ("examples", "learned", "rejected", "pending")]
    warns = "decimal.handling.mode" in done.stderr
    print(json.dumps({"connector": prefix, "warns of decimals": warns} | result), flush=True)
    assert counts == [ROWS + 4, ROWS + 2, 0, 1]
    assert len(ids) == len(set(ids)) == ROWS + 4
    assert warns == (prefix == "bare")


def main(
    record: Annotated[bool, typer.Option(help="Write the tests' envelopes anew.")] = False,
) -> None:
    """It fails unless each row is predicted once, and each labelled one learned once."""
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        folder.chmod(0o755)  # For PostgreSQL's own user.
        servers = stack.enter_context(LocalKafka(folder / "kafka", jvm_options=LIGHT_JVM)).servers
        broker = stack.enter_context(closing(connect(BrokerSettings(servers=servers))))
        sql = stack.enter_context(postgres(folder / "postgres", port))
        sql(TABLE)
        with debezium(folder / "first", servers, port, CONNECTORS):
            wait_for_records(broker, 1)
            sql(CHANGES)
            found = wait_for_records(broker, 9)
            if record:
                write_recordings(found)
            sql(TRAFFIC)
            wait_for_records(broker, 9 + 4 * ROWS)
        with debezium(folder / "second", servers, port, CONNECTORS):
            wait_for_records(broker, 9 + 4 * ROWS + 3 + ROWS)
        for prefix in CONNECTORS:
            check_service(folder, servers, prefix)


if __name__ == "__main__":
    typer.run(main)
