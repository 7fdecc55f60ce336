"""Notices a file whose columns are named unlike those that a model learned from."""

from contextlib import suppress

from snowstream.errors import Rejected
from snowstream.learner.gate import FieldGate
from snowstream.messages.display import some
from snowstream.model.fold import Fold

MAX_MESSAGES_READ = 300
MAX_FIELDS_IN_WARNING = 8


def mismatch_cautions(fold: Fold, gates: list[FieldGate], sample: list[bytes]) -> list[str]:
    """`gates` are the model's, from before it saw the file."""
    used = list(dict.fromkeys(gate.path for gate in gates if gate.is_open))
    present: set[str] = set()
    for value in sample[:: len(sample) // MAX_MESSAGES_READ + 1]:
        with suppress(Rejected):
            present.update(field["path"] for field in fold.reader.read(value).contents())
    missing = [path for path in used if path not in present]
    strangers = sorted(present.difference(gate.path for gate in gates))
    # A rare field may be absent from a sample, so its absence alone says nothing.
    if not missing or not (strangers or missing == used):
        return []
    instead = f" It has {some(strangers, MAX_FIELDS_IN_WARNING)}, which the model never saw."
    return [
        f"A sample of this file lacks {some(missing, MAX_FIELDS_IN_WARNING)}, "
        "on which the model relies."
        f"{instead if strangers else ''} If columns were renamed, give them their old names."
    ]
