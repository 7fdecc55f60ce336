"""`snowstream.Network`: the service's learner, one example at a time."""

import io
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError

from snowstream.api.calls import Calls
from snowstream.config import Config
from snowstream.config.problems import describe_problem
from snowstream.errors import UsageError
from snowstream.files.outputs import check_outputs, write_output
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.model.saved import load_one
from snowstream.model.settings import ModelSettings
from snowstream.settings import Section


class BadSettings(UsageError, ValueError):
    """A setting is unknown, or its value is out of range."""


class _Output(Section):
    min_confidence: float = Field(default=0.0, ge=0, le=1)
    """Below this confidence, `predict_one` gives None."""


class _Settings(ModelSettings):
    """The part of the config that applies in Python."""

    output: _Output = _Output()


class Network(Calls):
    """An online classifier of maps of fields, which are read as a message's are.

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
        if not isinstance(settings, Mapping | None):
            raise BadSettings(
                f"Expected a map of settings, got {type(settings).__name__}. "
                "For a saved model, call Network.load(path)."
            )
        parsed = dict(_parse_settings(settings or {}, keys))
        output = parsed.pop("output")
        self._attach(Fold(ModelSettings(**parsed)), output.min_confidence)

    @property
    def labels(self) -> list[str]:
        """In the order of `network.labels`, or of their first appearance."""
        return list(self._fold.core.labels)

    @property
    def settings(self) -> dict[str, Any]:
        """In full. `Network(network.settings)` is a blank network of the same kind."""
        output = {"min_confidence": self._fold.head.min_confidence}
        return self._fold.settings.model_dump(mode="json") | {"output": output}

    def digest(self) -> str:
        """A hash of what was learned: `snowstream train` gives the same for the same examples."""
        with self._lock:
            return self._fold.core.digest()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes one file, whole or not at all, which every command takes for a model."""
        check_outputs({"the model's path": Path(path)}, [])
        with self._lock:
            write_output(Path(path), Model(self._fold).encode())

    @classmethod
    def load(cls, path: str | PathLike[str], *, min_confidence: float = 0.0) -> Self:
        """From a saved model, a snapshot, or the newest snapshot in a model's folder."""
        output = _parse_settings({"output": {"min_confidence": min_confidence}}).output
        saved = load_one(Path(path)).fold
        # Examples that wait for a label stay behind: only their pipeline can join them.
        fold = Fold(saved.settings, saved.core)
        fold.scoreboard.restore(saved.scoreboard.dump())
        network = cls.__new__(cls)
        network._attach(fold, output.min_confidence)
        return network

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            state = b"".join(Model(self._fold).encode())
        return _unpickle, (type(self), state, self._fold.head.min_confidence), vars(self) or None

    def __repr__(self) -> str:
        core = self._fold.core
        return f"<Network: {len(core.labels):,} labels, {core.learned:,} examples learned>"


def _unpickle(kind: type[Network], state: bytes, min_confidence: float) -> Network:
    """Stored pickles name this function, so its name and its module never change."""
    network = kind.__new__(kind)
    network._attach(Model.decode(io.BytesIO(state), "The pickled network").fold, min_confidence)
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
            f"apply: {', '.join(ModelSettings.model_fields)} and output.min_confidence."
        )
    try:
        return _Settings.model_validate(tree)
    except ValidationError as error:
        problems = (describe_problem(problem, _Settings) for problem in error.errors())
        raise BadSettings("\n".join(dict.fromkeys(problems))) from None
