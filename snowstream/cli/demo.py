"""`demo` and `generate`: something to watch, with no broker and no data."""

import logging
import sys
import time
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import typer
from rich.live import Live

from snowstream.checks.history import History
from snowstream.checks.labels import label_cautions
from snowstream.cli.common import (
    AsJson,
    Assignments,
    BadRows,
    ConfigFile,
    configure,
    console,
    print_result,
    stop_on_signals,
)
from snowstream.cli.file_options import with_file_options
from snowstream.demo.pipeline import demo_pipeline
from snowstream.demo.tickets import TARGETS, generate_tickets
from snowstream.demo.view import DemoView
from snowstream.files.formats import read_file
from snowstream.files.losses import check_losses
from snowstream.files.options import NO_OPTIONS, FileOptions
from snowstream.files.rows import Rows
from snowstream.messages.display import printable
from snowstream.messages.settings import InputSettings
from snowstream.messages.targets import about_target
from snowstream.model.results import result_of
from snowstream.monitoring.logs import stderr_console

log = logging.getLogger(__name__)

DEMO_TICKETS = 8000
FRAMES = 200

# On a terminal the stream is slowed to last this long, so that the eye can follow.
WATCH_SECONDS = 12


@with_file_options
def demo(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Default: generated support tickets.")
    ] = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Watch the whole pipeline learn, on a throw-away broker."""
    config = configure(config_file, assignments)
    for package in ("journal", "service"):
        logging.getLogger(f"snowstream.{package}").setLevel(logging.ERROR)
    if file is None:
        # Learners and labels that the user chose for a class may not suit the other tasks.
        targets = {} if {"network", "labels"} & config.model_fields_set else TARGETS
        config = config.model_copy(update={"input": InputSettings(), "targets": targets})
        note = "How often the team is right. Half way, most products move to another team."
        view = DemoView("snowstream routes generated tickets", note)
        chunks = _generated_chunks(has_targets=bool(targets))
    else:
        is_number = {target.task for target in config.all_targets.values()} == {"number"}
        note = f"How often {'the interval holds' if is_number else 'it is right'}, over the file."
        view = DemoView(f"snowstream learns {file}", note)
        chunks = read_file(file, config.input, options)
    screen, bad_rows = stderr_console if as_json else console, BadRows(file or "The demo")
    stop, began, row_count = stop_on_signals(), time.monotonic(), 0
    with demo_pipeline(config) as pipeline, Live(view, console=screen, auto_refresh=False) as live:
        for rows in chunks:
            if stop.is_set():
                break
            pipeline.feed(rows, view, bad_rows.add)
            row_count += len(rows.values) + len(rows.bad)
            live.refresh()
            if screen.is_terminal:
                due = began + WATCH_SECONDS * (rows.fraction_read or 0)
                time.sleep(min(max(0, due - time.monotonic()), 0.3))
        result, histories = result_of([pipeline.model]), History.each([pipeline.model])
    if file is None:  # The figures at the top are the team's, which the chart shows.
        result |= result.get("targets", {}).get("team", {})
    for history in histories:
        for caution in label_cautions(history):
            log.warning("%s", about_target(history.name, caution))
    result["rejected"] += bad_rows.count
    check_losses(bad_rows.file, result["rejected"], row_count, options, "The others were used.")
    how = "Each message was predicted first, and then its label was learned."
    if not result["learned"]:
        paths = " or ".join(repr(target.label) for target in config.all_targets.values())
        how = f"Nothing was learned: no message had a label to learn at {paths}."
    sentence = (
        f"\n{printable(how)}\n"
        "Next: `snowstream train YOUR_FILE --out model`, or `snowstream run` on a topic."
    )
    print_result(result, sentence, as_json)


def _generated_chunks(has_targets: bool) -> Iterator[Rows]:
    tickets = generate_tickets(drift_every=DEMO_TICKETS // 2, targets=has_targets)
    size = DEMO_TICKETS // FRAMES
    for frame in range(FRAMES):
        lines = range(frame * size + 1, (frame + 1) * size + 1)
        yield Rows(list(islice(tickets, size)), lines, [], (frame + 1) / FRAMES)


def generate(
    count: Annotated[int, typer.Option(min=0, help="How many; 0 for no end.")] = DEMO_TICKETS,
    drift_every: Annotated[
        int, typer.Option(min=1, help="After this many, most products move to another team.")
    ] = DEMO_TICKETS // 2,
    rate: Annotated[float, typer.Option(min=0, help="Tickets a second; 0 for no limit.")] = 0,
    seed: Annotated[int, typer.Option(help="The same seed gives the same tickets.")] = 0,
    targets: Annotated[
        bool, typer.Option("--targets", help="In place of `label`: `team`, `tags` and `hours`.")
    ] = False,
) -> None:
    """Print the demo's generated tickets as JSON Lines."""
    began = time.monotonic()
    tickets = generate_tickets(drift_every, seed, targets=targets)
    for number, ticket in enumerate(islice(tickets, count or None)):
        if rate and (early := began + number / rate - time.monotonic()) > 0:
            sys.stdout.buffer.flush()
            time.sleep(early)
        sys.stdout.buffer.write(ticket + b"\n")
