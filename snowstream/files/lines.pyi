from collections.abc import Iterator
from io import BufferedReader

def line_blocks(stream: BufferedReader) -> Iterator[list[bytes]]:
    """Lines without their ends, as soon as they come. One beyond the limit is cut just past it."""

def text_lines(stream: BufferedReader) -> Iterator[tuple[int, str | None]]:
    """Each line with its number; None for one that is too long. Stray bytes become surrogates."""
