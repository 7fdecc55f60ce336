"""What the commands share: their options, their output and their progress bars."""

import json
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from snowstream.brokers import connect
from snowstream.config import Config, load_config
from snowstream.config.schema import check_name
from snowstream.errors import UsageError
from snowstream.files.options import display_name
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.skipping import OffsetRange
from snowstream.messages.targets import about_target
from snowstream.monitoring.logs import configure_logs, stderr_console

log = logging.getLogger(__name__)

# Where there is no terminal to draw a bar on, progress is logged this often.
PROGRESS_LOG_SECONDS = 10

# A file's bad rows are all counted, and this many are named.
MAX_NAMED_BAD_ROWS = 20

_Result = TypeVar("_Result")

ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Default: config.yaml here, if there is one."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override one key. The value is YAML."),
]
Skips = Annotated[
    list[str] | None,
    typer.Option(
        "--skip", metavar="TOPIC/PARTITION/OFFSETS", help="Leave out the input that an error names."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]

# Users' text is never read as markup. It still needs `printable`.
console = Console(highlight=False, markup=False, emoji=False)


def model_name(text: str) -> str:
    try:
        return check_name(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def offset_ranges(texts: list[str] | None) -> list[OffsetRange]:
    try:
        return list(map(OffsetRange.parse, texts or []))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--skip") from None


def configure(file: Path | None, assignments: list[str] | None) -> Config:
    config = load_config(file, assignments or [])
    configure_logs(config.logs)
    return config


@contextmanager
def existing_pipeline(config: Config) -> Iterator[Pipeline]:
    with closing(connect(config.broker)) as broker:
        yield Pipeline.find(config, broker)


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result), flush=True)


def print_result(result: Mapping[str, object], sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        console.print(sentence, soft_wrap=True)


def for_each_target(names: Iterable[str], work: Callable[[str], _Result]) -> dict[str, _Result]:
    """A target whose work fails is left out with a warning. If all fail, so does the command."""
    results, problems = {}, []
    for name in names:
        try:
            results[name] = work(name)
        except UsageError as error:
            problems.append(about_target(name, str(error)))
    if not results:
        raise UsageError("\n".join(problems))
    for problem in problems:
        log.warning("%s", problem)
    return results


def stop_on_signals(then: Callable[[], object] = lambda: None) -> threading.Event:
    """An event that SIGTERM and Ctrl-C set. Poll it: a handler must not meet a `wait`'s lock."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if not stop.is_set():
            stop.set()
            then()

    signal.signal(signal.SIGTERM, handle)
    signal.signal(signal.SIGINT, handle)
    return stop


class BadRows:
    """Counts a file's bad rows, and names the first of them in the log."""

    def __init__(self, file: str) -> None:
        self.file = display_name(file)
        self.count = 0

    def add(self, line: int, reason: str) -> None:
        self.count += 1
        if self.count <= MAX_NAMED_BAD_ROWS:
            log.warning("%s, line %d: %s.", self.file, line, reason.rstrip("."))
        elif self.count == MAX_NAMED_BAD_ROWS + 1:
            log.warning("%s has more bad rows. They are counted, and not named.", self.file)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float | None], None]]:
    """Gives a function to call with what is being done, and the share done if that is known."""
    columns = (
        TextColumn("{task.description}", markup=False),
        *(BarColumn(), TaskProgressColumn(), TimeRemainingColumn()),
    )
    is_drawn, logged_at = stderr_console.is_terminal, time.monotonic()
    with Progress(*columns, console=stderr_console, transient=True, disable=not is_drawn) as bar:
        task = bar.add_task("", total=None)

        def show(doing: str, share: float | None) -> None:
            nonlocal logged_at
            bar.update(task, description=doing, total=None if share is None else 1, completed=share)
            if not is_drawn and time.monotonic() - logged_at >= PROGRESS_LOG_SECONDS:
                log.info("%s%s", doing, "" if share is None else f": {share:.0%}")
                logged_at = time.monotonic()

        yield show
