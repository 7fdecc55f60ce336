"""Writes dashboard.json. After a change, run `python deploy/grafana/generate.py`."""

import json
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

PIPELINE = 'namespace="$namespace", pipeline="$pipeline"'
# A series of the whole shard, or of a model without `targets`, has no such label, and matches too.
TARGET = f'{PIPELINE}, target=~"$target|"'
SERVING = f'{TARGET}, role="serving"'
ANSWERING = f'{TARGET}, role=~"serving|shadow"'
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_COLUMNS = 24
SHARE = "percentunit"


class Panel(NamedTuple):
    title: str
    description: str
    queries: dict[str, str]
    """By legend."""
    unit: str = "short"
    kind: str = "timeseries"
    colours: tuple[tuple[float | None, str], ...] = ((None, "blue"),)


def rate(counter: str, by: str = "", window: str = "$window") -> str:
    """Standbys count the same messages again, so only the owners are summed."""
    return f"sum by ({by}) (rate(snowstream_{counter}{{{SERVING}}}[{window}]))"


def flow(counter: str, by: str = "") -> str:
    return rate(counter, by, "$__rate_interval")


def level(gauge: str) -> str:
    """During a takeover, two replicas may both claim a shard for a moment."""
    return f"sum(max by (shard) (snowstream_{gauge}{{{SERVING}}}))"


def rate_by_model(counter: str, by: str = "") -> str:
    """Every replica of a shadow has the same role, so one of them stands for each shard."""
    each = f"rate(snowstream_{counter}{{{ANSWERING}}}[$window])"
    kept = f"model, {by}" if by else "model"
    return f"sum by ({kept}) (max by (shard, {kept}) ({each}))"


def calibration_error(rate_of: Callable[..., str], by: str = "") -> str:
    parts = ("right", "confidence", "scored")
    right, sure, scored = (rate_of(f"calibration_{part}_total", "bin") for part in parts)
    return f"sum by ({by}) (abs({right} - {sure})) / sum by ({by}) ({scored})"


def by_bin(part: str) -> str:
    scored = rate("calibration_scored_total", "bin")
    return f"{rate(f'calibration_{part}_total', 'bin')} / ({scored} > 0)"


def predicted_share(window: str) -> str:
    total = rate("predictions_total", "", window)
    return f"{rate('predictions_total', 'label', window)} / scalar({total})"


def micro_f1(rate_of: Callable[[str], str]) -> str:
    right, given, true = (rate_of(f"tags_{part}_total") for part in ("right", "given", "true"))
    return f"2 * {right} / ({given} + {true})"


def mean(counter: str, rate_of: Callable[[str], str] = rate) -> str:
    return f"{rate_of(f'{counter}_total')} / {rate_of('numbers_scored_total')}"


ACCURACY = f"1 - {rate('mistakes_total')} / {rate('scored_total')}"
MODEL_ACCURACY = f"1 - {rate_by_model('mistakes_total')} / {rate_by_model('scored_total')}"
LABEL_SCORED = rate("label_scored_total", "label")
RECALL = f"1 - {rate('label_mistakes_total', 'label')} / ({LABEL_SCORED} > 0)"
PREDICTED_SHARE = predicted_share("$window")
SHIFT = f"({PREDICTED_SHARE}) / ({predicted_share('1d')} > 0)"
NODE_SCORED = rate("node_scored_total", "learner")
CONFIDENCES = rate("prediction_confidence_bucket", "le")
LAG = f'min by (topic, partition) (snowstream_lag_records{{{PIPELINE}, role!="shadow"}})'
REPLICA_LAG = f'sum by (model, instance) (snowstream_lag_records{{{PIPELINE}, role="shadow"}})'
OWNERS = f"group by (shard) (snowstream_broker_silence_seconds{{{SERVING}}} < 60)"
STANDBYS = f'group by (instance) (snowstream_caught_up{{{PIPELINE}, role="standby"}} == 1)'
SHARDS = f"max(max_over_time(snowstream_shards{{{PIPELINE}}}[$__range]))"
SNAPSHOT_TIMES = f"min by (instance) (snowstream_snapshot_timestamp_seconds{{{PIPELINE}}})"
REQUESTS = "snowstream_http_request_duration_seconds"
REQUEST_RATES = f"rate({REQUESTS}_count{{{PIPELINE}}}[$__rate_interval])"
REQUEST_TIMES = f'sum by (le) (rate({REQUESTS}_bucket{{{PIPELINE}, status="200"}}[$window]))'
RED_FROM_ONE = ((None, "green"), (1, "red"))
GREEN_FROM_ONE = ((None, "orange"), (1, "green"))

