"""The Prometheus series, made at each scrape from the service's latest view."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from snowstream.errors import REJECT_KINDS
from snowstream.messages.display import printable
from snowstream.messages.targets import Task
from snowstream.model.tally import CALIBRATION_BINS, LATE_LABEL_OUTCOMES, OTHER_LABELS, coarsen
from snowstream.monitoring.views import ServiceView, ShardView, TargetView

# The labels that a model met first get series of their own, as do those that have a threshold.
# The rest are counted together.
MAX_LABEL_SERIES = 100
NO_PREDICTION = "(none)"

Samples = Iterable[tuple[tuple[str, ...], float | None]]

ALL_TASKS: tuple[Task, ...] = ("class", "tags", "number")
WITH_LABELS: tuple[Task, ...] = ("class", "tags")


class Series(NamedTuple):
    name: str
    kind: Literal["counter", "gauge"]
    labels: tuple[str, ...]
    meaning: str
    samples: Callable[[Any], Samples]
    """Of a ShardView or, where there are `tasks`, of each TargetView that has one of them."""
    tasks: tuple[Task, ...] = ()


def _total(name: str, meaning: str, key: str | None = None) -> Series:
    return Series(name, "counter", (), meaning, lambda view: [((), view.tally.totals[key or name])])


def _sum(name: str, meaning: str, key: str | None = None) -> Series:
    return Series(name, "counter", (), meaning, lambda view: [((), view.tally.sums[key or name])])


def _gauge(name: str, meaning: str, value: Callable[[Any], float | None]) -> Series:
    return Series(name, "gauge", (), meaning, lambda view: [((), value(view))])


def _of_targets(tasks: tuple[Task, ...], *series: Series) -> list[Series]:
    return [each._replace(tasks=tasks) for each in series]


def _each(counts: Mapping[str, float], keys: Iterable[str]) -> Samples:
    """Zeros too: Prometheus sees no increase in a series' first value."""
    return [((key,), counts.get(key, 0)) for key in keys]


def _by_label(view: TargetView, counts: Mapping[str, int], *fixed: str) -> Samples:
    labels = [*view.labels[:MAX_LABEL_SERIES], *view.threshold_labels, *fixed]
    shown = Counter(dict.fromkeys(map(printable, labels), 0))
    for label, count in counts.items():
        name = printable(label)
        shown[name if name in shown else OTHER_LABELS] += count
    return _each(shown, shown)


def _predictions(view: TargetView) -> Samples:
    counts: Counter[str] = Counter()
    for label, count in view.tally.predictions.items():
        counts[label or NO_PREDICTION] += count
    return _by_label(view, counts, NO_PREDICTION)


def _by_bin(counts: Counter[int]) -> Samples:
    bins = enumerate(coarsen(counts))
    return [((f"{index / CALIBRATION_BINS:.1f}",), count) for index, count in bins]


def _cloud_confidences(view: TargetView) -> Samples:
    shown = set(view.labels[:MAX_LABEL_SERIES])
    confidences = view.cloud_confidences.items()
    return {
        (learner, printable(label)): value
        for (learner, label), value in confidences
        if label in shown
    }.items()


