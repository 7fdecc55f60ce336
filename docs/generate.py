"""Rewrites the references in configuration.md and metrics.md from the code.

After changing a setting or a series, run `python docs/generate.py`.
"""

import ast
import json
from collections.abc import Iterator
from functools import cache
from inspect import cleandoc, getsource
from itertools import pairwise
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo

from snowstream.config import Config
from snowstream.config.problems import sections_in
from snowstream.model.settings import ModelSettings
from snowstream.monitoring.metrics import ALL_TASKS, SERIES, Series
from snowstream.settings import Seconds, Section, format_duration

MARK = "<!-- The rest is written by docs/generate.py, from the code. -->"
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
DURATION_PARSER = Seconds.__metadata__[0]


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in line) + " |"
        for line in lines
    )


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if DURATION_PARSER in field.metadata:
        return f"`{format_duration(value)}`"
    if value and any(sections_in(field.annotation)):
        return "see below"
    return f"`{value}`" if value and isinstance(value, str | Path) else f"`{json.dumps(value)}`"


def values_of(field: FieldInfo) -> str:
    """The choices or the range, where the code has either."""
    if DURATION_PARSER in field.metadata:
        return "a duration"
    schema = TypeAdapter(field.annotation).json_schema()
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{choice}`" for choice in choices)
    return ", ".join(
        f"{sign} {getattr(rule, name):,.10g}"
        for rule in field.metadata
        for name, sign in BOUNDS.items()
        if hasattr(rule, name)
    )


def is_section(field: FieldInfo) -> bool:
    return isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)


def describe(section: type[BaseModel], path: str = "") -> Iterator[str]:
    prefix, fields = f"{path}." if path else "", section.model_fields
    kind = f" with `rule: {fields['rule'].default}`" if "rule" in fields else ""
    if path.endswith("[]") and not kind:
        kind = f" with {' and '.join(f'`{name}`' for name in fields)}"
    yield f"### `{path}`{kind}" if path else "### Top level"
    notes = [cleandoc(section.__doc__ or "")]
    if path.removesuffix(".NAME") in ModelSettings.model_fields:
        notes.append("These are **model's settings**.")
    if any(notes):
        yield " ".join(notes).strip()
    keys = {prefix + name: field for name, field in fields.items()}
    rows = [
        [
            f"`{key.rpartition('[].')[2]}`",
            default_of(field),
            values_of(field),
            meaning(section, key),
        ]
        for key, field in keys.items()
        if not is_section(field)
    ]
    yield table(["key", "default", "values", "meaning"], rows)
    for key, field in keys.items():
        if default_of(field) == "see below" and not is_section(field):
            yield f"By default, `{key}` is:"
            yield "\n".join(["```yaml", *map(list_item, field.default), "```"])
        for inner in sections_in(field.annotation):
            yield from describe(inner, key + inner_suffix(field))


def inner_suffix(field: FieldInfo) -> str:
    return "" if is_section(field) else ".NAME" if get_origin(field.annotation) is dict else "[]"


@cache
def docstrings_of(section: type[BaseModel]) -> dict[str, str]:
    """Of its fields. pydantic could read them, but would then do so at every start."""
    return {
        field.target.id: cleandoc(after.value.value)
        for kind in reversed(section.__mro__)
        if issubclass(kind, Section)
        for field, after in pairwise(ast.parse(getsource(kind)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def meaning(section: type[BaseModel], key: str) -> str:
    if text := docstrings_of(section).get(key.rpartition(".")[2]):
        return text
    raise SystemExit(f"The setting {key} needs a docstring.")


def list_item(section: Any) -> str:
    keys = {"rule": section.rule} | section.model_dump(mode="json", exclude_defaults=True)
    return f"- {json.dumps(keys).replace(chr(34), '')}"


def tasks_of(series: Series) -> str:
    return "any task" if series.tasks == ALL_TASKS else ", ".join(series.tasks)


def series_reference() -> Iterator[str]:
    for kind, suffix in (("counter", "_total"), ("gauge", "")):
        yield f"### {kind.capitalize()}s"
        rows = [
            [
                f"`snowstream_{each.name}{suffix}`",
                ", ".join(each.labels),
                tasks_of(each),
                each.meaning,
            ]
            for each in SERIES
            if each.kind == kind
        ]
        yield table(["series", "further labels", "for each target of", "meaning"], rows)


def files() -> dict[Path, str]:
    references = {"configuration.md": describe(Config), "metrics.md": series_reference()}
    pages = {Path(__file__).with_name(name): parts for name, parts in references.items()}
    return {
        path: "\n\n".join([path.read_text("utf-8").partition(MARK)[0] + MARK, *parts]) + "\n"
        for path, parts in pages.items()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, "utf-8")
