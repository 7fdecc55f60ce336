"""`compare`: is one of a pipeline's models better than another?"""

from functools import partial
from typing import Annotated

import typer

from snowstream.cli.common import (
    AsJson,
    Assignments,
    ConfigFile,
    configure,
    console,
    existing_pipeline,
    model_name,
    print_json,
    progress_bar,
)
from snowstream.cli.reporting import ReportFile, check_report, report_comparison
from snowstream.errors import UsageError
from snowstream.operations.models import bring_up_to_date
from snowstream.reports.comparison import Comparison, recent_outcomes
from snowstream.reports.terminal import print_table

# More lines than this cannot be told apart in a report's charts.
MAX_MODELS = 8


def compare(
    models: Annotated[
        list[str],
        typer.Argument(metavar="MODEL MODEL...", parser=model_name, help="The baseline first."),
    ],
    last: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only the last N scored examples.")
    ] = None,
    report: ReportFile = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Score models on the same examples, and say whether they differ by more than noise."""
    config = configure(config_file, assignments)
    if not 2 <= len(set(models)) == len(models) <= MAX_MODELS:
        raise UsageError(f"Name 2 to {MAX_MODELS} different models: `snowstream compare main v2`.")
    check_report(report, config, config_file)
    with existing_pipeline(config) as pipeline, progress_bar() as show:
        outcomes = {
            name: recent_outcomes(
                bring_up_to_date(pipeline, name, partial(show, f"Catching up {name}"))
            )
            for name in models
        }
    comparison = Comparison.of(outcomes, last, config.output.thresholds)
    report_comparison(report, comparison)
    if as_json:
        print_json(comparison.as_json())
        return
    console.print(f"{comparison.stretch}.", soft_wrap=True)
    for table in (*map(comparison.ranking_table, comparison.rare_labels), comparison.table()):
        print_table(console, table)
    console.print("", *comparison.verdicts, sep="\n", style="bold", soft_wrap=True)
    for caution in comparison.cautions:
        console.print(f"\n{caution}", style="yellow", soft_wrap=True)
