"""Says why a file gave nothing to learn or to score, and which columns it has."""

from snowstream.checks.envelopes import envelope_cautions
from snowstream.checks.paths import all_paths
from snowstream.files.formats import format_of_name
from snowstream.files.options import Format
from snowstream.messages.display import some
from snowstream.model.fold import Fold

MAX_NAMED_COLUMNS = 50


def nothing_scored(name: str, sample: list[bytes], fold: Fold) -> str:
    settings, board = fold.settings.input, fold.scoreboard
    rejected = board.rejected.total()
    columns = list(all_paths(sample, settings.envelope))
    targets = fold.settings.all_targets.values()
    has_label = any(f"{path}.".startswith(f"{x.label}.") for path in columns for x in targets)
    label = " or ".join(repr(target.label) for target in targets)
    key = "targets.NAME.label" if fold.settings.targets else "input.label"
    if rejected and (has_label or not columns):
        others = " The others have no label." if board.examples else ""
        return (
            f"{name} has no usable row: {rejected:,} row(s) are bad, for the reasons above.{others}"
        )
    if not columns:
        return f"{name} has no labelled row: it has no examples."
    if cautions := envelope_cautions(settings, sample):
        return f"{name} has no labelled row. {cautions[0]}"
    if not has_label:
        advice = (
            f"Labels are expected in {label}: rename a column, or name the right one "
            f"when you train, with --set {key}=COLUMN."
        )
        if format_of_name(name) in (Format.CSV, None):
            advice += " If those are a row's values, the header is missing: use --columns."
    elif not board.examples:
        advice = "A row with nothing but an id and a label is no example: add its fields."
    elif board.events["unlearnable"]:
        return f"{name} has no label that can be learned. Check network.labels and max_labels."
    elif any(None in x.map.values() for x in targets) or fold.settings.learning.exclude:
        advice = (
            f"The column {label} is empty, or labels.map or learning.exclude leaves out "
            "all that it holds."
        )
    elif settings.label_when:
        advice = f"No row has both a {label} and what input.label_when asks for."
    else:
        advice = f"The column {label} is empty."
    listed = some(columns, MAX_NAMED_COLUMNS)
    return f"{name} has no labelled row. Its columns are: {listed}. {advice}"
