class Example:
    candidates: list[str] | None
    revision: int
