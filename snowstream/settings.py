"""What every section of the configuration is built from."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION_PART = r"(\d+(?:\.\d+)?) *(ms|[smhdw]) *"


class Section(BaseModel):
    """A frozen group of settings. Each field's docstring is its entry in the config reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
    )


def _parse_duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError("expected a duration such as 500ms, 10s, 5m, 1h30m or 7d")
    return sum(float(n) * SECONDS_PER_UNIT[unit] for n, unit in re.findall(_DURATION_PART, text))


def format_duration(seconds: float) -> str:
    """
    >>> format_duration(7 * 86400), format_duration(5400), format_duration(0.25)
    ('7d', '1.5h', '0.25s')
    """
    unit = next((unit for unit in "dhm" if seconds >= SECONDS_PER_UNIT[unit]), "s")
    return f"{seconds / SECONDS_PER_UNIT[unit]:g}{unit}"


Seconds = Annotated[float, BeforeValidator(_parse_duration), Field(gt=0)]
