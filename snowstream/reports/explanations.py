"""What `explain` shows of one prediction."""

from collections import defaultdict
from math import isfinite
from typing import Any

from rich.console import Console

from snowstream.errors import UsageError
from snowstream.learner.breakdown import Part
from snowstream.learner.core import Core
from snowstream.learner.inspection import explain
from snowstream.learner.layout import BIAS_PATH
from snowstream.messages.decision import DecisionRule
from snowstream.messages.display import printable, short, some
from snowstream.messages.message import Message
from snowstream.messages.targets import labels_in
from snowstream.model.class_head import ClassHead
from snowstream.model.head import Head
from snowstream.model.number_head import NumberHead
from snowstream.model.tags_head import TagsHead
from snowstream.reports.contents import feature_name
from snowstream.reports.numbers import percent, quantity
from snowstream.reports.tables import Table
from snowstream.reports.terminal import print_table

MAX_PARTS_SHOWN = 15
MAX_IDLE_SHOWN = 20
TOP_LABELS = 3
BAR_CELLS = 12

_IDLE = {"new": "Never seen before", "closed": "In fields that the gate leaves out"}


def explanation_of(head: Head, message: Message) -> dict[str, Any]:
    """Of the head's latest prediction, which must be for this message."""
    if isinstance(head, TagsHead):
        return _of_tags(head, message)
    if isinstance(head, NumberHead):
        return _of_number(head, message)
    assert isinstance(head, ClassHead)
    return _of_class(head.core, message, head.rule)


def _of_tags(head: TagsHead, message: Message) -> dict[str, Any]:
    """Each tag that is given has its own parts. With none, the likeliest has."""
    tags, labels = list(labels_in(head.answer())), head.labels
    breakdowns = [head.tagger.explain(message, i) for i in [*map(labels.index, tags)] or [-1]]
    if not (found := list(filter(None, breakdowns))):
        raise UsageError("There is no prediction to explain: the model knows no tag.")
    top = head.prediction.top(max(TOP_LABELS, len(tags)))
    return {
        "prediction": tags,
        "top": [{"label": labels[index], "confidence": share} for index, share in top],
        "tags": [
            {"label": x.label, "confidence": x.value, **_parts(x.parts, x.rest)} for x in found
        ],
    }


def _of_number(head: NumberHead, message: Message) -> dict[str, Any]:
    interval = [head.prediction.low, head.prediction.high]
    if (breakdown := head.regressor.explain(message)) is None:
        raise UsageError("There is no prediction to explain: the model has learned no label.")
    return {
        "prediction": head.answer(),
        "interval": interval if all(map(isfinite, interval)) else None,
        **_parts(breakdown.parts, breakdown.rest),
    }


def _of_class(core: Core, message: Message, rule: DecisionRule) -> dict[str, Any]:
    """The parts are those of the likeliest label against the next, whatever the rule decides."""
    explanation = explain(core, message, has_conjunctions=True)
    if explanation is None:
        raise UsageError(
            "There is no prediction to explain: the model knows no label, or none of the "
            "message's candidates."
        )
    prediction = core.predict(message)
    top, decision = prediction.top(TOP_LABELS), rule.decide(prediction, core.labels)
    return {
        "prediction": core.labels[decision["label"]] if decision["label"] >= 0 else None,
        "confidence": decision["confidence"],
        "likeliest": explanation.label,
        "rival": explanation.rival,
        "top": [{"label": core.labels[index], "confidence": share} for index, share in top],
        **_parts(explanation.parts, explanation.rest),
        "conjunctions": [
            {
                "tests": each.tests,
                "share_of_label": each.share,
                "share_of_rival": each.rival_share,
            }
            for each in explanation.conjunctions
        ],
    }


def _parts(parts: list[Part], rest: float) -> dict[str, Any]:
    return {
        "features": [
            {
                "feature": _name(part),
                "field": part.path,
                "status": part.status,
                "part": part.value,
                "by_learner": part.by_learner,
            }
            for part in parts
        ],
        "rest": rest,
    }


def _name(part: Part) -> str:
    if part.status == "forest":
        return f"{part.path} (in conjunctions)"
    is_whole_field = part.status in ("number", "vector")
    return f"{part.path} (as a {part.status})" if is_whole_field else feature_name(*part[:2])


