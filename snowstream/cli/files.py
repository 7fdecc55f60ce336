"""`train` and `test`: a model and a file, with no broker."""

import logging
from collections import deque
from pathlib import Path
from typing import Annotated

import typer

from snowstream.cli.common import (
    AsJson,
    Assignments,
    BadRows,
    ConfigFile,
    configure,
    console,
    print_json,
    progress_bar,
)
from snowstream.cli.file_options import with_file_options
from snowstream.cli.reporting import ReportFile, report_summary, summaries_of
from snowstream.config import Config
from snowstream.config.loading import DEFAULT_FILE
from snowstream.files.options import NO_OPTIONS, FileOptions, display_name
from snowstream.files.outputs import check_outputs, write_output
from snowstream.files.passes import FilePass
from snowstream.files.predictions import write_predictions, writer_for
from snowstream.learner.core import Core
from snowstream.messages.display import counted, printable
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.model.results import result_of
from snowstream.model.saved import load_one
from snowstream.reports.summary import Summary
from snowstream.reports.terminal import print_summary

log = logging.getLogger(__name__)

ExamplesFile = Annotated[
    str, typer.Argument(metavar="FILE", help="A file of examples; - is stdin.")
]
SavedModel = Annotated[
    Path, typer.Argument(metavar="PATH", help="A saved model, or a model's folder of snapshots.")
]
ModelOut = Annotated[Path, typer.Option("--out", metavar="PATH", help="Where to save the model.")]

_METHODS = {
    True: "Each example was predicted before its label was learned.",
    False: "The model learned nothing from this file.",
}


@with_file_options
def train(
    file: ExamplesFile,
    out: ModelOut,
    rounds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Passes over the file. The first is scored.")
    ] = 1,
    report: ReportFile = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Predict each row of a file and then learn it, as the service would, and save the model."""
    config = configure(config_file, assignments)
    check_outputs({"--out": out, "--report": report}, [file, config_file or DEFAULT_FILE])
    model = Model(Fold(config.model_settings), config.model)
    model.fold.set_rules(config.output, config.targets)
    with progress_bar() as show:
        run = FilePass(model.fold, file, BadRows(file).add, show, options)
        run.train(rounds)
        run.check_losses("No model was saved.")
        show("Saving", None)
        for joiner in model.fold.joiners:
            joiner.pending.forget_labelled()  # No correction can reach a saved model.
        write_output(out, model.encode())
    general = [*run.field_cautions(()), *model.fold.rule_cautions()]
    summaries = summaries_of([model], config, run, general)
    report_summary(report, f"Training on {_title(file)}", _METHODS[True], summaries)
    _conclude(model, summaries, f"Saved the model as {out}.", as_json)


@with_file_options
def test(
    path: SavedModel,
    file: ExamplesFile,
    learn: Annotated[
        bool, typer.Option("--learn", help="Learn each row once it is scored. PATH stays as it is.")
    ] = False,
    predictions: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write them here: JSON Lines, .csv, .tsv or .msgpack."),
    ] = None,
    report: ReportFile = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Score a saved model on a file."""
    config = configure(config_file, assignments)
    outputs = {"--predictions": predictions, "--report": report}
    check_outputs(outputs, [path, file, config_file or DEFAULT_FILE])
    model = load_for_file(path, config, is_learning=learn)
    with progress_bar() as show:
        run = FilePass(model.fold, file, BadRows(file).add, show, options)
        if predictions:
            writer = writer_for(predictions, config.output, model.name)
            write_predictions(
                predictions, run.test(writer), config.output, model.settings.all_targets
            )
        else:
            deque(run.test(None), maxlen=0)
    board = model.fold.scoreboard
    but = f", but for {counted(board.rejected.total(), 'bad row')}" if board.rejected else ""
    written = f"Wrote the predictions to {predictions}{but}."
    has_predictions = predictions and board.examples
    run.check_labelled(f"{written} Only the scoring is missing: " if has_predictions else "")
    if predictions:
        log.info("%s", written)
    run.check_losses("A score on the others might mislead.")
    included = config.output.include if predictions else ()
    general = [*run.field_cautions(included), *model.fold.rule_cautions()]
    summaries = summaries_of([model], config, run, general)
    report_summary(report, f"{path.name} tested on {_title(file)}", _METHODS[learn], summaries)
    _conclude(model, summaries, "", as_json)


def load_for_file(path: Path, config: Config, is_learning: bool) -> Model:
    """A saved model's network with an empty scoreboard, so that the counts are the file's."""
    saved = load_one(path)
    config.model_settings.require_agreement(
        saved.settings,
        str(path),
        "Take these keys out of the config, or name another with --config. "
        "To use the new ones, train a new model.",
    )
    model = Model(Fold(saved.settings, *saved.fold.networks), saved.name)
    for head in model.fold.heads:
        head.is_learning = is_learning
        if isinstance(head.network, Core):
            head.network.updates_cloud_confidences = False
    model.fold.set_rules(config.output, config.targets)
    return model


def _title(file: str) -> str:
    return Path(display_name(file)).name


def _conclude(model: Model, summaries: list[Summary], last_words: str, as_json: bool) -> None:
    if as_json:
        for caution in (each for summary in summaries for each in summary.cautions()):
            log.warning("%s", caution)
        print_json(result_of([model], {each.name: each.as_json() for each in summaries}))
        return
    for summary in summaries:
        print_summary(console, summary, was_learning=model.fold.heads[0].is_learning)
    totals = max((each.scores.tally.totals for each in summaries), key=lambda x: x["scored"])
    kind = "unscored" if totals["unlearnable"] or totals["excluded"] else "unlabelled"
    unscored = {
        "bad row": model.fold.scoreboard.rejected.total(),
        f"{kind} row": totals["examples"] - totals["scored"],
    }
    left_out = " and ".join(counted(count, noun) for noun, count in unscored.items() if count)
    if closing := f"{f'Left out {left_out}. ' if left_out else ''}{last_words}".strip():
        console.print(f"\n{printable(closing)}", soft_wrap=True)
