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
    for_each_target,
    model_name,
    print_json,
    progress_bar,
)
from snowstream.cli.reporting import ReportFile, check_report, report_comparison
from snowstream.config import Config
from snowstream.errors import UsageError
from snowstream.messages.targets import about_target
from snowstream.model.outcomes import Outcome
from snowstream.model.results import by_target
from snowstream.model.settings import ModelSettings
from snowstream.operations.models import bring_up_to_date
from snowstream.reports.comparison import Comparison, recent_outcomes
from snowstream.reports.score_comparison import ScoreComparison
from snowstream.reports.terminal import print_heading, print_table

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
        settings, outcomes = {}, {}
        for name in models:
            shards = bring_up_to_date(pipeline, name, partial(show, f"Catching up {name}"))
            settings[name] = shards[0].settings
            outcomes[name] = {x: recent_outcomes(shards, x) for x in settings[name].all_targets}
    comparisons = _compare_targets(settings, outcomes, last, config)
    report_comparison(report, comparisons)
    if as_json:
        print_json(by_target({}, {name: each.as_json() for name, each in comparisons.items()}))
        return
    for name, comparison in comparisons.items():
        print_heading(console, name, settings[models[0]].all_targets[name].task)
        console.print(f"{comparison.stretch}.", soft_wrap=True)
        for table in comparison.tables():
            print_table(console, table)
        console.print("", *comparison.verdicts, sep="\n", style="bold", soft_wrap=True)
        for caution in comparison.cautions:
            console.print(f"\n{about_target(name, caution)}", style="yellow", soft_wrap=True)


def _compare_targets(
    settings: dict[str, ModelSettings],
    outcomes: dict[str, dict[str, list[Outcome]]],
    last: int | None,
    config: Config,
) -> dict[str, Comparison | ScoreComparison]:
    """The baseline's targets that every model has. One without shared labels is left out."""
    baseline = next(iter(settings.values()))
    names = {model: baseline.counterparts(each) for model, each in settings.items()}

    def compare_target(name: str) -> Comparison | ScoreComparison:
        task = baseline.all_targets[name].task
        if lacking := [model for model in names if name not in names[model]]:
            raise UsageError(f"{lacking[0]} has no such target, of `task: {task}`.")
        of_target = {model: outcomes[model][names[model][name]] for model in names}
        if task == "class":
            return Comparison.of(of_target, last, config.thresholds_of(name))
        return ScoreComparison.of(task, of_target, last)

    return for_each_target(baseline.all_targets, compare_target)
