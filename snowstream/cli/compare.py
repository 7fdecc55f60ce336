"""`compare`: is one of a pipeline's models better than another?"""

import logging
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

log = logging.getLogger(__name__)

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
    found: dict[str, Comparison | ScoreComparison] = {}
    problems = []
    for name, target in baseline.all_targets.items():
        try:
            if lacking := [model for model in names if name not in names[model]]:
                raise UsageError(f"{lacking[0]} has no such target, of `task: {target.task}`.")
            of_target = {model: outcomes[model][names[model][name]] for model in names}
            if target.task == "class":
                thresholds = config.output.rule(config.targets.get(name)).thresholds
                found[name] = Comparison.of(of_target, last, thresholds)
            else:
                found[name] = ScoreComparison.of(target.task, of_target, last)
        except UsageError as error:
            problems.append(about_target(name, str(error)))
    if not found:
        raise UsageError("\n".join(problems))
    for problem in problems:
        log.warning("%s", problem)
    return found
