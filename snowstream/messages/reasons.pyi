from typing import NotRequired, TypedDict

from snowstream.learner.credits import Credits
from snowstream.messages.reader import MessageReader

class Reason(TypedDict):
    """A field, and what it added: to a class's lead, to tags' log-odds, or to a number."""

    field: str
    value: object
    weight: float
    words: NotRequired[list[str]]
    """Of a text, the words, pairs and signs that spoke most for the label."""

def find_reasons(
    credits: Credits, reader: MessageReader, count: int, *, by_size: bool = False
) -> list[Reason]: ...
