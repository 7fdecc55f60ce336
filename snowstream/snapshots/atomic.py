"""Writes a file so that a crash leaves the old one or the new one, never a part."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

UNFINISHED_SUFFIX = ".unfinished"


def write_atomically(path: Path, blocks: Iterable[bytes]) -> None:
    """Only its owner can read the file: a model holds users' words."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(UNFINISHED_SUFFIX, f".{path.name[:100]}.", path.parent)
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.writelines(blocks)
            stream.flush()
            os.fsync(descriptor)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
