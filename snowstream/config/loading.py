"""Reads the configuration from a file, then variables, then `--set`; the later wins."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

from snowstream.config.problems import describe_problem
from snowstream.config.schema import Config
from snowstream.errors import UsageError
from snowstream.settings import Section

DEFAULT_FILE = Path("config.yaml")
VARIABLE_PREFIX = "SNOWSTREAM_"

# A config is a page or two. This stops a data file, or a nest of aliases, given by mistake.
MAX_CONFIG_BYTES = 1_000_000
MAX_CONFIG_VALUES = 200_000
MAX_CONFIG_DEPTH = 16

# The keys of these maps are themselves dotted: a field's path, a label, or a client's option.
_DOTTED_MAPS = (
    "input.fields.",
    "input.label_when.",
    "labels.map.",
    "output.thresholds.",
    "broker.options.",
)


class _Override(NamedTuple):
    """A value that a variable or `--set` gives to one key, with the source that errors name."""

    path: tuple[str, ...]
    value: object
    source: str


def load_config(
    file: Path | None = None,
    assignments: Sequence[str] = (),
    environment: Mapping[str, str] = os.environ,
) -> Config:
    if file is None and DEFAULT_FILE.exists():
        file = DEFAULT_FILE
    tree = _read_file(file) if file else {}
    overrides = [*_read_variables(environment), *map(_read_assignment, assignments)]
    for override in overrides:
        _assign(tree, override.path, override.value)
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        problems = [
            f"{_source_of(problem, overrides, file)}: {describe_problem(problem)}"
            for problem in error.errors()
        ]
        raise UsageError("\n".join(dict.fromkeys(problems))) from None


def _read_file(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            text = stream.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the config {file}: {error.strerror}.") from None
    if len(text) > MAX_CONFIG_BYTES:
        raise UsageError(f"{file} is over {MAX_CONFIG_BYTES:,} bytes. Is it really the config?")
    tree = _parse_yaml(text, str(file)) or {}
    if not isinstance(tree, dict):
        raise UsageError(f"{file}: expected keys and values, such as `name: tickets`.")
    # A section whose keys are all commented out reads as null.
    sections = [key for key, value in Config() if isinstance(value, Section)]
    return {key: value for key, value in tree.items() if value is not None or key not in sections}


def _parse_yaml(text: str | bytes, source: str) -> Any:
    """The error names the line but never quotes it, since it may hold a secret."""
    try:
        return _unshared(YAML(typ="safe", pure=True).load(text), iter(range(MAX_CONFIG_VALUES)))
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{source}, line {mark.line + 1}" if mark else source
        if isinstance(error, DuplicateKeyError):
            raise UsageError(f"{place}: this key is given twice. Keep one.") from None
        raise UsageError(
            f"{place}: expected YAML in UTF-8. Indent with spaces, write a plain space after each "
            "colon, and put quotes around a value with special characters."
        ) from None


def _unshared(value: Any, allowance: Iterator[int], depth: int = 0) -> Any:
    """Copies aliased parts, so that an override changes only the place that it names."""
    if next(allowance, None) is None or depth > MAX_CONFIG_DEPTH:
        raise UsageError(
            f"The config holds over {MAX_CONFIG_VALUES:,} values, or nests deeper than "
            f"{MAX_CONFIG_DEPTH}. Check its aliases."
        )
    if isinstance(value, dict):
        return {str(key): _unshared(item, allowance, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_unshared(item, allowance, depth + 1) for item in value]
    return value


def _read_variables(environment: Mapping[str, str]) -> Iterator[_Override]:
    for name, text in sorted(environment.items()):
        path = _split_key(name.removeprefix(VARIABLE_PREFIX).lower().replace("__", "."))
        # Kubernetes injects SNOWSTREAM_PORT and the like, which are not ours.
        is_ours = len(path) > 1 or path[0] in Config.model_fields
        if name.startswith(VARIABLE_PREFIX) and is_ours:
            is_secret = path[-1] == "password" or path[:-1] == ("broker", "options")
            is_yaml = not is_secret and (text == "null" or text.startswith(("[", "{")))
            yield _Override(path, _parse_yaml(text, name) if is_yaml else text, name)


def _read_assignment(assignment: str) -> _Override:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise UsageError("--set takes KEY=VALUE, such as --set broker.servers=localhost:9092.")
    source = f"--set {key}"
    return _Override(_split_key(key.strip()), _parse_yaml(text, source), source)


def _split_key(key: str) -> tuple[str, ...]:
    if key.startswith(_DOTTED_MAPS):
        return tuple(key.split(".", 2))
    return tuple(key.split(".", 3) if key.startswith("targets.") else key.split("."))


def _assign(tree: dict[str, Any], path: tuple[str, ...], value: object) -> None:
    for key in path[:-1]:
        if not isinstance(tree.get(key), dict):
            tree[key] = {}
        tree = tree[key]
    tree[path[-1]] = value


def _source_of(problem: ErrorDetails, overrides: list[_Override], file: Path | None) -> str:
    """What set the key last. A whole section's problem may be the fault of any that set a part."""
    place, sources = problem["loc"], []
    for override in reversed(overrides):
        if place and all(a == b for a, b in zip(place, override.path, strict=False)):
            sources.append(override.source)
            if len(override.path) <= len(place) or problem["type"] != "value_error":
                return ", ".join(reversed(sources))
    return ", ".join([str(file)] * bool(file) + sources[::-1]) or "config"
