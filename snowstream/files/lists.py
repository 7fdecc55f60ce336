"""A list in a table's cell, as Python and NumPy print one."""

import re

from snowstream.files.spellings import PLAIN_NUMBER, to_number

_ESCAPE = r"""\\(?:[\\'"nrt]|x[\da-f]{2}|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4})"""
_SCALAR = (
    rf"""'(?:[^'\\]|{_ESCAPE})*+'|"(?:[^"\\]|{_ESCAPE})*+"|"""
    rf"{PLAIN_NUMBER.pattern}|nan|-?inf|True|False|None"
)
# In a Python list, NumPy's scalars are printed as np.float64(0.5).
_ITEM = re.compile(rf"\s*+(np\.\w++\()?({_SCALAR})(?(1)\))(?:\s*+,|\s++|\Z)", re.ASCII)
_CONSTANTS = {"True": True, "False": False, "None": None}
_ABRIDGED = re.compile(r"\[[-+\d.e,\s]*\s\.\.\.,?\s[-+\d.e,\s]*\]", re.ASCII)


def printed_list(text: str) -> list[object] | None:
    """None unless the whole text is a flat list.

    >>> printed_list("[ 1.  -0.5]"), printed_list("['a', 2]"), printed_list("[see below]")
    ([1.0, -0.5], ['a', 2], None)
    """
    if not (text.startswith("[") and text.endswith("]")):
        return None
    inside, place, items = text[1:-1].strip(), 0, []
    while place < len(inside):
        if not (match := _ITEM.match(inside, place)):
            return None
        items.append(_item(match[2]))
        place = match.end()
    return items


def is_abridged(text: str) -> bool:
    """NumPy prints only the ends of a long vector."""
    return _ABRIDGED.fullmatch(text[:1000]) is not None


def _item(text: str) -> object:
    if text[0] not in "'\"":
        return _CONSTANTS[text] if text in _CONSTANTS else to_number(text)
    return text[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