# fmt: off
SERIES = (
    _total("examples", "Examples predicted."),
    _total("tombstones", "Records with no value."),
    _total("row_updates", "Later versions of a row, under input.envelope. They get no prediction."),
    _total("row_deletes", "Deletes of a row, under input.envelope."),
    Series("rejected", "counter", ("reason",), "Messages that could not be used.",
           lambda view: _each(view.tally.rejected, sorted({*REJECT_KINDS, *view.tally.rejected}))),
    Series("broker_errors", "counter", (), "Broker errors that this process recovered from.",
           lambda view: [((), view.broker_errors)]),
    Series("snapshot_failures", "counter", (), "Snapshots that could not be written.",
           lambda view: [((), view.save_failures)]),
    Series("publication_failures", "counter", (), "Snapshots that could not be published.",
           lambda view: [((), view.publish_failures)]),
    Series("lag_records", "gauge", ("topic", "partition"),
           "Committed input offsets beyond what this replica has folded.",
           lambda view: [((key.topic, str(key.number)), lag) for key, lag in view.lags.items()]),
    _gauge("caught_up", "1 when the shard is level with the journal.",
           lambda view: view.is_caught_up),
    _gauge("broker_silence_seconds", "Time since the loop last had an answer from the broker.",
           lambda view: time.monotonic() - view.watermarks_at),
    _gauge("shards", "How many shards the pipeline has.", lambda view: view.shards),
    _gauge("standbys", "The warm copies that the config asks for, beyond each shard's owner.",
           lambda view: view.standbys),
    _gauge("lessons_waiting", "Other shards' lessons that an owner has fetched and not learned.",
           lambda view: view.lessons_waiting),
    _gauge("journal_entries", "Journal entries behind the model.", lambda view: view.entries),
    _gauge("stream_time_seconds", "The latest time of any record folded.",
           lambda view: view.stream_time),
    _gauge("snapshot_timestamp_seconds", "When the newest snapshot on this disk was taken.",
           lambda view: view.snapshot_time),
    _gauge("publication_timestamp_seconds", "When the model's snapshot was last published.",
           lambda view: view.publication_time),
    *_of_targets(
        ALL_TASKS,
        _total("learned", "Labels learned."),
        _total("lessons", "Labels of the other shards that this one has learned too."),
        _total("scored", "Predictions that were checked against a label."),
        _total("mistakes", "Of those: a wrong class or none, any wrong tag, a missed interval."),
        _total("labels_excluded", "Labels that learning.exclude left out.", "excluded"),
        _total("labels_defaulted", "Examples whose wait ended, and that got labels.default.",
               "defaulted"),
        _total("pending_expired", "Examples whose label did not come within labels.wait.",
               "expired"),
        _total("pending_dropped", "Waiting examples dropped for lack of room.", "dropped"),
        Series("labels", "counter", ("outcome",), "Late labels, by how they ended.",
               lambda view: _each(view.tally.late_labels, LATE_LABEL_OUTCOMES)),
        Series("vote_weight", "gauge", ("learner",), "Each learner's weight in the learned vote.",
               lambda view: _each(view.vote_weights, view.vote_weights)),
        _gauge("pending_examples", "Examples that wait for a label.",
               lambda view: view.pending["waiting"]),
        _gauge("pending_labels", "Labels that wait for their example.",
               lambda view: view.pending["early"]),
        _gauge("links", "Feature-label pairs in the network.", lambda view: view.links),
        _gauge("max_links", "The bound beyond which features are forgotten.",
               lambda view: view.max_links),
        _gauge("features", "Features that the network knows.", lambda view: view.features),
    ),
    *_of_targets(
        WITH_LABELS,
        _total("abstentions", "Predictions withheld by output.min_confidence or thresholds."),
        _total("labels_unlearnable", "Labels beyond network.max_labels, or outside network.labels.",
               "unlearnable"),
        Series("predictions", "counter", ("label",),
               "Predictions as they were given out, by label; `(none)` where it was null.",
               _predictions),
        Series("label_scored", "counter", ("label",), "Scored predictions, by the true label.",
               lambda view: _by_label(view, view.tally.label_scored)),
        Series("label_mistakes", "counter", ("label",), "Mistakes by true label; tags missed.",
               lambda view: _by_label(view, view.tally.label_mistakes)),
        Series("calibration_scored", "counter", ("bin",),
               "Scored predictions, by the lower edge of their tenth of confidence.",
               lambda view: _by_bin(view.tally.scored_by_bin)),
        Series("calibration_right", "counter", ("bin",), "Of those, the right ones.",
               lambda view: _by_bin(view.tally.right_by_bin)),
        Series("calibration_confidence", "counter", ("bin",), "The sum of their confidences.",
               lambda view: _by_bin(view.tally.confidence_by_bin)),
    ),
    *_of_targets(
        ("class",),
        Series("node_scored", "counter", ("learner",), "Scored examples that a learner answered.",
               lambda view: _each(view.tally.learner_scored, view.vote_weights)),
        Series("node_mistakes", "counter", ("learner",), "The mistakes of each learner alone.",
               lambda view: _each(view.tally.learner_mistakes, view.vote_weights)),
        Series("cloud_confidence", "gauge", ("learner", "label"),
               "Each node's share of its cloud.", _cloud_confidences),
        _gauge("known_labels", "Labels that the network knows.", lambda view: len(view.labels)),
    ),
    *_of_targets(
        ("tags",),
        _sum("tags_true", "The tags of scored examples.", "true_tags"),
        _sum("tags_given", "The tags predicted for them, whatever `output` says.", "given_tags"),
        _sum("tags_right", "Those that were both.", "right_tags"),
        _gauge("known_tags", "Tags that the network knows.", lambda view: len(view.labels)),
    ),
    *_of_targets(
        ("number",),
        _sum("numbers_predicted", "Predictions that were not null.", "predicted"),
        _sum("predicted_above_zero", "The sum of the positive ones."),
        _sum("predicted_below_zero", "The sum of the negative ones, without its sign."),
        _sum("numbers_scored", "Scored predictions that were not null.", "measured"),
        _sum("absolute_error", "The sum of their distances from their labels."),
        _sum("baseline_error", "The same, had the mean of the labels before been predicted."),
        _sum("interval_hits", "Those whose interval held the label.", "covered"),
        _sum("interval_width", "The sum of their intervals' widths."),
    ),
)
# fmt: on


