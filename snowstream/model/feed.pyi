from collections.abc import Iterable

from snowstream.model.answers import Lesson

class Feed:
    taught: list[Lesson] | None

class RowFeed(Feed):
    def __init__(
        self,
        values: list[bytes],
        lines: Iterable[int],
        source: str,
        keys: list[bytes | None] | None = None,
    ) -> None: ...