# fmt: off
SECTIONS: dict[str, list[list[Panel]]] = {
    "Is it serving, and keeping up?": [[
        Panel("Shards with no owner", "Nothing answers their input.",
              {"": f"{SHARDS} - (count({OWNERS}) or vector(0))"},
              kind="stat", colours=RED_FROM_ONE),
        Panel("Warm standbys", "Replicas that could take a shard over at once.",
              {"": f"count({STANDBYS}) or vector(0)"}, kind="stat", colours=GREEN_FROM_ONE),
        Panel("Examples a second", "Each gives one prediction.",
              {"": flow("examples_total")}, kind="stat"),
        Panel("Lag", "Committed input that is not in the journal yet.",
              {"": f"sum({LAG})"}, kind="stat"),
        Panel("Oldest snapshot", "The age of each replica's newest. An idle model is saved hourly.",
              {"": f"time() - min({SNAPSHOT_TIMES})"}, "s", "stat"),
        Panel("Links in use", "At 100%, the features longest unlearned-from are forgotten.",
              {"": f"{level('links')} / {level('max_links')}"}, SHARE, "stat"),
    ], [
        Panel("Throughput", "Messages a second.",
              {"examples": flow("examples_total"), "labels learned": flow("learned_total"),
               "labels that cannot be learned": flow("labels_unlearnable_total"),
               "rejected": flow("rejected_total")}),
        Panel("Lag by partition", "A stalled partition rises while the others stay flat.",
              {"{{topic}}/{{partition}}": LAG}),
        Panel("Rejects by reason", "A second. The rejects topic has the messages.",
              {"{{reason}}": f"{flow('rejected_total', 'reason')} > 0"}),
    ], [
        Panel("Late labels", "A second, by how they ended.",
              {"{{outcome}}": flow("labels_total", "outcome"),
               "given labels.default": flow("labels_defaulted_total"),
               "examples dropped": flow("pending_dropped_total")}),
        Panel("Waiting", "Examples without their label, and labels without their example.",
              {"examples": level("pending_examples"), "labels": level("pending_labels")}),
    ]],
    "What is it predicting?": [[
        Panel("Predictions", "The ten commonest, as shares of all. (none) is a null prediction.",
              {"{{label}}": f"topk(10, {PREDICTED_SHARE})"}, SHARE),
        Panel("Predictions against the day before",
              "Each label's share, over its share in the past day. A rare label shows here. "
              "The ten that moved most.",
              {"{{label}}": f"{SHIFT} and topk(10, abs(ln({SHIFT})))"}),
    ]],
    "How right is it, overall and by label?": [[
        Panel("Accuracy",
              "Of the likeliest label; with none to give, it is wrong. Tags must all be right, "
              "and a number's interval must hold its label.",
              {"accuracy": ACCURACY,
               "always the commonest label": f"max({LABEL_SCORED}) / {rate('scored_total')}"},
              SHARE),
        Panel("Recall by label", "The ten worst at each moment.",
              {"{{label}}": f"bottomk(10, {RECALL})"}, SHARE),
        Panel("Labels", "The ten commonest, as shares of all that were scored.",
              {"{{label}}": f"topk(10, {LABEL_SCORED} / scalar({rate('scored_total')}))"}, SHARE),
    ]],
    "For tags: how right are they?": [[
        Panel("Micro-F1", "Over all tags. Precision: of those given. Recall: of the true ones.",
              {"micro-F1": micro_f1(rate),
               "precision": f"{rate('tags_right_total')} / {rate('tags_given_total')}",
               "recall": f"{rate('tags_right_total')} / {rate('tags_true_total')}"}, SHARE),
        Panel("Tags to an example", "Of scored examples. The two should stay close.",
              {"given": f"{rate('tags_given_total')} / {rate('scored_total')}",
               "true": f"{rate('tags_true_total')} / {rate('scored_total')}"}),
        Panel("Micro-F1 by model", "The serving model and its shadows, on the same labels.",
              {"{{model}}": micro_f1(rate_by_model)}, SHARE),
    ]],
    "For a number: how far off is it?": [[
        Panel("Mean absolute error", "In the label's unit.",
              {"{{model}}": mean("absolute_error", rate_by_model),
               "always the mean": mean("baseline_error"),
               "half the interval": f"{mean('interval_width')} / 2"}),
        Panel("Coverage", "The labels that fell in their interval. It should be near 90%.",
              {"coverage": mean("interval_hits")}, SHARE),
        Panel("Mean prediction", "It needs no labels, and so moves first.",
              {"mean": f"({rate('predicted_above_zero_total')} - "
                       f"{rate('predicted_below_zero_total')}) / "
                       f"{rate('numbers_predicted_total')}"}),
    ]],
    "Can its confidence be trusted?": [[
        Panel("Calibration error", "The mean gap between confidence and accuracy, over ten bins.",
              {"error": calibration_error(rate)}, SHARE),
        Panel("Accuracy by confidence", "Predictions made with 0.8 to 0.9 should be 85% right.",
              {"from {{bin}}": f"sort({by_bin('right')})"}, SHARE, "bargauge"),
        Panel("Confidence",
              "Of the likeliest label, in all predictions. A fall is drift's first sign. "
              "It is 0 until two labels are known.",
              {"mean": f"{rate('prediction_confidence_sum')} / {rate('examples_total')}",
               "lowest tenth": f"histogram_quantile(0.1, {CONFIDENCES})",
               "withheld": f"{rate('abstentions_total')} / {rate('examples_total')}"}, SHARE),
    ]],
    "Which learners carry the vote?": [[
        Panel("Vote weight", "Under `vote: learned`. The mean over shards.",
              {"{{learner}}": f"avg by (learner) (snowstream_vote_weight{{{SERVING}}})"}),
        Panel("Accuracy of each learner alone", "The vote should match or beat the best.",
              {"{{learner}}": f"1 - {rate('node_mistakes_total', 'learner')} / ({NODE_SCORED} > 0)",
               "the vote": ACCURACY}, SHARE),
        Panel("Share of the cloud", "What `vote: snow` weighs by. The mean over labels.",
              {"{{learner}}": f"avg by (learner) (snowstream_cloud_confidence{{{SERVING}}})"},
              SHARE),
    ]],
    "Is HTTP answering?": [[
        Panel("Requests by status", "To POST /predict, a second. An array counts once.",
              {"{{status}}": f"sum by (status) ({REQUEST_RATES}) > 0"}),
        Panel("Time to answer", "Within the replica, from a request's headers to its response.",
              {"median": f"histogram_quantile(0.5, {REQUEST_TIMES})",
               "p99": f"histogram_quantile(0.99, {REQUEST_TIMES})"}, "s"),
        Panel("Requests by replica", "A second.",
              {"{{instance}}": f"sum by (instance) ({REQUEST_RATES})"}),
    ]],
    "Is the shadow better?": [[
        Panel("Accuracy by model", "The serving model and its shadows, on the same labels.",
              {"{{model}}": MODEL_ACCURACY}, SHARE),
        Panel("Lead over the serving model", "Above zero, the shadow is better.",
              {"{{model}}": f"({MODEL_ACCURACY} and on (model) {REPLICA_LAG})"
                            f" - scalar({ACCURACY})"}, SHARE),
        Panel("Calibration error by model", "Lower is better.",
              {"{{model}}": calibration_error(rate_by_model, "model")}, SHARE),
        Panel("Shadow's lag", "The comparison holds only while this is near zero.",
              {"{{model}}": f"min by (model) ({REPLICA_LAG})"}),
    ]],
}
# fmt: on


