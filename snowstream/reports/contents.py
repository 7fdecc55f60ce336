"""What `inspect` shows of a model."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rich.console import Console

from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.learner.inspection import StrongFeature, strongest_features
from snowstream.learner.layout import BIAS_PATH
from snowstream.messages.display import counted, short, some
from snowstream.messages.tokens import letters_of_part, readable_token
from snowstream.model.model import Model
from snowstream.model.results import result_of
from snowstream.model.tally import OTHER_LABELS
from snowstream.reports import tables
from snowstream.reports.numbers import decimal, percent
from snowstream.reports.rare import unpredicted_sentence
from snowstream.reports.scores import Scores
from snowstream.reports.summary import Summary
from snowstream.reports.tables import Table
from snowstream.reports.terminal import print_cautions, print_gates, print_table
from snowstream.times import format_millis

MAX_LABELS_SHOWN = 100
MAX_SETTING_CHARACTERS = 400

OTHER_LABELS_NOTE = (
    "No label, but the scores of those that are gone: retired by labels.map, "
    "or dropped to make room under network.max_labels."
)

# A strong word brings up to a dozen strong parts, which are not shown.
CANDIDATES_PER_FEATURE_SHOWN = 16


def feature_name(path: str, token: str) -> str:
    """
    >>> feature_name("text", "win"), feature_name("land", "=uk"), feature_name("age", "#4028/1")
    ('text:win', 'land=uk', 'age:[12, 16)')
    """
    if path == STRENGTHS_PATH:
        return token
    if path == BIAS_PATH:
        return "(bias)"
    return f"{path}{':' if token[:1] not in ('', '=', '@') else ''}{readable_token(path, token)}"


def contents_of(models: Sequence[Model], top: int) -> dict[str, Any]:
    cores = [model.fold.core for model in models]
    stream_time = max(model.fold.stream_time for model in models)
    return result_of(models) | {
        "model": models[0].name,
        "pipeline": models[0].position.pipeline_name or None,
        "shards": [model.position.shard for model in models],
        "stream_time": format_millis(stream_time) if stream_time else None,
        "labels": list(dict.fromkeys(label for core in cores for label in core.labels)),
        "links": sum(core.link_count for core in cores),
        "features": sum(core.feature_count for core in cores),
        "settings": models[0].settings.model_dump(mode="json"),
        "strongest_features": _strongest(models, top),
    }


def _strongest(models: Sequence[Model], top: int) -> dict[str, list[dict[str, object]]]:
    """With several shards, each feature is taken from the shard where it is strongest."""
    found: dict[str, list[StrongFeature]] = {}
    for model in models:
        candidates = strongest_features(model.fold.core, CANDIDATES_PER_FEATURE_SHOWN * top)
        for label, features in candidates.items():
            found.setdefault(label, []).extend(_without_parts_of_words(features))
    strongest = {}
    for label, features in found.items():
        by_name: dict[str, dict[str, object]] = {}
        for path, token, strength, examples in sorted(features, key=lambda x: -x.strength):
            name = feature_name(path, token)
            by_name.setdefault(name, {"feature": name, "strength": strength, "examples": examples})
        strongest[label] = list(by_name.values())[:top]
    return strongest


def _without_parts_of_words(features: list[StrongFeature]) -> list[StrongFeature]:
    """A part says nothing new beside a word that holds it, such as `*efun*` beside `refund`."""
    words: defaultdict[str, str] = defaultdict(str)
    for each in features:
        if each.token.isalnum():
            words[each.path] += f" {each.token}"
    return [
        each
        for each in features
        if each.path == STRENGTHS_PATH
        or not (letters := letters_of_part(each.token))
        or letters not in words[each.path]
    ]


def print_contents(console: Console, contents: dict[str, Any], summary: Summary) -> None:
    print_table(console, Table("Model", (), _facts(contents, summary.scores), 2))
    if sentence := unpredicted_sentence(summary.scores):
        console.print(f"\n{sentence}", soft_wrap=True)
    print_table(console, Table("Settings", (), _settings(contents["settings"]), 2))
    print_table(console, tables.learner_table(summary))
    print_gates(console, summary)
    scores = {score.label: score for score in summary.scores.labels}
    labels = list(dict.fromkeys([*scores, *contents["labels"]]))
    console.print("\nLabels and their strongest features", style="bold")
    for label in labels[:MAX_LABELS_SHOWN]:
        console.print(f"  {short(label)}", style="cyan", end="")
        if score := scores.get(label):
            seen = f"  {counted(score.examples, 'example')}, recall {percent(score.recall)}"
            console.print(seen, style="dim", end="")
        if label == OTHER_LABELS and label not in contents["labels"]:
            console.print(f"\n    {OTHER_LABELS_NOTE}", end="", soft_wrap=True)
        names = [short(each["feature"]) for each in contents["strongest_features"].get(label, [])]
        console.print(f"\n    {'  '.join(names)}" if names else "", soft_wrap=True)
    if len(labels) > MAX_LABELS_SHOWN:
        console.print(f"  and {len(labels) - MAX_LABELS_SHOWN:,} rarer ones, which --json lists.")
    print_cautions(console, summary)


def _facts(contents: dict[str, Any], scores: Scores) -> list[tuple[str, str]]:
    facts = [("name", short(contents["model"])), ("digest", contents["digest"])]
    if contents["pipeline"]:
        shards = some([str(shard) for shard in contents["shards"]], 16)
        facts += [
            ("pipeline", f"{short(contents['pipeline'])}, shard {shards}"),
            ("stream time", contents["stream_time"] or "-"),
        ]
    sizes = {
        "label": len(contents["labels"]),
        "feature": contents["features"],
        "link": contents["links"],
    }
    facts += [
        ("size", ", ".join(counted(count, noun) for noun, count in sizes.items())),
        ("examples", "{examples:,} seen, {learned:,} learned".format_map(contents)),
        ("waiting for a label", f"{contents['pending']:,}"),
        ("rejected", f"{contents['rejected']:,}"),
    ]
    facts += [
        ("average precision", f"{decimal(scores.curve(label).average_precision)} on {short(label)}")
        for label in scores.rare_labels
    ]
    if contents["scored"]:
        facts += [
            ("accuracy", f"{percent(contents['accuracy'])} of {contents['scored']:,} scored"),
            ("calibration error", percent(contents["calibration_error"])),
        ]
    return facts


def _settings(settings: dict[str, dict[str, Any]]) -> list[tuple[str, str]]:
    learners = settings["network"]["learners"]
    rows = settings | {f"learner {each['name']}": each for each in learners}
    return [(short(title), _spelled(keys)) for title, keys in rows.items()]


def _spelled(keys: dict[str, Any]) -> str:
    pairs = [
        f"{key}={json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"
        for key, value in keys.items()
        if key not in ("learners", "name") and value not in ([], {})
    ]
    return " ".join(short(pair, MAX_SETTING_CHARACTERS) for pair in pairs) or "-"
