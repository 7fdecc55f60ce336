"""`--report FILE`. The page is imported only when asked for: Matplotlib takes a second to load."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from snowstream.checks.history import History
from snowstream.checks.labels import label_cautions
from snowstream.checks.leaks import find_leaks
from snowstream.config import Config
from snowstream.config.loading import DEFAULT_FILE
from snowstream.files.outputs import check_outputs, write_output
from snowstream.files.passes import FilePass
from snowstream.model.model import Model
from snowstream.reports.comparison import Comparison
from snowstream.reports.score_comparison import ScoreComparison
from snowstream.reports.summary import Summary

log = logging.getLogger(__name__)

ReportFile = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Also write an HTML page of charts.")
]


def check_report(
    path: Path | None, config: Config, config_file: Path | None, source: Path | None = None
) -> None:
    """For the commands that read a pipeline."""
    check_outputs({"--report": path}, [config_file or DEFAULT_FILE, config.broker.path, source])


def summaries_of(
    models: Sequence[Model],
    config: Config,
    run: FilePass | None = None,
    general: Sequence[str] = (),
) -> list[Summary]:
    """One for each target. `run` is the file that the scores are of, if they are of one.

    The `general` cautions are about no one target, and come with the last.
    """
    summaries = []
    for history in History.each(models):
        name, settings = history.name, history.settings.input
        leaks = find_leaks(run.sample.values, settings, name) if run else []
        cautions = run.label_cautions(history) if run else label_cautions(history)
        summaries.append(Summary.of(models, name, leaks, cautions, config.thresholds_of(name)))
    summaries[-1] = replace(summaries[-1], general_cautions=general)
    return summaries


def report_summary(path: Path | None, title: str, subtitle: str, summaries: list[Summary]) -> None:
    if path:
        from snowstream.reports.page import summary_page

        _write(path, summary_page(title, subtitle, summaries))


def report_replay(path: Path | None, models: Sequence[Model], config: Config) -> None:
    if path:
        subtitle = (
            "Since the model's birth, each example was predicted before its label was learned."
        )
        report_summary(
            path, f"Replay into {models[0].name}", subtitle, summaries_of(models, config)
        )


def report_comparison(
    path: Path | None, comparisons: dict[str, Comparison | ScoreComparison]
) -> None:
    if path:
        from snowstream.reports.page import comparison_page

        _write(path, comparison_page(comparisons))


def _write(path: Path, page: str) -> None:
    write_output(path, [page.encode()])
    log.info("Wrote the report to %s.", path)