class ViewCollector(Collector):
    def __init__(self, current_view: Callable[[], ServiceView]) -> None:
        self._current_view = current_view

    def collect(self) -> Iterator[Metric]:
        view = self._current_view()
        for series in SERIES:
            metric = Metric(f"snowstream_{series.name}", series.meaning, series.kind)
            name = metric.name + ("_total" if series.kind == "counter" else "")
            for identity, subject in _subjects(view.shards, series.tasks):
                for values, number in series.samples(subject):
                    labels = {**identity, **dict(zip(series.labels, values, strict=True))}
                    if number is not None:
                        metric.add_sample(name, labels, number)
            yield metric
        yield _confidence_histogram(view.shards)


def _subjects(
    shards: list[ShardView], tasks: tuple[Task, ...]
) -> Iterator[tuple[dict[str, str], ShardView | TargetView]]:
    """Each target of these tasks or, with none, each shard; and the labels that tell it apart."""
    for shard in shards:
        if not tasks:
            yield _identity(shard), shard
        for target in shard.targets:
            if target.task in tasks:
                yield _identity(shard) | ({"target": target.name} if target.name else {}), target


def _identity(shard: ShardView) -> dict[str, str]:
    return {
        "pipeline": shard.pipeline,
        "model": shard.model,
        "shard": str(shard.shard),
        "role": shard.role,
    }


def _confidence_histogram(shards: list[ShardView]) -> Metric:
    name = "snowstream_prediction_confidence"
    metric = Metric(name, "The confidence of each prediction.", "histogram")
    bounds = [f"{(index + 1) / CALIBRATION_BINS:.1f}" for index in range(CALIBRATION_BINS)]
    for identity, target in _subjects(shards, WITH_LABELS):
        counts = list(accumulate(coarsen(target.tally.predicted_by_bin)))
        for bound, count in zip([*bounds, "+Inf"], [*counts, counts[-1]], strict=True):
            metric.add_sample(f"{name}_bucket", {**identity, "le": bound}, count)
        metric.add_sample(f"{name}_count", identity, counts[-1])
        total = sum(target.tally.predicted_confidence_by_bin.values())
        metric.add_sample(f"{name}_sum", identity, total)
    return metric
