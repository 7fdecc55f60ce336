"""Says why a file gave nothing to learn or to score, and which columns it has."""

import json
from collections.abc import Iterator
from itertools import islice

from snowstream.messages.display import json_line
from snowstream.stream.fold import Fold

MAX_NAMED_COLUMNS = 50


def no_labelled_row(name: str, sample: list[bytes], fold: Fold) -> str:
    settings, board = fold.settings.input, fold.scoreboard
    rejected = board.rejected.total()
    messages = (json.loads(json_line(value)) for value in sample)
    columns = dict.fromkeys(path for message in messages for path in _paths(message, ""))
    if not columns:
        cause = f"its {rejected:,} row(s) are bad or empty" if rejected else "it has no examples"
        return f"{name} has no labelled row: {cause}."
    listed = ", ".join(islice(columns, MAX_NAMED_COLUMNS))
    if len(columns) > MAX_NAMED_COLUMNS:
        listed += f" and {len(columns) - MAX_NAMED_COLUMNS:,} more"
    if settings.label not in columns:
        advice = (
            f"Labels are expected in {settings.label!r}: rename a column, or name the right one "
            "when you train, with --set input.label=COLUMN."
        )
    elif rejected:
        advice = f"{rejected:,} row(s) were rejected, for the reasons above."
    elif not board.examples:
        advice = "A row with nothing but an id and a label is no example: add its fields."
    elif settings.label_when:
        advice = f"No row has both a {settings.label!r} and what input.label_when asks for."
    else:
        advice = f"The column {settings.label!r} is empty."
    return f"{name} has no labelled row. Its columns are: {listed}. {advice}"


def _paths(value: object, prefix: str) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else ():
        if isinstance(item, dict):
            yield from _paths(item, f"{prefix}{key}.")
        else:
            yield prefix + key
