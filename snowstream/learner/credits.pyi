from collections.abc import Iterable
from typing import TypeAlias

from snowstream.learner.breakdown import Part

class Credit:
    """What one field adds to a prediction."""

Credits: TypeAlias = dict[tuple[str, str], Credit]  # Keyed as `MessageReader.field_values` is.

def by_field(parts: Iterable[Part]) -> Credits:
    """A field that adds nothing is left out."""
