"""What `inspect` shows of a model."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rich.console import Console

from snowstream.learner.core import Core
from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.learner.inspection import StrongFeature, strongest_features
from snowstream.learner.layout import BIAS_PATH
from snowstream.messages.display import counted, short, some
from snowstream.messages.tokens import letters_of_part, readable_token
from snowstream.model.head import Head
from snowstream.model.model import Model
from snowstream.model.results import result_of
from snowstream.model.tally import OTHER_LABELS
from snowstream.reports import tables
from snowstream.reports.measures import MEASURES, lesser_figures
from snowstream.reports.numbers import decimal, percent
from snowstream.reports.rare import unpredicted_sentence
from snowstream.reports.summary import Summary
from snowstream.reports.tables import Table
from snowstream.reports.terminal import print_cautions, print_gates, print_heading, print_table
from snowstream.times import format_millis

MAX_LABELS_SHOWN = 100
MAX_SETTING_CHARACTERS = 400

OTHER_LABELS_NOTE = (
    "No label, but the scores of those that are gone: retired by labels.map, "
    "or dropped to make room under network.max_labels."
)

FOREST_NOTE = (
    "These are the linear learners', but the forest has most of the vote. "
    "`explain` shows its conjunctions for a message."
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


def contents_of(models: Sequence[Model], summaries: Sequence[Summary], top: int) -> dict[str, Any]:
    stream_time = max(model.fold.stream_time for model in models)
    by_target = {
        each.name: _of_target([model.fold.head(each.name) for model in models], top)
        | each.as_json()
        for each in summaries
    }
    return result_of(models, by_target) | {
        "model": models[0].name,
        "pipeline": models[0].position.pipeline_name or None,
        "shards": [model.position.shard for model in models],
        "stream_time": format_millis(stream_time) if stream_time else None,
        "settings": models[0].settings.model_dump(mode="json"),
    }


def _of_target(heads: list[Head], top: int) -> dict[str, Any]:
    return {
        "labels": list(dict.fromkeys(label for head in heads for label in head.labels)),
        "links": sum(head.network.link_count for head in heads),
        "features": sum(head.network.feature_count for head in heads),
        "strongest_features": _strongest(heads, top),
    }


def _strongest(heads: list[Head], top: int) -> dict[str, list[dict[str, object]]]:
    """With several shards, each feature is taken from the shard where it is strongest."""
    found: dict[str, list[StrongFeature]] = {}
    count = CANDIDATES_PER_FEATURE_SHOWN * top
    for network in (head.network for head in heads):
        candidates = (
            strongest_features(network, count)
            if isinstance(network, Core)
            else network.strongest_features(count)
        )
        for label, features in candidates.items():
            found.setdefault(label, []).extend(_without_parts_of_words(features))
    strongest, is_number = {}, heads[0].task == "number"
    for label, features in found.items():
        by_name: dict[str, dict[str, object]] = {}
        for path, token, strength, examples in sorted(
            features, key=lambda x: -abs(x.strength) if is_number else -x.strength
        ):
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


def print_contents(
    console: Console, contents: dict[str, Any], summaries: Sequence[Summary]
) -> None:
    facts = _facts(contents)
    if "targets" not in contents:
        facts += _target_facts(contents, summaries[0])
    print_table(console, Table("Model", (), facts, 2))
    print_table(console, Table("Settings", (), _settings(contents["settings"]), 2))
    for summary in summaries:
        of_target = contents["targets"][summary.name] if summary.name else contents
        print_heading(console, summary.name, summary.task)
        if summary.name:
            print_table(console, Table("Scores", (), _target_facts(of_target, summary), 2))
        _print_target(console, of_target, summary)


def _print_target(console: Console, contents: dict[str, Any], summary: Summary) -> None:
    if summary.task == "class" and (sentence := unpredicted_sentence(summary.scores)):
        console.print(f"\n{sentence}", soft_wrap=True)
    print_table(console, tables.learner_table(summary))
    print_gates(console, summary)
    scores = {score.label: score for score in summary.scores.labels}
    labels = list(dict.fromkeys([*scores, *contents["labels"], *contents["strongest_features"]]))
    title = "What makes it" if summary.task == "number" else "Labels and their strongest features"
    console.print(f"\n{title}", style="bold")
    if sum(summary.vote_shares.get(name, 0) for name in ("forest", "recent")) > 0.5:
        console.print(f"  {FOREST_NOTE}", soft_wrap=True)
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


def _facts(contents: dict[str, Any]) -> list[tuple[str, str]]:
    facts = [("name", short(contents["model"])), ("digest", contents["digest"])]
    if contents["pipeline"]:
        shards = some([str(shard) for shard in contents["shards"]], 16)
        facts += [
            ("pipeline", f"{short(contents['pipeline'])}, shard {shards}"),
            ("stream time", contents["stream_time"] or "-"),
        ]
    return [*facts, ("rejected", f"{contents['rejected']:,}")]


def _target_facts(contents: dict[str, Any], summary: Summary) -> list[tuple[str, str]]:
    scores, tally, measure = summary.scores, summary.scores.tally, MEASURES[summary.task]
    sizes = {"label": len(contents["labels"])} if summary.task != "number" else {}
    sizes |= {"feature": contents["features"], "link": contents["links"]}
    facts = [
        ("size", ", ".join(counted(count, noun) for noun, count in sizes.items())),
        ("examples", f"{tally.totals['examples']:,} seen, {contents['learned']:,} learned"),
        ("waiting for a label", f"{contents['pending']:,}"),
    ]
    facts += [
        ("average precision", f"{decimal(scores.curve(label).average_precision)} on {short(label)}")
        for label in summary.rare_labels
    ]
    if scored := contents["scored"]:
        facts.append((measure.name, f"{measure.spell(measure.of(tally))} of {scored:,} scored"))
        facts += [(name.lower(), x) for name, x in lesser_figures(summary.task, tally).items()]
    return facts


def _settings(settings: dict[str, dict[str, Any]]) -> list[tuple[str, str]]:
    rows = {name: keys for name, keys in settings.items() if name != "targets"}
    rows |= {f"target {name}": keys for name, keys in settings["targets"].items()}
    rows |= {f"learner {each['name']}": each for each in settings["network"]["learners"]}
    return [(short(title), _spelled(keys)) for title, keys in rows.items()]


def _spelled(keys: dict[str, Any]) -> str:
    pairs = [
        f"{key}={json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"
        for key, value in keys.items()
        if key not in ("learners", "name") and value not in ([], {})
    ]
    return " ".join(short(pair, MAX_SETTING_CHARACTERS) for pair in pairs) or "-"
