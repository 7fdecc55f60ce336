"""`send` and `tail`: messages into a topic, and out of one."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Annotated

import typer

from snowstream.brokers import Broker, connect
from snowstream.brokers.interface import Partition, Record
from snowstream.checks.spelling import spelling_cautions
from snowstream.cli.common import (
    AsJson,
    Assignments,
    BadRows,
    ConfigFile,
    configure,
    print_result,
    progress_bar,
)
from snowstream.cli.file_options import with_file_options
from snowstream.config.schema import check_topic
from snowstream.errors import UsageError
from snowstream.files.formats import read_file
from snowstream.files.losses import check_losses
from snowstream.files.options import NO_OPTIONS, FileOptions
from snowstream.journal.pipeline import create_input_topic
from snowstream.journal.schemas import SchemaSource
from snowstream.messages.display import json_line
from snowstream.messages.targets import about_target
from snowstream.monitoring.logs import repeating
from snowstream.operations.sending import Sender, file_settings
from snowstream.registry.framing import Decoder, schema_ids

log = logging.getLogger(__name__)

# How often a quiet `tail` looks for added partitions, and finds out if the broker is away.
RECHECK_SECONDS = 5


def _topic_name(text: str) -> str:
    try:
        return check_topic(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


@with_file_options
def send(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file of examples; - is stdin.")],
    topic: Annotated[
        str | None,
        typer.Option(metavar="NAME", parser=_topic_name, help="Default: the first examples topic."),
    ] = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Send a file's rows to a topic, keyed by id."""
    config = configure(config_file, assignments)
    names, bad_rows, sent = config.topic_names, BadRows(file), 0
    topic = topic or names.examples[0]
    if topic in names.internal:
        raise UsageError(f"Only the service writes to {topic}. Name an examples or a labels topic.")
    chunks = read_file(file, file_settings(config, topic), options)
    first = list(islice(chunks, 1))  # A file that cannot be read creates no topic.
    with closing(connect(config.broker)) as broker, progress_bar() as show:
        if not broker.topics([topic]):
            create_input_topic(config, broker, topic)
            log.info("Created the topic %s on %s.", topic, config.broker.location)
        sender = Sender(config, broker, topic)
        for rows in chain(first, chunks):
            sent += sender.send(rows, bad_rows.add)
            show(f"Sent {sent:,}", rows.fraction_read)
    if bad_rows.count and not sent:
        raise UsageError(
            f"Nothing was sent: all {bad_rows.count:,} rows of {bad_rows.file} are bad."
        )
    for name, labels in sender.labels.items():
        for caution in spelling_cautions(labels, config.model_settings, name):
            log.warning("%s", about_target(name, caution))
    outcome = f"The other {sent:,} were sent to {topic}, so do not send those again."
    check_losses(bad_rows.file, bad_rows.count, sent + bad_rows.count, options, outcome)
    left_out = f" Left out {bad_rows.count:,} bad row(s)." if bad_rows.count else ""
    result = {"sent": sent, "rejected": bad_rows.count, "topic": topic}
    print_result(result, f"Sent {sent:,} message(s) to {topic}.{left_out}", as_json)


def tail(
    topic: Annotated[
        str | None,
        typer.Argument(metavar="[TOPIC]", parser=_topic_name, help="Default: the predictions."),
    ] = None,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Stop at the topic's present end.")
    ] = False,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Print a topic's committed messages from its start, one a JSON line."""
    config = configure(config_file, assignments)
    topic = topic or config.topic_names.predictions
    is_rejects = topic == config.topic_names.rejects
    with closing(connect(config.broker)) as broker:
        if not broker.topics([topic]):
            raise UsageError(
                f"There is no topic {topic} on {config.broker.location}. Check its spelling; "
                "`snowstream run` creates the topics that it writes."
            )
        schemas = SchemaSource(config, broker)
        for records in _read_all(broker, topic, until_idle):
            if not is_rejects:  # Their keys are not shown, and so need no schema.
                records = [record._replace(key=None) for record in records]
            decoder = Decoder(schemas.readers(schema_ids(records)))
            line_of = _reject_line if is_rejects else _message_line
            print(*(line_of(each, decoder) for each in records), sep="\n", flush=True)


def _read_all(broker: Broker, topic: str, until_idle: bool) -> Iterator[list[Record]]:
    positions: dict[Partition, int] = {}
    with closing(broker.reader(headers=True)) as reader:
        while True:
            count = sum(found.partition_count for found in broker.topics([topic]).values())
            added = broker.first_offsets(
                [Partition(topic, n) for n in range(len(positions), count)]
            )
            reader.seek(added)
            positions |= added
            ends, recheck_at = broker.end_offsets(positions), time.monotonic() + RECHECK_SECONDS
            while time.monotonic() < recheck_at:
                if until_idle and all(positions[key] >= end for key, end in ends.items()):
                    return
                for partition, fetched in reader.poll(0.2).items():
                    positions[partition] = fetched.position
                    if fetched.records:
                        yield fetched.records


def _message_line(record: Record, decoder: Decoder) -> str:
    _, value, error = decoder.decode(record)
    if error:
        log.warning("At offset %d, %s", record.offset, error, extra=repeating(error.kind))
    return json_line(value)


def _reject_line(record: Record, decoder: Decoder) -> str:
    key, value, _ = decoder.decode(record)
    if value is not record.value:
        value = json_line(value).encode()
    parts = [*record.headers, ("key", key), ("value", value)]
    return json.dumps(
        {
            name: None if part is None else part.decode(errors="backslashreplace")
            for name, part in parts
        }
    )
