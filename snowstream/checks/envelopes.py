"""Envelopes that the settings do not open, and decimals that came without their scale."""

import json
import re
from binascii import a2b_base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from snowstream.errors import Rejected
from snowstream.messages.display import some
from snowstream.messages.reader import MessageReader, open_envelope
from snowstream.messages.settings import RECORD_KEY, EnvelopeKind, InputSettings
from snowstream.messages.targets import UNNAMED

# So many messages show their form, in a few milliseconds.
MAX_MESSAGES = 200

MAX_NAMED = 12

# 28 digits. Hashes and UUIDs are longer.
MAX_DECIMAL_BYTES = 12
# Of random tokens, half would be negative numbers.
MIN_POSITIVE_SHARE = 0.9
# It takes this many to tell decimals from words and codes, where no envelope gives a hint.
MIN_DISTINCT_VALUES = 20

_NAMES = {"debezium": "Debezium's change events", "connect": "in Kafka Connect's envelope"}
_ENVELOPE_PATH = re.compile(r"^(payload\.)?(after\.)?")


def envelope_cautions(
    settings: InputSettings, values: Sequence[bytes], keys: Sequence[bytes | None] = ()
) -> list[str]:
    """With the config to use. It quotes columns' names, and none of their values."""
    opened = _opened(values)
    kinds = Counter(kind for kind, _ in opened)
    kind = max(kinds, key=kinds.__getitem__, default="none")
    columns = [*{column: None for found, row in opened if found == kind for column in row}]
    if kind == "none" or not columns:
        return []
    config = _config_for(settings, kind, columns, keys)
    if settings.envelope not in (kind, "debezium"):
        has_label = (
            UNNAMED not in settings.targets or config.get("label", settings.label) in columns
        )
        label = "" if has_label else ", label: COLUMN"
        return [
            f"The messages are {_NAMES[kind]}, and input.envelope is {settings.envelope}. So a "
            "row is predicted at each change, and its decimals and times may be misread. Use "
            f"`input: {{{_flow(config)}{label}}}`. Paths are then the row's: "
            f"{some(columns, MAX_NAMED)}. A model that has begun needs `snowstream replay`."
        ]
    if "id" in config:
        return [
            f"The rows have no {settings.id!r}, so no update can be matched to its row. Point "
            f"input.id at the primary key: `input: {{{_flow({'id': config['id']})}}}`."
        ]
    return []


def _opened(values: Sequence[bytes | None]) -> list[tuple[EnvelopeKind, dict[str, object]]]:
    opened = []
    for value in values[:MAX_MESSAGES]:
        with suppress(Rejected):
            opened.append(open_envelope(value or b"", "debezium"))
    return opened


def _config_for(
    settings: InputSettings, kind: str, columns: list[str], keys: Sequence[bytes | None]
) -> dict[str, str]:
    config = {"envelope": kind}
    for role, path in settings.reserved.items():
        column = _ENVELOPE_PATH.sub("", path)
        if column != path and column in columns and role in InputSettings.model_fields:
            config[role] = column
    id_ = config.get("id", settings.id)
    if id_ not in (None, RECORD_KEY) and str(id_).partition(".")[0] not in columns:
        named = [column for _, key in _opened(keys[:1]) for column in key]
        if len(named) == 1 and named[0] in columns:
            config["id"] = named[0]
        elif kind == "debezium":
            config["id"] = RECORD_KEY if any(keys) else "COLUMN"
    return config


def _flow(config: dict[str, str]) -> str:
    """As YAML reads it."""
    plain = re.compile(r"(?!(?i:null|true|false|yes|no|on|off)\Z)[$A-Za-z_]\w*", re.ASCII)
    return ", ".join(
        f"{k}: {v if plain.fullmatch(v) else json.dumps(v)}" for k, v in config.items()
    )


def decimal_cautions(settings: InputSettings, values: Sequence[bytes]) -> list[str]:
    reader = MessageReader(settings)
    texts: defaultdict[str, set[object]] = defaultdict(set)
    for value in values[:MAX_MESSAGES]:
        with suppress(Rejected):
            reader.read(value)
            for path, found in reader.field_values().values():
                texts[path].update(found if isinstance(found, list) else [found])
    is_debezium = any(kind == "debezium" for kind, _ in _opened(values[:1]))
    paths = [
        path
        for path, found in texts.items()
        if settings.fields.get(path) not in ("category", "text")
        and _are_decimals(found - {None}, is_debezium)
    ]
    if not paths:
        return []
    return [
        f"The values of {some(paths, MAX_NAMED)} look like decimals in base64, as Kafka Connect "
        "writes them. Their scale is only in a schema, so they are read as words. Set "
        "decimal.handling.mode=double in Debezium's connector, or send schemas and set "
        "input.envelope. If they are codes, make them a `category` in input.fields."
    ]


def _are_decimals(texts: set[object], is_debezium: bool) -> bool:
    strings = [text for text in texts if isinstance(text, str)]
    try:
        numbers = [a2b_base64(text, strict_mode=True) for text in strings]
    except ValueError:
        return False
    if not numbers or len(strings) < len(texts) or not all(map(_is_unscaled, numbers)):
        return False
    is_padded = any(text.endswith("=") for text in strings)
    if is_padded and is_debezium:
        return True
    tails = "".join(text[1:] for text in strings)
    is_mixed = all(re.search(kind, tails) for kind in ("[A-Z]", "[a-z]", "[0-9]"))
    is_positive = sum(number[0] < 0x80 for number in numbers) >= MIN_POSITIVE_SHARE * len(numbers)
    has_lengths = len(set(map(len, numbers))) > 1
    is_like = (is_padded and has_lengths) or (is_mixed and is_positive)
    return is_like and len(numbers) >= MIN_DISTINCT_VALUES


def _is_unscaled(number: bytes) -> bool:
    """Java writes one in as few bytes as hold its sign."""
    is_padded = len(number) > 1 and (number[0], number[1] >> 7) in ((0, 0), (0xFF, 1))
    return 0 < len(number) <= MAX_DECIMAL_BYTES and not is_padded