def panel_json(panel: Panel) -> dict[str, Any]:
    is_now = panel.kind != "timeseries"
    steps = [{"value": value, "color": colour} for value, colour in panel.colours]
    defaults: dict[str, Any] = {"unit": panel.unit}
    if is_now:
        defaults["thresholds"] = {"mode": "absolute", "steps": steps}
    if panel.kind == "bargauge":
        defaults |= {"min": 0, "max": 1}
    targets = [
        {"refId": letter, "expr": query, "legendFormat": legend, "instant": is_now}
        for letter, (legend, query) in zip("ABCDEFGH", panel.queries.items(), strict=False)
    ]
    return {
        "type": panel.kind,
        "title": panel.title,
        "description": panel.description,
        "datasource": DATASOURCE,
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "targets": [target | {"range": not is_now} for target in targets],
    }


def lay_out() -> list[dict[str, Any]]:
    placed, ids, top = [], count(1), 0
    for question, lines in SECTIONS.items():
        for line in [[{"type": "row", "title": question}], *([*map(panel_json, x)] for x in lines)]:
            width, height = GRID_COLUMNS // len(line), {"row": 1, "stat": 4}.get(line[0]["type"], 8)
            for index, panel in enumerate(line):
                place = {"x": index * width, "y": top, "w": width, "h": height}
                placed.append({"id": next(ids), "gridPos": place, **panel})
            top += height
    return placed


def label_variable(name: str, series: str) -> dict[str, Any]:
    query = f"label_values({series}, {name})"
    return {"name": name, "type": "query", "datasource": DATASOURCE, "query": query, "refresh": 2}


def dashboard() -> dict[str, Any]:
    variables = [
        {"name": "datasource", "type": "datasource", "query": "prometheus"},
        label_variable("namespace", "snowstream_shards"),
        label_variable("pipeline", 'snowstream_shards{namespace="$namespace"}'),
        label_variable("target", f"snowstream_learned_total{{{PIPELINE}}}")
        | {"description": "Empty for a model without `targets`."},
        {
            "name": "window",
            "description": "What accuracy is averaged over. Widen it where labels are few.",
            "type": "custom",
            "query": "1m,5m,1h,6h,1d",
            "current": {"text": "5m", "value": "5m"},
        },
    ]
    return {
        "uid": "snowstream",
        "title": "snowstream",
        "schemaVersion": 39,
        "time": {"from": "now-1h", "to": "now"},
        "refresh": "30s",
        "graphTooltip": 1,
        "templating": {"list": variables},
        "panels": lay_out(),
    }


def files() -> dict[Path, str]:
    return {Path(__file__).with_name("dashboard.json"): json.dumps(dashboard(), indent=2) + "\n"}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
