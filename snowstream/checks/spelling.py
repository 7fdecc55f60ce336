"""Finds labels that are probably one class in two spellings, or no label at all."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from snowstream.messages.targets import UNNAMED, labels_in
from snowstream.model.settings import ModelSettings

# One caution names this many labels or groups, and its line of config mends those.
MAX_NAMED_GROUPS = 20
MAX_NAMED_SPELLINGS = 6

# What R, pandas, Excel and SQL write for a missing value. "none" is too often a class.
_MISSING = frozenset(["na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"])

_SPACING = re.compile(r"[\s_]+|(?<=\D)-(?=\D)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")

LabelMap = Mapping[str, str | None]


def after_map(labels: Mapping[str, int], label_map: LabelMap) -> Counter[str]:
    """The counts of the labels as a model learns them."""
    mapped: Counter[str] = Counter()
    for label, count in labels.items():
        if (name := label_map.get(label, label)) is not None:
            mapped[name] += count
    return mapped


def lookalike_labels(labels: Iterable[str], label_map: LabelMap) -> list[list[str]]:
    """Groups of labels that look alike and are separate classes. The map settles those it names.

    >>> lookalike_labels(["Spam", "spam", "not spam", "not-spam", "1", "-1", "1.0", "C", "C++"], {})
    [['Spam', 'spam'], ['not spam', 'not-spam'], ['1', '1.0']]
    >>> lookalike_labels(["Spam", "spam", "US", "us"], {"Spam": "spam", "US": "US"})
    []
    """
    groups = defaultdict(list)
    for label in after_map(dict.fromkeys(labels, 1), label_map):
        if label not in label_map:
            groups[_plain(label)].append(label)
    return [group for group in groups.values() if len(group) > 1]


def spelling_cautions(
    labels: Mapping[str, int], settings: ModelSettings, name: str = UNNAMED
) -> list[str]:
    """At most one, since a config has room for one `map`. `labels` says how often each came."""
    target = settings.all_targets[name]
    label_map = target.map
    counts = after_map(labels, label_map)
    meant = {*label_map.values(), *labels_in(target.default_truth), *settings.network.labels}
    missing = [x for x in counts if x.casefold() in _MISSING and x not in meant][:MAX_NAMED_GROUPS]
    lookalikes = lookalike_labels([x for x in counts if x not in missing], label_map)
    mends: dict[str, str | None] = dict.fromkeys(missing)
    groups = []
    for group in lookalikes:
        kept, *others = sorted(group, key=lambda x: (x not in meant, -counts[x], _plain(x) != x))
        if others := [x for x in others if x not in meant][: MAX_NAMED_SPELLINGS - 1]:
            groups.append([kept, *others])
    for kept, *others in groups[:MAX_NAMED_GROUPS]:
        mends |= dict.fromkeys(others, kept)
    if not mends:
        return []
    place = "replace labels.map with" if label_map else "set labels.map by adding"
    return [
        f"{_of_missing(missing)}{_of_groups(groups)}If a label is right as it is, map it to "
        "itself. A model that exists keeps its settings, so train or replay a new one. To mend "
        f"them, {place} this line under `labels` in the config: {_line(label_map | mends)}"
    ]


def _plain(label: str) -> str:
    text = _SPACING.sub("", unicodedata.normalize("NFKC", label).casefold()).rstrip(".")
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def _of_missing(missing: list[str]) -> str:
    if not missing:
        return ""
    return f"{' and '.join(map(repr, missing))} may stand for no label, but counts as a class. "


def _of_groups(groups: list[list[str]]) -> str:
    if not groups:
        return ""
    named = "; ".join(" and ".join(map(repr, group)) for group in groups[:MAX_NAMED_GROUPS])
    more = f"; and {n:,} more" if (n := len(groups) - MAX_NAMED_GROUPS) > 0 else ""
    return (
        "These labels differ only by case or spacing, by the width of their letters or by a "
        f"'.0', and count as separate: {named}{more}. "
    )


def _line(label_map: LabelMap) -> str:
    """JSON is YAML, but for characters that do not print, which YAML escapes as Python does."""
    text = json.dumps(label_map, ensure_ascii=False)
    return "map: " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
