"""The note by which a replay knows that an unfinished one is its own."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from snowstream.model.settings import ModelSettings


class ReplayRequest(BaseModel):
    """All that a replay was asked for."""

    pipeline: str
    since: int | None
    until: int | None
    source: str
    settings: dict[str, Any]
    """In full, as a snapshot stores them."""
    given: dict[str, Any] | None = None
    """Those that the user gave."""
    skip: list[str] = []

    @staticmethod
    def read(path: Path) -> "ReplayRequest | None":
        try:
            stored = json.loads(path.read_bytes())
            if isinstance(stored, list):  # As release 0.1.0 wrote it.
                stored = dict(zip(ReplayRequest.model_fields, stored, strict=False))
            return ReplayRequest.model_validate(stored)
        except (OSError, ValueError):
            return None

    def is_repeated_by(self, other: "ReplayRequest", given: ModelSettings) -> bool:
        """Only the keys that the user gave are compared, since an upgrade may change defaults."""
        apart = {"settings", "given"}
        return (
            self.model_dump(exclude=apart) == other.model_dump(exclude=apart)
            and self.given in (None, other.given)
            and not given.differences_from(ModelSettings.from_stored(self.settings))
        )
