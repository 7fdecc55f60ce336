"""A message's fields, as features for Vowpal Wabbit and River.

Peers get snowstream's words, categories and list items, each once, and numbers as real values.
"""

import re

from benchmarks.accuracy.streams import Fields

WORD = re.compile(r"\w+")

# snowstream also takes a string this short as one category.
MAX_CATEGORY_LENGTH = 32

# These mean something in Vowpal Wabbit's text format.
VOWPAL_ESCAPES = str.maketrans({char: f"%{ord(char):02X}" for char in "%|: \t\r\n"})


def tokens(fields: Fields) -> list[str]:
    """The Boolean features.

    >>> tokens({"text": "Win, win", "tags": ["uk"], "amount": 3})
    ['text=win', 'text==win, win', 'tags=uk']
    """
    found = []
    for name, value in fields.items():
        if isinstance(value, str):
            text = value.casefold()
            words = WORD.findall(text)
            found += [f"{name}={word}" for word in words]
            if len(text) <= MAX_CATEGORY_LENGTH and words != [text]:
                found.append(f"{name}=={text}")
        elif isinstance(value, list):
            found += [f"{name}={item}" for item in value]
        elif isinstance(value, bool):
            found.append(f"{name}={value}")
    return list(dict.fromkeys(found))


def numbers(fields: Fields) -> dict[str, float]:
    return {name: float(value) for name, value in fields.items() if type(value) in (int, float)}


def river_features(fields: Fields) -> dict[str, float]:
    return dict.fromkeys(tokens(fields), 1.0) | numbers(fields)


def vowpal_features(fields: Fields) -> str:
    """A line of Vowpal Wabbit's text format, less its label.

    >>> vowpal_features({"tags": ["a|b"], "amount": 3})
    '| tags=a%7Cb amount:3.0'
    """
    items = [token.translate(VOWPAL_ESCAPES) for token in tokens(fields)]
    items += [f"{name.translate(VOWPAL_ESCAPES)}:{x}" for name, x in numbers(fields).items()]
    return "| " + " ".join(items)
