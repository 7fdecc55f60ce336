"""The text that a reader sees of an HTML page or mail. Each pattern takes linear time."""

import html
import re

from snowstream.messages.characters import composed

_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL

# XML has other names, and its markup is its content. An address in angle brackets has no end tag.
_SIGN_OF_HTML = re.compile(
    r"</(?:html|body|div|p|span|a|b|i|u|em|strong|font|h[1-6]|li|td|table|pre|blockquote)>"
    r"|<br ?/?>",
    _FLAGS,
)
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|<(style|script)\b[^<>]*+>.*?(?:</\1\s*+>|\Z)"
    r"|<[!?][^<>]*+>"
    r"|</?(?P<name>[a-z][a-z0-9:-]*+)(?P<attributes>[\s/][^<>]*+)?>",
    _FLAGS,
)
_LINK = re.compile(r"""\shref=["']?([^\s"']*+)""", _FLAGS)
_ENTITY = re.compile(r"&#?\w{1,32};", _FLAGS)

# These may lie inside a word.
_INLINE_TAGS = frozenset(["b", "i", "u", "em", "strong", "font", "span", "wbr"])


def visible_text(text: str) -> str:
    """Without tags, styles, scripts and comments, but with each link's address. Not HTML: as it is.

    >>> visible_text('<b>C</b>af&eacute;<a href="x.org">here</a>'), visible_text("<id>7</id>")
    ('Café x.org here', '<id>7</id>')
    """
    if not _SIGN_OF_HTML.search(text):
        return text
    bare = _MARKUP.sub(_in_place_of, text)
    return composed(_ENTITY.sub(lambda entity: html.unescape(entity[0]), bare)).strip()


def _in_place_of(markup: re.Match[str]) -> str:
    name = (markup["name"] or "").lower()
    if name == "a" and (link := _LINK.search(markup["attributes"] or "")):
        return f" {link[1]} "
    return "" if name in _INLINE_TAGS else " "
