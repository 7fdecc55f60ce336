"""`--report FILE`. The page is imported only when asked for: Matplotlib takes a second to load."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from snowstream.checks.history import History
from snowstream.checks.labels import label_cautions
from snowstream.config import Config
from snowstream.config.loading import DEFAULT_FILE
from snowstream.files.outputs import check_outputs, write_output
from snowstream.model.model import Model
from snowstream.reports.comparison import Comparison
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


def report_summary(path: Path | None, title: str, subtitle: str, summary: Summary) -> None:
    if path:
        from snowstream.reports.page import summary_page

        _write(path, summary_page(title, subtitle, summary))


def report_replay(path: Path | None, models: Sequence[Model], config: Config) -> None:
    if path:
        subtitle = (
            "Since the model's birth, each example was predicted before its label was learned."
        )
        cautions = label_cautions(History.of(models))
        summary = Summary.of(models, (), cautions, config.output.thresholds)
        report_summary(path, f"Replay into {models[0].name}", subtitle, summary)


def report_comparison(path: Path | None, comparison: Comparison) -> None:
    if path:
        from snowstream.reports.page import comparison_page

        _write(path, comparison_page(comparison))


def _write(path: Path, page: str) -> None:
    write_output(path, [page.encode()])
    log.info("Wrote the report to %s.", path)
