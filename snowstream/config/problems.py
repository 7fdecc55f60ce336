"""Says what is wrong with a key, and never quotes its value, which may be a secret."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from snowstream.config.schema import Config


def describe_problem(problem: ErrorDetails, root: type[BaseModel] = Config) -> str:
    key = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key}. {_suggestion(problem['loc'], root)}"
    if problem["type"] == "model_type":
        return f"{key}: expected keys and values beneath it."
    context = problem.get("ctx", {})
    tag_key = f"{key}.{context.get('discriminator', '')}".replace("'", "")
    if problem["type"] == "union_tag_not_found":
        return f"{tag_key} is missing."
    if problem["type"] == "union_tag_invalid":
        return (
            f"{tag_key}: it should be one of {_choices(context['expected_tags'], context['tag'])}"
        )
    if problem["type"] == "literal_error":
        return f"{key}: it should be {_choices(context['expected'], problem['input'])}"
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key}: {message}." if key else f"{message}."


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The sections that a key of this type may hold, inside lists and unions too."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def _choices(listed: str, given: object) -> str:
    by_case = {choice.lower(): choice for choice in re.findall(r"'([^']+)'", listed)}
    nearest = get_close_matches(str(given).lower(), by_case, n=1)
    return f"{listed}. Did you mean {by_case[nearest[0]]}?" if nearest else f"{listed}."


def _known_keys(section: type[BaseModel], prefix: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for name, field in section.model_fields.items():
        yield (*prefix, name)
        for inner in sections_in(field.annotation):
            yield from _known_keys(inner, (*prefix, name))


def _suggestion(place: tuple[int | str, ...], root: type[BaseModel]) -> str:
    known = list(dict.fromkeys(_known_keys(root, ())))
    parent = tuple(str(part) for part in place[:-1])
    while parent and parent not in known:  # Drops a list's index and a learner's rule.
        parent = parent[:-1]
    unknown = str(place[-1]).lower()
    siblings = [key[-1] for key in known if key[:-1] == parent and key[-1] != place[-1]]
    if nearest := get_close_matches(unknown, siblings, n=1):
        return f"Did you mean {'.'.join([*parent, nearest[0]])}?"
    elsewhere = [key for key in known if key[:-1] != parent]
    if misplaced := [key for key in elsewhere if unknown in (key[-1], ".".join(key))]:
        return f"Did you mean {'.'.join(misplaced[0])}? In a file, indentation makes the dots."
    return f"The keys here are {', '.join(siblings)}."
