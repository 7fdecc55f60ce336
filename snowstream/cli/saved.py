"""`inspect`, `explain`, `export` and `import`: what is inside a saved model."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from snowstream.cli.common import (
    AsJson,
    Assignments,
    ConfigFile,
    configure,
    console,
    for_each_target,
    print_json,
    print_result,
    progress_bar,
)
from snowstream.cli.files import ModelOut, SavedModel
from snowstream.cli.reporting import summaries_of
from snowstream.config.loading import DEFAULT_FILE
from snowstream.errors import Rejected, UsageError
from snowstream.files.options import STDIN
from snowstream.files.outputs import check_outputs, write_output
from snowstream.files.snow.exchange import export_targets, import_network, settings_left_behind
from snowstream.files.snow.lexicon import NO_LEXICON, read_lexicon
from snowstream.files.snow.network_files import format_targets
from snowstream.messages.display import counted, printable
from snowstream.messages.limits import MAX_MESSAGE_BYTES
from snowstream.messages.settings import DecisionSettings
from snowstream.model.model import Model
from snowstream.model.results import by_target, result_of
from snowstream.model.saved import load_one, load_saved
from snowstream.reports.contents import contents_of, print_contents
from snowstream.reports.explanations import explanation_of, print_explanation
from snowstream.reports.terminal import print_heading

log = logging.getLogger(__name__)


def inspect(
    path: SavedModel,
    top: Annotated[
        int, typer.Option(min=0, max=1000, metavar="N", help="Features to show for each label.")
    ] = 8,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Show a saved model's settings, labels and strongest features."""
    config = configure(config_file, assignments)
    with progress_bar() as show:
        show("Reading", None)
        models = load_saved(path)
        summaries = summaries_of(models, config)
        contents = contents_of(models, summaries, top)
    if as_json:
        for caution in (each for summary in summaries for each in summary.cautions()):
            log.warning("%s", caution)
        print_json(contents)
    else:
        print_contents(console, contents, summaries)


def explain(
    path: SavedModel,
    message: Annotated[str, typer.Argument(metavar="MESSAGE", help="A JSON object; - is stdin.")],
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Show each feature's part in one prediction."""
    config = configure(config_file, assignments)
    fold = load_one(path).fold
    fold.set_rules(DecisionSettings(thresholds=config.output.thresholds), config.targets)
    for caution in fold.rule_cautions():
        log.warning("%s", caution)
    is_piped = message == STDIN
    value = sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1) if is_piped else os.fsencode(message)
    try:
        example = fold.reader.read(value)
    except Rejected as error:
        raise UsageError(
            f'MESSAGE: {error}\nGive one message in quotes, such as \'{{"text": "Win a prize"}}\', '
            "or - to read it from stdin."
        ) from None
    fold.predict(example)
    explanations = for_each_target(
        fold.settings.all_targets, lambda name: explanation_of(fold.head(name), example)
    )
    if as_json:
        print_json(by_target({}, explanations))
        return
    for name, explanation in explanations.items():
        print_heading(console, name, fold.head(name).task)
        print_explanation(console, explanation, fold.head(name))


def export(
    path: SavedModel,
    lexicon_file: Annotated[
        Path | None,
        typer.Option("--lexicon", metavar="FILE", help="Write the names behind the numbers here."),
    ] = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Print a model as a SNoW network file."""
    configure(config_file, assignments)
    check_outputs({"--lexicon": lexicon_file}, [path, config_file or DEFAULT_FILE])
    with progress_bar() as show:
        show("Exporting", None)
        model = load_one(path)
        targets, lexicon = export_targets(model.fold.core)
    if lexicon_file:
        write_output(lexicon_file, [lexicon.model_dump_json().encode(), b"\n"])
    elif lexicon != NO_LEXICON:
        log.warning("Named labels and features are numbered. --lexicon FILE keeps their names.")
    if keys := settings_left_behind(model.settings, lexicon):
        log.warning(
            "A network file has no place for %s. For the same predictions, import it with the "
            "config that it was trained with.",
            ", ".join(keys),
        )
    if as_json:
        print_json(result_of([model]) | {"network": "".join(format_targets(targets))})
    else:
        sys.stdout.writelines(format_targets(targets))
        sys.stdout.flush()


def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A SNoW network file; - is stdin.")],
    out: ModelOut,
    lexicon_file: Annotated[
        Path | None,
        typer.Option("--lexicon", metavar="FILE", help="The names, from `export --lexicon`."),
    ] = None,
    config_file: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Make a model of a SNoW network file."""
    config = configure(config_file, assignments)
    check_outputs({"--out": out}, [file, lexicon_file, config_file or DEFAULT_FILE])
    with progress_bar() as show:
        show("Importing", None)
        lexicon = read_lexicon(lexicon_file) if lexicon_file else NO_LEXICON
        model = Model(import_network(file, lexicon, config.model_settings), config.model)
        write_output(out, model.encode())
    core = model.fold.core
    sentence = (
        f"Saved a model of {counted(len(core.labels), 'label')} and "
        f"{counted(core.link_count, 'link')} as {printable(str(out))}."
    )
    result = result_of([model]) | {"labels": core.labels, "links": core.link_count}
    print_result(result, sentence, as_json)
