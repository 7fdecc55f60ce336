"""From a network to the targets of a SNoW network file, and back."""

from collections import defaultdict
from typing import Any

from pydantic import ValidationError

from snowstream.config.problems import describe_problem
from snowstream.errors import UsageError
from snowstream.files.formats import open_input
from snowstream.files.lines import text_lines
from snowstream.files.options import display_name
from snowstream.files.snow.lexicon import BIAS_NUMBER, Lexicon, Numbering
from snowstream.files.snow.network_files import PARAMETERS, Target, parse_targets
from snowstream.learner.core import Core
from snowstream.learner.nodes import Link, Node, list_links, list_nodes, set_link, set_node
from snowstream.learner.settings import MAX_LABELS, MAX_LEARNERS, NetworkSettings
from snowstream.model.fold import Fold
from snowstream.model.settings import ModelSettings


def export_targets(core: Core) -> tuple[list[Target], Lexicon]:
    nodes = list_nodes(core)
    numbering = Numbering(core.labels, ((link.path, link.token) for link in list_links(core)))
    targets = {}
    for label, seat, confidence, positives, negatives in nodes:
        learner = core.settings.learners[seat]
        parameters = {name: getattr(learner, name) for name in PARAMETERS[learner.rule]}
        number, counts = numbering.labels[label], (positives, negatives)
        targets[label, seat] = Target(number, seat, confidence, *counts, learner.rule, parameters)
    for label, seat, path, token, count, updates, weight in list_links(core):
        targets[label, seat].links[numbering.features[path, token]] = count, updates, weight
    return list(targets.values()), numbering.lexicon


def settings_left_behind(settings: ModelSettings, lexicon: Lexicon) -> list[str]:
    """The keys that shape predictions, and for which a network file has no place."""
    network = settings.network
    changed = settings.input.model_dump(exclude_defaults=True)
    readings = ("values", "text") if lexicon.features else ()  # They leave numbered features alone.
    return [
        *(f"input.{key}" for key in ("only", "fields", *readings) if key in changed),
        *["network.vote"] * (network.vote != "snow"),
        *["normalize"] * any(getattr(each, "normalize", False) for each in network.learners),
    ]


def import_network(file: str, lexicon: Lexicon, settings: ModelSettings) -> Fold:
    """The file gives the learners. The config may add what a file cannot hold, such as margins."""
    name = display_name(file)
    targets = _read_targets(file, name, settings.network.max_links)
    lexicon.check_fits(
        {target.label for target in targets}, {n for target in targets for n in target.links}
    )
    by_learner: dict[int, list[Target]] = defaultdict(list)
    for target in targets:
        by_learner[target.learner].append(target)
    seats = {learner: seat for seat, learner in enumerate(sorted(by_learner))}
    network = _network_of([by_learner[each] for each in seats], lexicon, settings.network, name)
    core = Core(network)
    for target in targets:
        try:
            _set_target(core, target, seats[target.learner], lexicon)
        except ValueError as error:
            reason = str(error).rstrip(".")
            raise UsageError(f"{name}, the node of line {target.line}: {reason}.") from None
    if core.link_count > network.max_links:
        raise UsageError(f"{name} has {core.link_count:,} links. Raise network.max_links to that.")
    return Fold(settings.model_copy(update={"network": network}), core)


def _read_targets(file: str, name: str, max_links: int) -> list[Target]:
    max_lines = MAX_LEARNERS * (max_links + 2 * MAX_LABELS)
    try:
        with open_input(file) as stream:
            return parse_targets(text_lines(stream), name, max_lines)
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None


def _set_target(core: Core, target: Target, seat: int, lexicon: Lexicon) -> None:
    label = lexicon.label(target.label)
    set_node(core, Node(label, seat, target.cloud_confidence, target.positives, target.negatives))
    for feature, values in target.links.items():
        path, token = lexicon.feature(feature)
        set_link(core, Link(label, seat, path, token, *values))


def _network_of(
    groups: list[list[Target]], lexicon: Lexicon, config: NetworkSettings, name: str
) -> NetworkSettings:
    labels = {target.label for group in groups for target in group}
    learners = [_learner_of(group, labels, lexicon, name) for group in groups]
    given = config.model_dump(exclude_unset=True)
    if "learners" in given:
        if len(config.learners) != len(learners):
            raise UsageError(
                f"{name} has {len(learners)} learner(s), and network.learners "
                f"{len(config.learners)}. Take that key out of the config: the file gives them."
            )
        pairs = enumerate(zip(learners, given["learners"], strict=True))
        learners = [_agreed(*pair, f"network.learners[{seat}]", name) for seat, pair in pairs]
    has_bias = any(BIAS_NUMBER in target.links for group in groups for target in group)
    if has_bias and not config.bias:
        raise UsageError(f"{name} has the bias feature. Take network.bias out of the config.")
    found = {"vote": "snow", "bias": has_bias, "max_labels": max(len(labels), config.max_labels)}
    try:
        return NetworkSettings.model_validate(found | given | {"learners": learners})
    except ValidationError as error:
        raise UsageError(f"{name}: {describe_problem(error.errors()[0])}") from None


def _learner_of(
    group: list[Target], labels: set[int], lexicon: Lexicon, name: str
) -> dict[str, Any]:
    first = group[0]
    for target in group:
        if (target.rule, target.parameters) != (first.rule, first.parameters):
            raise UsageError(
                f"{name}, line {target.line}: learner {first.learner} has another rule or other "
                f"parameters on line {first.line}. Give this node another learner's index."
            )
    learner: dict[str, Any] = {"rule": first.rule, **first.parameters}
    counts_negatives = any(n > x.positives for x in group for n, _, _ in x.links.values())
    if counts_negatives and first.rule != "naive_bayes":
        learner["links"] = "full"
    if len(group) < len(labels):
        learner["labels"] = [lexicon.label(target.label) for target in group]
    return learner


def _agreed(found: dict[str, Any], given: dict[str, Any], key: str, name: str) -> dict[str, Any]:
    for parameter in ("rule", *PARAMETERS[found["rule"]]):
        if given.get(parameter, found[parameter]) != found[parameter]:
            raise UsageError(
                f"{key}.{parameter} is {given[parameter]} in the config, and {found[parameter]} "
                f"in {name}. Take it out of the config."
            )
    return found | given
