from snowstream.brokers.interface import Record
from snowstream.journal.entry import Slice
from snowstream.model.answers import Lesson
from snowstream.model.feed import Feed
from snowstream.registry.framing import Decoder

class EntryFeed(Feed):
    # If `until` stopped it, how many of the entry's records lie before that.
    stopped_at: int | None
    def __init__(
        self,
        slices: list[Slice],
        written_at: int,
        partition_times: dict[str, int],
        skip: int = 0,
        until: int | None = None,
        decoder: Decoder | None = None,
        lessons: list[Lesson] | None = None,
    ) -> None: ...

def reaches(slices: list[Slice], written_at: int, time: int) -> bool: ...
def cut(
    lists: list[list[Record]],
    lagging: list[bool],
    written_at: int,
    max_records: int,
    max_bytes: int,
) -> list[int]: ...
