"""Whether a model can learn the labels that it meets: too few, too many, or not allowed."""

from collections import Counter
from collections.abc import Mapping

from snowstream.checks.history import History
from snowstream.checks.spelling import after_map, spelling_cautions
from snowstream.checks.tasks import task_cautions
from snowstream.messages.display import counted, short, some

MAX_NAMED_LABELS = 5

# A full list of labels is taken for junk once this share of them were seen only once.
JUNK_SHARE = 0.1


def label_cautions(history: History, sampled: Mapping[str, int] | None = None) -> list[str]:
    """For a model that learns. `sampled` counts the labels of some of its input."""
    sampled = sampled or {}
    return [
        *wrong_task_cautions(history, sampled),
        *one_label_cautions(history, sampled),
        *unlearnable_cautions(history, sampled),
        *spelling_cautions(all_labels(history, sampled), history.settings, history.name),
    ]


def wrong_task_cautions(history: History, sampled: Mapping[str, int]) -> list[str]:
    return task_cautions(all_labels(history, sampled)) if history.target.task == "class" else []


def all_labels(history: History, sampled: Mapping[str, int]) -> Counter[str]:
    """The model's and the sample's. They may overlap, so each has the greater of its counts."""
    mapped = after_map(sampled, history.target.map)
    return Counter({x: max(history.labels[x], mapped[x]) for x in [*history.labels, *mapped]})


def one_label_cautions(history: History, sampled: Mapping[str, int]) -> list[str]:
    labels, default = list(all_labels(history, sampled)), history.target.default
    if len(labels) != 1 or history.target.task != "class":
        return []
    said = f"Only one label was seen, {short(labels[0])}, and a model needs two to predict."
    if default is None:
        return [
            f"{said} If only one outcome is ever reported, such as fraud or a click, set "
            "labels.default to the label of the examples whose wait ends without one."
        ]
    if default == labels[0]:
        return [f"{said} That is labels.default: check that the other labels arrive, and join."]
    return []


def unlisted_labels(history: History, sampled: Mapping[str, int]) -> Counter[str]:
    """Those of the sample that a closed list of labels leaves out."""
    allowed = set(history.settings.network.labels)
    mapped = after_map(sampled, history.target.map)
    return Counter({x: count for x, count in mapped.items() if allowed and x not in allowed})


def unlearnable_cautions(history: History, sampled: Mapping[str, int]) -> list[str]:
    if history.target.task == "number":
        return []
    tally, network = history.tally, history.settings.network
    lost = (
        tally.totals["unlearnable"] + tally.rejected["unknown_label"] + tally.rejected["max_labels"]
    )
    so_far = f" {counted(lost, 'label')} went unlearned." if lost else ""
    if network.labels:
        unlisted = [label for label, _ in unlisted_labels(history, sampled).most_common()]
        named = f": {some(unlisted, MAX_NAMED_LABELS)}" if unlisted else ""
        caution = (
            f"A label that is not in network.labels cannot be learned{named}.{so_far} "
            "Add it to that list, or rename or retire it in labels.map."
        )
        return [caution] if unlisted or lost else []
    labels = all_labels(history, sampled)
    once = [label for label, count in labels.items() if count <= 1]
    is_crowded = lost or len(once) >= JUNK_SHARE * len(labels)
    if len(labels) < network.max_labels or (len(labels) == network.max_labels and not is_crowded):
        return []
    strangers = [label for label, _ in labels.most_common() if label not in history.labels]
    junk = f" Seen only once: {some(once, MAX_NAMED_LABELS)}." if once else ""
    left_out = f" Not in the model: {some(strangers, MAX_NAMED_LABELS)}." if strangers else ""
    return [
        f"The labels fill network.max_labels, {network.max_labels:,}, so a new one may find no "
        f"room.{so_far}{junk}{left_out if history.labels else ''} If they are ids or free text, "
        "point input.label or labels.label at the class. Otherwise merge or retire some in "
        "labels.map, or raise the limit."
    ]
