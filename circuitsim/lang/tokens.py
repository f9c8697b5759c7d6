"""Cutting text into the grammar's terminals.

Lark's contextual lexer compiles a pattern for each set of parser states, which costs more than all the
rest of a small run. This one joins the same terminals into a single pattern.
"""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator
from functools import lru_cache

from lark.lexer import TerminalDef

from circuitsim import limits
from circuitsim.circuit.numbers import Number, exact
from circuitsim.errors import CircuitError, Source
from circuitsim.lang import names
from circuitsim.lang.syntax import Literal, Name, Token

END_OF_TEXT = "$END"

_ELSE = re.compile(r"else\b")
_LEADING_ZERO = re.compile(r"-?0+[1-9][0-9]*")
_LOOKALIKES = {"−": "-", "–": "-", "—": "-", "×": "*", "“": '"', "”": '"', "‘": '"', "’": '"', "，": ","}


class Terminals:
    """The grammar's terminals, arranged for one pass over a text."""

    def __init__(self, terminals: Iterable[TerminalDef]) -> None:
        patterns = {}
        self.fixed: dict[str, str] = {}
        """The terminal of each keyword and mark."""
        for terminal in terminals:
            if terminal.pattern.type == "str":
                self.fixed[terminal.pattern.value] = terminal.name
            else:
                patterns[terminal.name] = terminal.pattern.value
        marks = [text for text in self.fixed if not text.isidentifier()]
        # Alternatives are tried in order: the commonest first, and a longer mark before its prefix.
        ordered = {
            "TABLE": patterns.pop("TABLE"),
            "NAME": patterns.pop("NAME"),
            "LONG_MARK": "|".join(re.escape(mark) for mark in marks if len(mark) > 1),
            **patterns,
            "MARK": r"\S",
            "END_OF_TEXT": r"\Z",
        }
        alternatives = "|".join(f"(?P<{name}>{pattern})" for name, pattern in ordered.items())
        self.pattern = re.compile(rf"[^\S\n]*+(?:{alternatives})")


class Scanner:
    """The tokens of one source. `acceptable` gives the terminals that the parser could take next."""

    def __init__(
        self, terminals: Terminals, source: Source, acceptable: Callable[[], Container[str]]
    ) -> None:
        self.open_brackets: list[Token] = []
        self.quoted_names: set[str] = set()
        self._terminals = terminals
        self._source = source
        self._acceptable = acceptable

    def __iter__(self) -> Iterator[Token]:
        source, fixed, brackets = self._source, self._terminals.fixed, self.open_brackets
        first = int(source.text.startswith("\ufeff"))
        line, line_start = 1, first - 1
        token = Token("_END", "", source, 1, 1)
        for match in self._terminals.pattern.finditer(source.text, first):
            kind: str = match.lastgroup  # type: ignore[assignment]
            text, column = match[kind], match.start(kind) - line_start
            if kind == "NAME":
                token = Name(kind, text, source, line, column)
                if text[0] == "`":
                    token.value = names.unquoted(text)
                    self.quoted_names.add(token.value)
                elif text in fixed or not (text.isascii() and text.isidentifier()):
                    token = self._unusual_word(token)
            elif kind == "MARK" or kind == "LONG_MARK":
                token = Token(fixed.get(text, "UNKNOWN"), text, source, line, column)
                if text in "([{":
                    brackets.append(token)
                    if len(brackets) > limits.NESTING.most:
                        raise limits.NESTING.error(token.where)
                elif text in ")]}" and brackets:
                    yield token
                    brackets.pop()
                    continue
            elif kind == "_END" or kind == "TABLE":
                runs_on = kind == "_END" and text != ";" and self._runs_on(token, match.end())
                if not runs_on:
                    token = Token(kind, text, source, line, column)
                if "\n" in text:
                    line += text.count("\n")
                    line_start = match.start(kind) + text.rindex("\n")
                if runs_on:
                    continue
            elif kind == "NUMBER" or kind == "NUMBERS":
                token = _with_value(Literal(kind, text, source, line, column))
            elif kind == "END_OF_TEXT":
                yield Token(END_OF_TEXT, text, source, line, column)
                return
            else:
                token = Token(kind, text[1:-1] if kind == "STRING" else text, source, line, column)
            yield token

    def _runs_on(self, previous: Token, resumes_at: int) -> bool:
        if previous.type in ("COMMA", "_END") or (self.open_brackets and self.open_brackets[-1].value != "{"):
            return True
        return previous.type == "RBRACE" and _ELSE.match(self._source.text, resumes_at) is not None

    def _unusual_word(self, token: Name) -> Token:
        text = token.value
        if keyword := self._terminals.fixed.get(text):
            if text not in names.SOFT_KEYWORDS or keyword in self._acceptable():
                return Token(keyword, text, token.source, token.line, token.column)
        elif text.isidentifier():
            token.value = names.normalised(text)
        else:
            place = next(i for i, char in enumerate(text) if not f"{'_' * (i > 0)}{char}".isidentifier())
            raise stray_character(
                Token("UNKNOWN", text[place], token.source, token.line, token.column + place)
            )
        return token


def stray_character(token: Token) -> CircuitError:
    char = token.value
    if char in "`\"'":
        return CircuitError(f"this {char} is not closed on its line", token.where)
    if char.isascii() and char.isprintable():
        advice = "a name with such a character goes in `backquotes`"
        return CircuitError(f"unexpected character '{char}'", token.where, advice)
    hint = f"type {_LOOKALIKES[char]} instead" if char in _LOOKALIKES else None
    described = f"U+{ord(char):04X} {unicodedata.name(char, '').lower()}".rstrip()
    return CircuitError(f"unexpected character '{char}' ({described})", token.where, hint)


def _with_value(token: Literal) -> Literal:
    text = token.value
    try:
        token.value = _number(text) if token.type == "NUMBER" else _numbers(text)
    except CircuitError as error:
        raise CircuitError(error.message, token.where, error.hint) from None
    return token


@lru_cache(maxsize=256)
def _numbers(text: str) -> tuple[Number, ...]:
    return tuple(map(_number, text[1:-1].split(",")))


@lru_cache(maxsize=4096)
def _number(text: str) -> Number:
    limits.NUMBER_DIGITS.check(len(text))
    text = text.strip()
    if _LEADING_ZERO.fullmatch(text):
        raise CircuitError(f"'{text}' has a leading zero", hint="drop it, or for binary write 0b first")
    try:
        return int(text, 0)
    except ValueError:
        if not re.fullmatch(r"[-+.0-9_eE]+", text):
            hint = f"a name that starts with a digit goes in backquotes: `{text}`"
            raise CircuitError(f"'{text}' is not a number", hint=hint) from None
        return exact(text)
