"""Saying what is wrong when the text does not fit the grammar."""

import re
from collections.abc import Sequence
from typing import Any

from circuitsim.circuit.builtins import COMPOSITE, SINGLE
from circuitsim.errors import CircuitError, Source
from circuitsim.lang.names import RESERVED
from circuitsim.lang.syntax import Name, Token
from circuitsim.lang.tokens import END_OF_TEXT, Terminals, stray_character
from circuitsim.phrases import did_you_mean

_GATE_FOR = {"&": "AND", "*": "AND", "|": "OR", "+": "OR", "^": "XOR", "~": "NOT", "!": "NOT"}
_OPERATORS = {"AMPERSAND", "PIPE", "CARET", "TILDE", "STAR", "POWER", "SIGN", "DIVIDE", "SHIFT", "COMPARE"}
_ENDS = ("_END", END_OF_TEXT)
_WORTH_NAMING = ("=", ",", ")", "]", "->", "{", "}", "(", "in", "else")


def refuse_xml(source: Source) -> None:
    if re.match(r"\ufeff?\s*<(\?xml|project\b)", source.text):
        raise CircuitError(
            "this is XML, probably a Logisim project: it shares the .circ extension, but is another format",
            source.at(1, 1),
            "export its truth table or Verilog from Logisim, and give that file instead",
        )


def operator_on_wires(operator: Token) -> CircuitError:
    gate = _GATE_FOR.get(operator.value, operator.value.upper())
    hint = "operators belong in constants and 'expect' formulas"
    if gate in SINGLE + COMPOSITE:
        hint = f"write {gate}({'a' if gate == 'NOT' else 'a, b'}); {hint}"
    return CircuitError(f"wires are combined by gates, not by '{operator.value}'", operator.where, hint)


def unexpected(
    token: Token, previous: Token | None, parser: Any, open_brackets: Sequence[Token], terminals: Terminals
) -> CircuitError:
    """The error for a token that `parser`, a Lark InteractiveParser, has just refused."""
    wanted = {name for name in parser.choices() if name.isupper() and _takes(parser, name)}
    stack = [item for item in parser.parser_state.value_stack if isinstance(item, Token)]
    start = max((place + 1 for place, item in enumerate(stack) if item.type == "_END"), default=0)
    if error := _known_mistake(token, previous, wanted, stack[start:]):
        return error
    hint = _hint(token, previous, wanted, stack[start:])
    if token.type == "UNKNOWN" and hint is None:
        return stray_character(token)
    opener = next((bracket for bracket in reversed(open_brackets) if bracket is not token), None)
    if opener and token.type == END_OF_TEXT:
        return CircuitError(f"this '{opener.value}' is never closed", opener.where)
    related = []
    if opener and opener.line < token.line and opener.value != "{":
        related.append((f"this '{opener.value}' is still open", opener.where))
    message = f"expected {_describe_wanted(wanted, terminals)}, found {_describe(token)}"
    return CircuitError(message, token.where, hint, related)


def _takes(parser: Any, terminal: str) -> bool:
    # LALR states are merged, so a terminal in the table may still fail after a reduction or two.
    table, states = parser.parser_state.parse_conf.states, list(parser.parser_state.state_stack)
    while terminal in table[states[-1]]:
        rule = table[states[-1]][terminal][1]
        if isinstance(rule, int):
            return True
        del states[len(states) - len(rule.expansion) :]
        states.append(table[states[-1]][rule.origin.name][1])
        if terminal == END_OF_TEXT and states[-1] == parser.parser_state.parse_conf.end_state:
            return True
    return False


