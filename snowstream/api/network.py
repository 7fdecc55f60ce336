"""`snowstream.Network`: the service's learner, with no broker."""

import io
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from snowstream.api.batch_calls import BatchCalls
from snowstream.config import Config
from snowstream.config.problems import describe_problem
from snowstream.errors import UsageError
from snowstream.files.outputs import check_outputs, write_output
from snowstream.messages.decision import DecisionRule
from snowstream.messages.settings import DecisionSettings
from snowstream.messages.targets import UNNAMED, Task
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.model.saved import load_one
from snowstream.model.settings import ModelSettings


class BadSettings(UsageError, ValueError):
    """A setting is unknown, or its value is out of range."""


class _Settings(ModelSettings):
    """The part of the config that applies in Python."""

    output: DecisionSettings = DecisionSettings()


class Network(BatchCalls):
    """An online learner of a class, tags or a number from maps of fields, read as messages are.

    >>> network = Network()
    >>> network.predict_one({"text": "Win a prize"}) is None
    True
    >>> for _ in range(5):
    ...     network.learn_one({"text": "Win a free prize now", "links": 3}, "spam")
    ...     network.learn_one({"text": "See you at lunch", "links": 0}, "ham")
    >>> network.predict_one({"text": "A prize for you", "links": 3})
    'spam'
    >>> list(network.predict_proba_one({"text": "Lunch?", "links": 0}))
    ['ham', 'spam']

    Settings are those of the config, in a map or as keywords. The keys of `network` need no
    section around them.

    >>> Network(max_links=100_000, input={"fields": {"zip": "category"}})
    <Network: 0 labels, 0 examples learned>
    >>> Network({"network": {"vot": "snow"}})
    Traceback (most recent call last):
    snowstream.api.network.BadSettings: unknown key network.vot. Did you mean network.vote?
    """

    def __init__(self, settings: Mapping[str, Any] | None = None, **keys: Any) -> None:
        _check_is_map(settings)
        parsed = dict(_parse_settings(settings or {}, keys))
        output = parsed.pop("output")
        own_rules = {
            name: output.rule(target)
            for name, target in parsed["targets"].items()
            if target.has_thresholds
        }
        self._attach(Fold(ModelSettings(**parsed)), output.rule(), own_rules)
        self._warn_of_unknown_thresholds()

    @property
    def labels(self) -> Any:
        """A list, in the order of `network.labels` or of first appearance; by target, if any."""
        by_name = {head.name: list(head.labels) for head in self._fold.heads}
        return by_name.get(UNNAMED, by_name)

    @property
    def settings(self) -> dict[str, Any]:
        """In full. `Network(network.settings)` is a blank network of the same kind."""
        rule, settings = self._output, self._fold.settings.model_dump(mode="json")
        for name, thresholds in self._own_thresholds().items():
            settings["targets"][name]["thresholds"] = thresholds
        output = {"min_confidence": rule.min_confidence, "thresholds": dict(rule.thresholds)}
        return settings | {"output": output}

    def _own_thresholds(self) -> dict[str, dict[str, float]]:
        """Those of the targets that do not go by `output.thresholds`."""
        heads = [head for head in self._fold.heads if head.rule is not self._output]
        return {head.name: dict(head.rule.thresholds) for head in heads}

    def digest(self) -> str:
        """A hash of what was learned: `snowstream train` gives the same for the same examples."""
        with self._lock:
            return self._fold.digest()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes one file, whole or not at all, which every command takes for a model."""
        check_outputs({"the model's path": Path(path)}, [])
        with self._lock:
            write_output(Path(path), Model(self._fold).encode())

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *,
        min_confidence: float = 0.0,
        thresholds: Mapping[Any, float] | None = None,
    ) -> Self:
        """From a saved model, a snapshot, or the newest snapshot in a model's folder."""
        keys = {"min_confidence": min_confidence, "thresholds": thresholds or {}}
        output = _parse_settings({"output": keys}).output
        saved = load_one(Path(path)).fold
        # Examples that wait for a label stay behind: only their pipeline can join them.
        fold = Fold(saved.settings, *saved.networks)
        for head, stored in zip(fold.heads, saved.heads, strict=True):
            head.scoreboard.restore(stored.scoreboard.dump())
        network = cls.__new__(cls)
        network._attach(fold, output.rule(), {})
        network._warn_of_unknown_thresholds()
        return network

    def _warn_of_unknown_thresholds(self) -> None:
        """A blank network has all its labels still to learn."""
        has_labels = any(head.labels for head in self._fold.heads)
        for caution in self._fold.rule_cautions() if has_labels else ():
            warnings.warn(caution, stacklevel=3)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            state = b"".join(Model(self._fold).encode())
        rule = self._output
        return (
            _unpickle,
            (type(self), state, rule.min_confidence, rule.thresholds, self._own_thresholds()),
            vars(self) or None,
        )

    def __repr__(self) -> str:
        heads = self._fold.heads
        kinds = {"class": "{:,} labels", "tags": "{:,} tags", "number": "a number"}
        what = kinds[heads[0].task].format(len(heads[0].labels))
        if self._fold.settings.targets:
            what = f"targets {', '.join(head.name for head in heads)}"
        learned = max(head.network.learned for head in heads)
        return f"<Network: {what}, {learned:,} examples learned>"


def network_for(task: Task, settings: Mapping[str, Any] | None) -> Network:
    """For a wrapper, whose kind says what the task is."""
    _check_is_map(settings)
    given = settings or {}
    section = given.get("input")
    if given.get("targets") or (isinstance(section, Mapping) and section.get("task", task) != task):
        raise BadSettings(
            f"This estimator has one target, of the task {task}. Leave out `input.task` and "
            "`targets`, or use snowstream.Network."
        )
    return Network(given, input={"task": task})


def _check_is_map(settings: object) -> None:
    if not isinstance(settings, Mapping | None):
        raise BadSettings(
            f"Expected a map of settings, got {type(settings).__name__}. "
            "For a saved model, call Network.load(path)."
        )


def _unpickle(
    kind: type[Network],
    state: bytes,
    min_confidence: float,
    thresholds: Mapping[str, float] | None = None,
    by_target: Mapping[str, Mapping[str, float]] | None = None,
) -> Network:
    """Stored pickles name this function, so its name and its module never change."""
    network = kind.__new__(kind)
    fold = Model.decode(io.BytesIO(state), "The pickled network").fold
    own_rules = {name: DecisionRule(min_confidence, x) for name, x in (by_target or {}).items()}
    network._attach(fold, DecisionRule(min_confidence, thresholds), own_rules)
    return network


def _parse_settings(*layers: Mapping[str, Any]) -> _Settings:
    tree: dict[str, Any] = {}
    for key, value in (pair for layer in layers for pair in layer.items()):
        # `labels` is a section if it is a map, and else the network's list of them.
        is_section = isinstance(value, Mapping) if key == "labels" else key in Config.model_fields
        section, content = (key, value) if is_section else ("network", {key: value})
        if isinstance(content, Mapping) and isinstance(tree.get(section), Mapping):
            content = {**tree[section], **content}
        tree[section] = content
    if idle := [key for key in tree if key not in _Settings.model_fields]:
        raise BadSettings(
            f"{', '.join(idle)}: only the service uses this, so leave it out. In Python, these "
            f"apply: {', '.join(ModelSettings.model_fields)}, output.min_confidence and "
            "output.thresholds."
        )
    try:
        return _Settings.model_validate(tree)
    except ValidationError as error:
        problems = (describe_problem(problem, _Settings) for problem in error.errors())
        raise BadSettings("\n".join(dict.fromkeys(problems))) from None