def print_explanation(console: Console, explanation: dict[str, Any], head: Head) -> None:
    if head.task == "class":
        unit = "log-odds" if head.network.settings.vote == "learned" else "activation"
        _print_class(console, explanation, unit)
    elif head.task == "tags":
        given = ", ".join(map(short, explanation["prediction"])) or "no tags"
        console.print(f"Prediction: {given}", style="bold", soft_wrap=True)
        for tag in explanation["tags"]:
            title = f"For {short(tag['label'])} (+), which has {percent(tag['confidence'])}"
            _print_parts(console, tag, title, "log-odds")
        _print_idle(console, explanation["tags"][0])
    else:
        interval = " to ".join(map(quantity, explanation["interval"] or [])) or "none yet"
        said = f"Prediction: {quantity(explanation['prediction'])} (90% interval: {interval})"
        console.print(said, style="bold", soft_wrap=True)
        _print_parts(console, explanation, "What raises it (+), or lowers it (-)", "part")
        _print_idle(console, explanation)


def _print_class(console: Console, explanation: dict[str, Any], unit: str) -> None:
    first, *others = (f"{short(x['label'])} {percent(x['confidence'])}" for x in explanation["top"])
    label, confidence = explanation["prediction"], percent(explanation["confidence"])
    if label == explanation["likeliest"]:
        console.print(f"Prediction: {first}", style="bold", soft_wrap=True)
    else:
        answer = "none" if label is None else f"{short(label)} {confidence}"
        console.print(f"Prediction: {answer}, by output.thresholds", style="bold", soft_wrap=True)
        console.print(f"Likeliest: {first}", soft_wrap=True)
    if explanation["rival"] is None:
        console.print("No other label competes, so no feature has a part.")
        return
    console.print(f"Next: {', '.join(others)}", soft_wrap=True)
    title = f"For {short(explanation['likeliest'])} (+), or for {short(explanation['rival'])} (-)"
    _print_parts(console, explanation, title, unit)
    _print_idle(console, explanation)


def _print_parts(console: Console, explanation: dict[str, Any], title: str, unit: str) -> None:
    used = [x for x in explanation["features"] if x["status"] not in _IDLE]
    parts = [(x["feature"], x["part"]) for x in used]
    print_table(console, Table(title, ("feature", "", unit), _rows(parts, explanation["rest"]), 2))
    by_field: dict[str, float] = defaultdict(float)
    for each in used:
        by_field[each["field"]] += each["part"]
    bias = by_field.pop(BIAS_PATH, 0)
    if len(by_field) > 1:
        rows = _rows(sorted(by_field.items(), key=lambda x: -abs(x[1])), explanation["rest"] + bias)
        print_table(console, Table("The same, by field", ("field", "", unit), rows, 2))
    if conjunctions := explanation.get("conjunctions"):
        print_table(console, _conjunctions_table(conjunctions, explanation))


def _print_idle(console: Console, explanation: dict[str, Any]) -> None:
    for status, heading in _IDLE.items():
        if names := [x["feature"] for x in explanation["features"] if x["status"] == status]:
            console.print(f"\n{heading}: {some(names, MAX_IDLE_SHOWN)}", soft_wrap=True)


def _conjunctions_table(conjunctions: list[dict[str, Any]], explanation: dict[str, Any]) -> Table:
    labels = (f"of {short(explanation[key])}" for key in ("likeliest", "rival"))
    rows = [
        (
            " and ".join(map(printable, each["tests"])),
            percent(each["share_of_label"]),
            percent(each["share_of_rival"]),
        )
        for each in conjunctions
    ]
    return Table("Conjunctions, and the recent examples that meet them", ("", *labels), rows, 1)


def _rows(parts: list[tuple[str, float]], rest: float) -> list[tuple[str, str, str]]:
    shown = parts[:MAX_PARTS_SHOWN]
    if smaller := parts[MAX_PARTS_SHOWN:]:
        shown.append((f"({len(smaller):,} more)", sum(part for _, part in smaller)))
    shown.append(("(priors and the like)", rest))
    largest = max(abs(part) for _, part in shown) or 1
    style = "+.3f" if 0.1 <= largest < 1e9 else "+.4g"  # A number may be of any size.
    rows = [(short(name), _bar(part / largest), f"{part:{style}}") for name, part in shown]
    return [*rows, ("total", "", f"{sum(part for _, part in shown):{style}}")]


def _bar(share: float) -> str:
    return ("+" if share > 0 else "-") * round(abs(share) * BAR_CELLS)
