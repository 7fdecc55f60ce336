"""`predict`: a saved model's answers for a file that needs no labels."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from snowstream.cli.common import (
    AsJson,
    Assignments,
    BadRows,
    ConfigFile,
    configure,
    print_result,
    progress_bar,
)
from snowstream.cli.file_options import with_file_options
from snowstream.cli.files import ExamplesFile, SavedModel, load_for_file
from snowstream.config.loading import DEFAULT_FILE
from snowstream.errors import UsageError
from snowstream.files.options import NO_OPTIONS, FileOptions
from snowstream.files.outputs import check_outputs
from snowstream.files.passes import FilePass
from snowstream.files.predictions import write_predictions, writer_for
from snowstream.messages.display import counted, printable

log = logging.getLogger(__name__)


@with_file_options
def predict(
    path: SavedModel,
    file: ExamplesFile,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="OUT", help="JSON Lines, .csv, .tsv or .msgpack. Default: stdout."
        ),
    ] = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Print a saved model's prediction for each row of a file. It needs no labels."""
    config = configure(config_file, assignments)
    if as_json and not out:
        raise UsageError(
            "--json needs --out. Without it, the predictions are JSON Lines on stdout."
        )
    check_outputs({"--out": out}, [path, file, config_file or DEFAULT_FILE])
    model = load_for_file(path, config, is_learning=False)
    writer = writer_for(out, config.output, model.name)
    if out:
        with progress_bar() as show:
            run = FilePass(model.fold, file, BadRows(file).add, show, options)
            write_predictions(out, run.predict(writer), config.output)
    else:
        # No progress bar: it would be drawn among the predictions.
        run = FilePass(model.fold, file, BadRows(file).add, lambda *_: None, options)
        for chunk in run.predict(writer):
            sys.stdout.buffer.write(b"\n".join([*chunk, b""]))
            sys.stdout.buffer.flush()
    for caution in run.field_cautions(config.output.include):
        log.warning("%s", caution)
    run.check_losses("The others have their predictions.")
    if out:
        board = model.fold.scoreboard
        result = {"examples": board.examples, "rejected": board.rejected.total()}
        left_out = f" Left out {counted(result['rejected'], 'bad row')}." if board.rejected else ""
        sentence = f"Wrote {counted(board.examples, 'prediction')} to {out}.{left_out}"
        print_result(result, printable(sentence), as_json)
