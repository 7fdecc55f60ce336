"""`run`: the service."""

import gc
import logging
import signal
import time
from contextlib import closing
from typing import Annotated

import typer

from snowstream.brokers import connect
from snowstream.cli.common import (
    AsJson,
    Assignments,
    ConfigFile,
    Skips,
    configure,
    offset_ranges,
    print_result,
    stop_on_signals,
)
from snowstream.config import Config
from snowstream.journal.pipeline import Pipeline
from snowstream.messages.targets import Task, about_target
from snowstream.model.model import Model
from snowstream.model.results import result_of
from snowstream.monitoring.requests import RequestMetrics
from snowstream.monitoring.server import serve_metrics
from snowstream.monitoring.views import Role, ServiceView
from snowstream.reports.measures import MEASURES, weakness
from snowstream.reports.rare import unpredicted_sentence
from snowstream.reports.scores import Scores
from snowstream.service.http import serve_api
from snowstream.service.service import Service

log = logging.getLogger(__name__)

# After a stop is asked for, the batch in hand gets this long. A broker that is away takes longer.
STOP_GRACE_SECONDS = 3


class _Overdue(BaseException):
    """Ends a call that a stop has waited for long enough. No client takes it for its own error."""


def run(
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Stop once all the input has been answered.")
    ] = False,
    accept_gap: Annotated[
        bool, typer.Option("--accept-gap", help="Go on past input that was deleted unread.")
    ] = False,
    accept_topics: Annotated[
        bool, typer.Option("--accept-topics", help="Move the pipeline to this config's topics.")
    ] = False,
    skip: Skips = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Predict each message, learn from labels, take snapshots and serve metrics."""
    config, skipped = configure(config_file, assignments), offset_ranges(skip)
    if accept_topics:
        with closing(connect(config.broker)) as broker:
            Pipeline.prepare(config, broker, accept_topics=True)
    signal.signal(signal.SIGALRM, _interrupt)
    stop = stop_on_signals(then=lambda: signal.alarm(STOP_GRACE_SECONDS))
    # Each batch makes thousands of tuples that form no cycles, and that need no collector.
    gc.set_threshold(100_000)
    service: Service | None = None
    is_overdue = False
    starting = ServiceView(time.monotonic(), "starting")
    requests = RequestMetrics(config)

    def models() -> list[Model | None]:
        return [shard.model for shard in service.shards] if service else []

    with serve_metrics(config.metrics, lambda: service.view if service else starting, requests):
        try:
            with serve_api(config, models, requests):
                service = Service(config, accept_gap=accept_gap, skip=skipped)
                by = "" if config.broker.is_embedded else f", by {config.broker.client}"
                where = config.broker.location
                log.info("Running the pipeline %s on %s%s.", config.name, where, by)
                service.run(stop, until_idle=until_idle, advise=True)
        except _Overdue:
            is_overdue = True
        finally:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            role = service.role if service else None
            if service:
                service.close(publish=not is_overdue)
    _report(service.models if service else [], role, config, as_json)


def _interrupt(*_: object) -> None:
    raise _Overdue


def _report(models: list[Model], role: Role | None, config: Config, as_json: bool) -> None:
    result, sentences, cautions = {**result_of(models), "role": role}, [], []
    for name, target in models[0].settings.all_targets.items() if models else ():
        scores = Scores.of([model.fold.head(name).scoreboard for model in models])
        sentences.append(_scores_sentence(name, target.task, scores))
        if caution := weakness(target.task, scores, config.thresholds_of(name)):
            cautions.append(about_target(name, caution))
    held = ", ".join(str(model.position.shard) for model in models)
    whose = "The model" if len(models) == config.shards else f"In shard(s) {held}, the model"
    said = (
        f"Stopped. {whose} has seen {result['examples']:,} examples, and "
        f"{'; and '.join(sentences)}. {result['rejected']:,} messages were rejected."
    )
    print_result(result, said if models else "Stopped.", as_json)
    for caution in cautions:
        log.warning("%s", caution)


def _scores_sentence(name: str, task: Task, scores: Scores) -> str:
    measure, scored = MEASURES[task], scores.tally.totals["scored"]
    of_target, score = f" for {name}" if name else "", measure.spell(measure.of(scores.tally))
    if not scored:
        return f"none of them has been scored{of_target}"
    among = f"the {scored:,} that were scored{of_target}"
    if task != "class":
        return f"had a {measure.name} of {score} on {among}"
    return f"was right on {score} of {among}. {unpredicted_sentence(scores) or ''}".rstrip(". ")
