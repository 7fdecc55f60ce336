"""`status`, `replay`, `promote` and `delete`: a pipeline's models."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from snowstream.brokers import connect
from snowstream.cli.common import (
    AsJson,
    Assignments,
    ConfigFile,
    Skips,
    configure,
    console,
    existing_pipeline,
    model_name,
    offset_ranges,
    print_json,
    print_result,
    progress_bar,
    stop_on_signals,
)
from snowstream.cli.reporting import ReportFile, check_report, report_replay
from snowstream.errors import UsageError
from snowstream.journal.entry import IDLE_ENTRY_SECONDS
from snowstream.journal.gaps import UnreadGap
from snowstream.journal.pipeline import Pipeline
from snowstream.messages.display import printable
from snowstream.model.model import Model
from snowstream.model.results import result_of
from snowstream.operations import models as operations
from snowstream.operations import promotion
from snowstream.operations.new_journal import begin_new_journal
from snowstream.operations.replay import Replay
from snowstream.settings import format_duration
from snowstream.times import TIME_EXAMPLE, format_millis, parse_time, to_millis

ModelName = Annotated[str, typer.Argument(metavar="MODEL", parser=model_name)]


def _moment(text: str) -> int:
    try:
        return round(time.time() * 1000) if text.lower() == "now" else to_millis(parse_time(text))
    except ValueError as error:
        raise typer.BadParameter(f"{error}, or now") from None


def status(
    config_file: ConfigFile = None, assignments: Assignments = None, as_json: AsJson = False
) -> None:
    """Show the serving and the promoted model, and each shard's journal and lag."""
    with existing_pipeline(configure(config_file, assignments)) as pipeline:
        found = operations.status(pipeline)
    if as_json:
        print_json(found)
        return
    console.print(f"Serving:  {printable(_serving(found))}", soft_wrap=True)
    console.print(f"Promoted: {printable(found['promoted'] or 'none')}")
    console.print(f"Models:   {printable(', '.join(found['models']) or 'none')}\n")
    table = Table("shard", "last served by", "entries", "last entry", "examples", "lag", box=None)
    for shard in found["shards"]:
        table.add_row(
            str(shard["shard"]),
            printable(shard["serving"] or "-"),
            f"{shard['journal_end']:,}",
            shard["last_entry_time"] or "-",
            f"{shard['counts'].get('examples', 0):,}",
            f"{shard['lag']:,}",
        )
    console.print(table)
    if gaps := [gap for shard in found["shards"] for gap in shard["gaps"]]:
        console.print(f"\n{UnreadGap(gaps)}", style="red")


def _serving(found: operations.Status) -> str:
    name, shards = found["serving"], found["shards"]
    if name is None or found["is_answering"]:
        return name or "none"
    if found["is_answering"] is None:
        return (
            f"unknown. {name} answered last, and no input waits. An idle replica shows itself "
            f"only every {format_duration(IDLE_ENTRY_SECONDS)}; its /readyz tells at once."
        )
    silent = [str(shard["shard"]) for shard in shards if shard["is_answering"] is False]
    where = f" on shard {', '.join(silent)}" if len(silent) < len(shards) else ""
    return f"none{where}. {name} answered last, but no replica is answering now."


def replay(
    into: Annotated[str, typer.Option(metavar="MODEL", parser=model_name, help="The new model.")],
    since: Annotated[
        int | None,
        typer.Option(metavar="TIME", parser=_moment, help=f"Such as {TIME_EXAMPLE}, or now."),
    ] = None,
    until: Annotated[
        int | None, typer.Option(metavar="TIME", parser=_moment, help="Stop before this time.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="PATH", help="Start from this saved model, or folder."),
    ] = None,
    allow_gaps: Annotated[
        bool, typer.Option("--allow-gaps", help="Where input is gone, learn from what is left.")
    ] = False,
    new_journal: Annotated[
        bool,
        typer.Option("--new-journal", help="The journal was deleted: go on from the last answer."),
    ] = False,
    skip: Skips = None,
    exclude_from_now: Annotated[
        bool,
        typer.Option(
            "--exclude-from-now", help="With --from: keep what a new `where` has taught so far."
        ),
    ] = False,
    report: ReportFile = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Train a new model from the topics, under the config's settings. It emits nothing."""
    config = configure(config_file, assignments)
    if since and until and until <= since:
        raise UsageError("--until must be later than --since.")
    check_report(report, config, config_file, source)
    skipped = offset_ranges(skip)
    with closing(connect(config.broker)) as broker, progress_bar() as show:
        if new_journal:
            begin_new_journal(config, broker, into, since)
        pipeline = Pipeline.prepare(config, broker)
        request = Replay(
            pipeline, into, since, until, source, allow_gaps, skipped, exclude_from_now
        )
        models = request.run(stop_on_signals(), show)
    report_replay(report, models, config)
    first, last = _stretch(models)
    result = {**result_of(models), "since": first, "until": last}
    covered = f"records dated {first} to {last}" if last else "nothing, as no records are newer"
    sentence = (
        f"The model {into} has replayed {covered}. It has seen {result['examples']:,} examples. "
        f"To run it: `snowstream run --set model={into}`."
    )
    print_result(result, sentence, as_json)


def _stretch(models: list[Model]) -> tuple[str | None, str | None]:
    moved = [model for model in models if model.fold.stream_time > model.lineage.origin_time]
    if not moved:
        return None, None
    first = min(model.lineage.origin_time or model.fold.first_time for model in moved)
    return format_millis(first), format_millis(max(model.fold.stream_time for model in moved))


def promote(
    model: ModelName,
    force: Annotated[
        bool, typer.Option("--force", help="Do not compare it with the model that serves.")
    ] = False,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Name the model that is to serve, unless it is clearly worse. To roll back, name the old."""
    with existing_pipeline(configure(config_file, assignments)) as pipeline, progress_bar() as show:
        check, reason = promotion.promote(pipeline, model, force=force, show=show)
    sentence = (
        f"The model {model} is promoted. {printable(reason)}\nIt serves once a replica of it "
        f"(`snowstream run --set model={model}`) is caught up. `snowstream status` shows when."
    )
    print_result({"promoted": model, "check": check, "reason": reason}, sentence, as_json)


def delete(
    model: ModelName,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Remove a model's snapshots, here and on the broker."""
    with existing_pipeline(configure(config_file, assignments)) as pipeline:
        operations.delete(pipeline, model)
    sentence = f"The model {model} is deleted, here and on the broker. Other disks keep theirs."
    print_result({"deleted": model}, sentence, as_json)
