"""Which characters make words, and how they fold, the same under every version of Python.

A model must read a message alike after Python is upgraded, so this rests on the Unicode 3.2
tables, which Python keeps frozen, and on Unicode's promise never to change a character's folding.
"""

import re
from enum import IntEnum
from unicodedata import ucd_3_2_0

Blocks = tuple[tuple[int, int], ...]

_WITHOUT_SPACES: Blocks = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # Ideographic marks
    (0x3040, 0x30FF),  # Hiragana, Katakana
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),  # Half-width Katakana
    (0x20000, 0x3FFFF),
)

# Outside these, a character that is newer than the tables is taken for a letter.
_SYMBOLS: Blocks = (
    (0x2000, 0x2BFF),
    (0x2E00, 0x2FFF),
    (0x3200, 0x33FF),
    (0x4DC0, 0x4DFF),
    (0xFE00, 0xFE6F),
    (0xFFF0, 0xFFFF),
    (0x1F000, 0x1FBFF),  # Emoji
    (0xE0000, 0x10FFFF),
)
_VARIATION_SELECTORS: Blocks = ((0xFE00, 0xFE0F),)

_INVISIBLE: Blocks = (
    (0x00AD, 0x00AD),  # Soft hyphen
    (0x034F, 0x034F),
    (0x061C, 0x061C),
    (0x115F, 0x1160),  # Hangul fillers
    (0x17B4, 0x17B5),
    (0x180B, 0x180F),
    (0x200B, 0x200F),  # Zero-width spaces and joiners, and marks of direction
    (0x202A, 0x202E),
    (0x2060, 0x206F),
    (0x3164, 0x3164),
    *_VARIATION_SELECTORS,
    (0xFEFF, 0xFEFF),
    (0xFFA0, 0xFFA0),
    (0x1D173, 0x1D17A),
    (0xE0000, 0xE0FFF),  # Tags, and more variation selectors
)

# Latin, Greek and Cyrillic letters were added to these, and have long been complete.
_SETTLED: Blocks = ((0x0000, 0x052F), (0x1E00, 0x1EFF))


# A letter and its accents. Normalising a long run of accents at once would take quadratic time.
_ACCENTED = re.compile(".[\u0300-\u036f\u1161-\u11c2\u3099\u309a]{1,8}")

# Phones and word processors put these in for what was typed.
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class CharacterKind(IntEnum):
    """The part that a character plays in splitting a text into words."""

    SPACE = 1
    SIGN = 2
    LETTER = 3
    UNSPACED_LETTER = 4


def character_kind(code: int) -> CharacterKind:
    category = ucd_3_2_0.category(chr(code))
    if category == "Cn":
        is_letter = not _within(code, _SYMBOLS)
    else:
        is_letter = category[0] in "LMN" and not _within(code, _VARIATION_SELECTORS)
    if not is_letter and chr(code) != "_":
        return CharacterKind.SPACE if category[0] == "Z" or category == "Cc" else CharacterKind.SIGN
    return CharacterKind.UNSPACED_LETTER if _within(code, _WITHOUT_SPACES) else CharacterKind.LETTER


def folded(code: int) -> str:
    character = chr(code).translate(_PLAIN_PUNCTUATION)
    if ucd_3_2_0.decomposition(character).startswith(("<wide>", "<noBreak>")):
        character = chr(int(ucd_3_2_0.decomposition(character).split()[1], 16))
    is_settled = ucd_3_2_0.category(character) != "Cn" or _within(code, _SETTLED)
    return character.casefold() if is_settled else character


def plain_character(code: int) -> str:
    """Nothing for an invisible character, and the usual form of a styled or circled one.

    >>> [plain_character(code) for code in (0x200B, 0x1D405, 0x24BB, 0xE9)]
    ['', 'F', 'F', 'é']
    """
    if _within(code, _INVISIBLE):
        return ""
    match ucd_3_2_0.decomposition(chr(code)).split():
        case ["<font>" | "<circle>", plain]:
            return chr(int(plain, 16))
    return chr(code)


def composed(text: str) -> str:
    return _ACCENTED.sub(lambda match: ucd_3_2_0.normalize("NFC", match[0]), text)


def _within(code: int, blocks: Blocks) -> bool:
    return any(first <= code <= last for first, last in blocks)
