"""The flags of every command that reads a file of examples."""

import csv
import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated, Any, TypeVar, cast

import typer

from snowstream.files.options import MAX_BAD_PERCENT, FileOptions, Format

_Command = TypeVar("_Command", bound=Callable[..., None])

_option = partial(typer.Option, rich_help_panel="Reading the file")


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise typer.BadParameter("expected an encoding, such as cp1252 or utf-16") from None
    return name


def _separator(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text) != 1 or text in '"\\\r\n':
        raise typer.BadParameter("expected one character that is not a quote, or the word tab")
    return text


def _names(text: str) -> list[str]:
    names = [name.strip() for row in csv.reader(text.splitlines()) for name in row]
    if not any(names):
        raise typer.BadParameter("expected names between commas", param_hint="--columns")
    return names


def _from_flags(
    format_: Annotated[
        Format | None,
        _option("--format", metavar="NAME", help=f"One of {', '.join(Format)}. Default: detected."),
    ] = None,
    columns: Annotated[
        str | None, _option(metavar="A,B,...", help="Name the columns of a table with no header.")
    ] = None,
    separator: Annotated[
        str | None, _option(metavar="CHAR", parser=_separator, help="Default: detected.")
    ] = None,
    encoding: Annotated[
        str | None, _option(metavar="NAME", parser=_encoding, help="Default: detected.")
    ] = None,
    sheet: Annotated[
        str | None, _option(metavar="NAME", help="Which of a workbook's sheets to read.")
    ] = None,
    max_bad_rows: Annotated[
        float, _option(min=0, max=100, metavar="PERCENT", help="Fail if more of the rows are bad.")
    ] = MAX_BAD_PERCENT,
) -> FileOptions:
    names = None if columns is None else _names(columns)
    return FileOptions(format_, encoding, separator, names, sheet, max_bad_rows)


def with_file_options(command: _Command) -> _Command:
    """Shows Typer these flags in place of the command's parameter `options`."""
    flags = inspect.signature(_from_flags).parameters
    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "options"
    ]

    @wraps(command)
    def run(**arguments: Any) -> None:
        options = _from_flags(**{name: arguments.pop(name) for name in flags})
        command(**arguments, options=options)

    parameters = [*own, *flags.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return cast(_Command, run)
