"""How names are spelled: bare, or as any text in backquotes."""

import re
import unicodedata

RESERVED = frozenset(
    [
        "bipolar",
        "circuit",
        "const",
        "else",
        "expect",
        "for",
        "gate",
        "if",
        "import",
        "inclusive",
        "input",
        "output",
    ]
)
SOFT_KEYWORDS = frozenset(["and", "as", "in", "not", "or", "when"])
"""Keywords only where the grammar has room for them, and names elsewhere."""

_ESCAPE = re.compile(r"\\u\{(10[0-9a-fA-F]{4}|[0-9a-fA-F]{1,5})\}")


def normalised(identifier: str) -> str:
    return unicodedata.normalize("NFKC", identifier)


def is_bare(name: str) -> bool:
    """Whether `name` reads back as itself without backquotes."""
    return name.isidentifier() and name not in RESERVED and name != "_" and normalised(name) == name


def quoted(name: str) -> str:
    r"""`name` in backquotes, with `\u{hex}` for what could not stand there.

    >>> print(quoted("a`b"))
    `a\u{60}b`
    """
    text = name.replace("\\u{", "\\u{5c}u{").replace("`", "\\u{60}")
    if not text.isprintable():
        text = "".join(char if char.isprintable() else f"\\u{{{ord(char):x}}}" for char in text)
    return f"`{text}`"


def unquoted(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text[1:-1]) if "\\" in text else text[1:-1]


def spelled(name: str) -> str:
    return name if is_bare(name) else quoted(name)
