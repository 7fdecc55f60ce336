"""The `snowstream` command."""

import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from snowstream.errors import SnowstreamError

# By panel and name: each command's function, and its line in the list of commands.
COMMANDS = {
    "Try it": {
        "demo": ("demo.demo", "Watch the whole pipeline learn, on a throw-away broker."),
        "generate": ("demo.generate", "Print the demo's generated tickets."),
    },
    "Work with files": {
        "train": ("files.train", "Learn a file as the service would, and save the model."),
        "test": ("files.test", "Score a saved model on a file."),
        "predict": ("predict.predict", "Print a saved model's predictions for a file."),
    },
    "Look inside a model": {
        "inspect": ("saved.inspect", "Show its settings, labels and strongest features."),
        "explain": ("saved.explain", "Show each feature's part in one prediction."),
        "export": ("saved.export", "Print a model as a SNoW network file."),
        "import": ("saved.import_", "Make a model of a SNoW network file."),
    },
    "Serve": {
        "run": ("service.run", "Predict each message, and learn from labels."),
        "send": ("topics.send", "Send a file's rows to a topic."),
        "tail": ("topics.tail", "Print a topic's committed messages."),
        "status": ("models.status", "Show the serving model, and each shard's lag."),
        "doctor": ("doctor.doctor", "Check the setup, and show how messages are read."),
    },
    "Retrain": {
        "replay": ("models.replay", "Train a new model from the topics."),
        "compare": ("compare.compare", "Score models on the same examples."),
        "promote": ("models.promote", "Name the model that is to serve."),
        "delete": ("models.delete", "Remove a model's snapshots."),
    },
}
_FUNCTIONS = {name: where for each in COMMANDS.values() for name, (where, _) in each.items()}


class _LazyGroup(TyperGroup):
    """It lists stand-ins, and imports only the command that is run: all of them take long."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        module, function = _FUNCTIONS[str(name)].split(".")
        one = typer.Typer(add_completion=False)
        one.command(name)(getattr(import_module(f"{__name__}.{module}"), function))
        return name, typer.main.get_command(one), rest


app = typer.Typer(
    cls=_LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for panel, commands in COMMANDS.items():
    for name, (_, summary) in commands.items():
        app.command(name, help=summary, rich_help_panel=panel)(lambda: None)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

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
        from snowstream.monitoring.logs import report_failure

        report_failure(str(error))
        sys.exit(error.exit_status)
