from snowstream.brokers.interface import Record
from snowstream.errors import Rejected
from snowstream.registry.schemas import Reader, Unusable

KEY_HEADER: str
VALUE_HEADER: str

def schema_ids(records: list[Record]) -> set[str]: ...
def value_schema_id(record: Record) -> str | None: ...

class Decoder:
    def __init__(
        self,
        readers: dict[str, Reader | Unusable],
        example_keys_matter: bool = False,
        label_keys_matter: bool = False,
    ) -> None: ...
    def decode(
        self, record: Record, holds_labels: bool = False
    ) -> tuple[bytes | None, bytes | None, Rejected | None]: ...
