from collections.abc import Mapping

from snowstream.learner.example import Example
from snowstream.messages.settings import InputSettings

class Message(Example):
    id: str | None
    label: str | None
    has_id: bool
    is_json: bool
    is_bare_label: bool
    def feature_names(self) -> dict[str, list[str]]: ...

class MessageReader:
    def __init__(self, settings: InputSettings) -> None: ...
    def read(self, value: bytes, key: bytes | None = None) -> Message: ...
    def read_fields(self, fields: Mapping[str, object]) -> Message: ...
