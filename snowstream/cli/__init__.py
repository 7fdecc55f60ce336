"""The `snowstream` command."""

import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from snowstream.cli import compare, demo, doctor, files, models, predict, saved, service, topics
from snowstream.errors import SnowstreamError
from snowstream.monitoring.logs import report_failure

COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Try it": [demo.demo, demo.generate],
    "Work with files": [files.train, files.test, predict.predict],
    "Look inside a model": [saved.inspect, saved.explain, saved.export, saved.import_],
    "Serve": [service.run, topics.send, topics.tail, models.status, doctor.doctor],
    "Retrain": [models.replay, compare.compare, models.promote, models.delete],
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"snowstream {version('snowstream')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """A classifier that lives on a Kafka topic, and learns as labels come."""


def main() -> None:
    try:
        app(prog_name="snowstream")
    except SnowstreamError as error:
        report_failure(str(error))
        sys.exit(error.exit_status)
