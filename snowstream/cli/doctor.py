"""`doctor`: what would go wrong, before it does."""

from collections import Counter

import typer
from rich.table import Column, Table
from rich.text import Text

from snowstream.checks.doctor import examine
from snowstream.checks.reading import ExamplesSample, FieldSummary, LabelsSample, TargetSample
from snowstream.checks.report import Report
from snowstream.cli.common import AsJson, Assignments, ConfigFile, configure, console, print_json
from snowstream.messages.display import printable

# --json has them all.
MAX_SHOWN_FIELDS = 40
MAX_SHOWN_LABELS = 8

_STYLES = {"ok": "green", "note": "dim", "warning": "yellow", "problem": "bold red"}


def doctor(
    config_file: ConfigFile = None, assignments: Assignments = None, as_json: AsJson = False
) -> None:
    """Check the config, broker, topics, permissions and disk, and show how messages are read."""
    report, config = Report(), None
    with report.check("config") as check:
        config = configure(config_file, assignments)
        check.ok(f"The config is valid: the pipeline {config.name}, the model {config.model}.")
    if config:
        examine(config, report)
    if as_json:
        print_json(report.as_json())
    else:
        _show(report)
    raise typer.Exit(report.exit_status)


def _show(report: Report) -> None:
    if report.examples:
        _show_examples(report.examples)
    if late := report.labels:
        console.print(f"The newest {late.sampled:,} late label(s): {late.rejected:,} rejected.")
        console.print(f"{_labels(late)}\n")
    for check, level, text in report.findings:
        lines = map(printable, text.split("\n"))
        head = Text.assemble((f"{level:<8}", _STYLES[level]), f"{check:<12}")
        console.print(head + f"\n{' ' * len(head)}".join(lines), soft_wrap=True)
    console.print(f"\n{report.count('problem')} problem(s), {report.count('warning')} warning(s).")


def _show_examples(found: ExamplesSample) -> None:
    console.print(
        f"The newest {found.sampled:,} message(s): {found.with_id:,} with an id, "
        f"{found.with_label:,} with a label ({found.late_labels:,} late), "
        f"{found.rejected:,} rejected.\n{_labels(found)}\n",
        soft_wrap=True,
    )
    counts = [Column(name, justify="right") for name in ("messages", "features")]
    table = Table(Column("field", overflow="fold"), *counts, "commonest", box=None, pad_edge=False)
    for field in found.fields[:MAX_SHOWN_FIELDS]:
        cells = (field.path, f"{field.messages:,}", f"{field.distinct_features:,}", _gives(field))
        table.add_row(*(Text(printable(cell)) for cell in cells))
    left_out = len(found.fields) - MAX_SHOWN_FIELDS
    if found.fields:
        console.print(table, f"{left_out:,} more fields are in --json.\n" if left_out > 0 else "")


def _labels(found: LabelsSample) -> str:
    lines = [_labels_of(name, sample) for name, sample in sorted(found.targets.items())]
    return "\n".join(lines) or "Labels: none"


def _labels_of(target: str, found: TargetSample) -> str:
    commonest = Counter(found.labels).most_common(MAX_SHOWN_LABELS)
    listed = ", ".join(f"{printable(label)} ({count:,})" for label, count in commonest)
    more = len(found.labels) - len(commonest)
    title = f"Labels of {target}" if target else "Labels"
    others = f"in {found.with_label:,} message(s)" if found.with_label else "none"
    return f"{title}: {listed or others}" + (f", and {more:,} more" if more else "")


def _gives(field: FieldSummary) -> str:
    vector = [f"a vector of {field.vector_length}"] if field.vector_length else []
    return "  ".join([*vector, *field.commonest_features])