def _known_mistake(
    token: Token, previous: Token | None, wanted: set[str], statement: list[Token]
) -> CircuitError | None:
    kinds = [item.type for item in statement]
    if token.source.line(token.line)[token.column - 1 :].startswith(("//", "/*", "--")):
        return CircuitError("a comment starts with #", token.where)
    if previous and _is_reserved(previous) and token.type in ("EQUAL", "COMMA") and statement == [previous]:
        return _reserved(previous)
    if _is_reserved(token) and previous and previous.type == "COMMA" and previous.line < token.line:
        return CircuitError("this comma runs the statement on into the next line", previous.where)
    if _is_reserved(token) and "NAME" in wanted and token.value != "else":
        return _reserved(token)
    if token.type == "DISCARD" and "NAME" in wanted:
        return CircuitError("'_' discards a result, so it stands only on the left of =", token.where)
    if token.type == "LBRACE" and kinds == ["EXPECT", "NAME"] and statement[1].value == "table":
        return CircuitError("this '{' is never closed", token.where)
    if "LESS" in kinds and "EQUAL" in kinds:
        if token.type in _ENDS:
            return operator_on_wires(statement[kinds.index("LESS")]) if "GREATER" in wanted else None
        if token.type in ("COMPARE", "LESS", "IF", "AND", "OR") or kinds[-1] == "GREATER" != token.type:
            hint = "as in name<(W > 1)>(a, b)"
            return CircuitError("a comparison inside < > needs parentheses", token.where, hint)
    if "EQUAL" in kinds and "SIGN" not in wanted:
        if token.type in _OPERATORS or token.value in ("!", ">"):
            return None if token.type == "SIGN" and "NUMBER" in wanted else operator_on_wires(token)
        for word in (token, previous):
            if isinstance(word, Name) and token.type == "NAME" and word.value.upper() in SINGLE + COMPOSITE:
                return operator_on_wires(word) if previous and previous.line == token.line else None
    return None


def _is_reserved(token: Token) -> bool:
    return token.value in RESERVED and token.type == token.value.upper()


def _reserved(word: Token) -> CircuitError:
    hint = f"to use it as a name, put it in backquotes: `{word.value}`"
    return CircuitError(f"'{word.value}' is a reserved word", word.where, hint)


def _hint(token: Token, previous: Token | None, wanted: set[str], statement: list[Token]) -> str | None:
    if previous is None:
        return None
    if "EQUAL" in wanted and token.type == "COMPARE":
        return "write a single ="
    if "EQUAL" in wanted and token.type == "COMMA":
        return "to check several outputs as one number, join them: {cout, s}"
    if isinstance(previous, Name) and statement == [previous]:
        return did_you_mean(previous.value, RESERVED) if token.type not in _ENDS else None
    if previous.type in ("BIPOLAR", "INCLUSIVE") and token.type == "EQUAL":
        return f"a flag takes no value: write just {previous.value}"
    if token.type in ("AMPERSAND", "PIPE") and previous.type == token.type:
        return f"write '{'and' if token.value == '&' else 'or'}', or a single {token.value}"
    if token.type == "EQUAL" and "COMPARE" in wanted:
        return "to compare, write =="
    if token.value == "!" and "TILDE" in wanted:
        return "write 'not', or ~ to flip bits"
    if token.value == "." and [item.type for item in statement] == ["EXPECT", "NAME"]:
        return "a path goes in double quotes"
    if token.type == "COMMA" and "RPAR" in wanted:
        return "a list goes in [ ]"
    if token.type == "COLON" and "LBRACE" in wanted:
        return "a block goes in { }"
    if token.type == "SIGN" and "NUMBER" in wanted:
        return "the constants are 0 and 1"
    return "a path goes in double quotes" if wanted == {"STRING"} else None


def _describe_wanted(wanted: set[str], terminals: Terminals) -> str:
    if "CONST" in wanted:
        return "a statement"
    if "NUMBER" in wanted:
        return "a value" if "TILDE" in wanted else "a wire or a gate call"
    words = [label for name, label in (("NAME", "a name"), ("STRING", "a path")) if name in wanted]
    words += ["an operator"] * ("SIGN" in wanted)
    marks = [mark for mark in _WORTH_NAMING if terminals.fixed[mark] in wanted]
    # Leave out what is possible but seldom meant.
    unlikely = (
        ["("] * (len(marks) > 1) + ["}"] * ("_END" in wanted) + ["="] * ("RPAR" in wanted or "_END" in wanted)
    )
    words += [f"'{mark}'" for mark in marks if mark not in unlikely]
    if "GREATER" in wanted and "LESS" not in wanted:
        words.append("'>'")
    if wanted.intersection(_ENDS) and "LBRACE" not in wanted:
        words.append("the end of the line")
    return f"{', '.join(words[:-1])} or {words[-1]}" if len(words) > 1 else "".join(words) or "something else"


def _describe(token: Token) -> str:
    if token.type in _ENDS and token.value != ";":
        return "the end of the line"
    kinds = {"NUMBER": "a number", "NUMBERS": "'['", "STRING": "a quoted path", "TABLE": "'expect'"}
    return kinds.get(token.type) or f"'{token.value}'"
