from collections.abc import Iterable

class Feed: ...

class RowFeed(Feed):
    def __init__(
        self,
        values: list[bytes],
        lines: Iterable[int],
        source: str,
        keys: list[bytes | None] | None = None,
    ) -> None: ...
