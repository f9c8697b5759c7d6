"""From text to a syntax tree, with one Lark parser whose tables are cached on disk."""

import os
import sys
from functools import cache
from typing import Any

import lark

from circuitsim.errors import CircuitError, Source
from circuitsim.lang import syntax
from circuitsim.lang.syntax_errors import refuse_xml, unexpected
from circuitsim.lang.tokens import END_OF_TEXT, Scanner, Terminals

START_RULES = ["file", "formula", "expression"]


def parse_file(source: Source) -> syntax.File:
    refuse_xml(source)
    return syntax.File(*_parse(source, "file"))


def parse_formula_line(source: Source) -> syntax.ExpectFormula:
    formula: syntax.ExpectFormula = _parse(source, "formula")[0]
    return formula


def parse_expression(source: Source) -> syntax.Node:
    expression: syntax.Node = _parse(source, "expression")[0]
    return expression


def _parse(source: Source, start: str) -> tuple[Any, set[str]]:
    grammar, terminals = _grammar()
    parser = grammar.parse_interactive(start=start)
    scanner = Scanner(terminals, source, parser.choices)
    feed: Any = parser.parser_state.feed_token
    previous = None
    for token in scanner:
        try:
            tree = feed(token, token.type is END_OF_TEXT)
        except lark.UnexpectedToken:
            raise unexpected(token, previous, parser, scanner.open_brackets, terminals) from None
        previous = token
    return tree, scanner.quoted_names


def grammar_text() -> str:
    """The grammar lies inside the package when installed from a wheel, and beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    folder = package if os.path.isdir(os.path.join(package, "grammars")) else os.path.dirname(package)
    with open(os.path.join(folder, "grammars", "circ.lark"), encoding="utf-8") as file:
        return file.read()


@cache
def _grammar() -> tuple[lark.Lark, Terminals]:
    grammar = lark.Lark(
        grammar_text(),
        parser="lalr",
        lexer="basic",
        start=START_RULES,
        transformer=_TreeBuilder(),
        cache=cache_file() or False,
    )
    return grammar, Terminals(grammar.terminals)


def cache_file() -> str | None:
    """Where to keep the parser's tables. Lark pickles them, so only a folder of the user's own will do."""
    home = (
        os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    )
    if not os.path.isabs(home):
        return None
    folder = os.path.join(home, "circuitsim")
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        if sys.platform != "win32":
            own, parent = os.lstat(folder), os.stat(home)
            replaceable = parent.st_mode & 0o002 and not parent.st_mode & 0o1000
            if own.st_uid != os.geteuid() or own.st_mode & 0o022 or replaceable:
                return None
    except OSError:
        return None
    return os.path.join(folder, f"parser-{sys.implementation.cache_tag}-lark-{lark.__version__}.pickle")


class _TreeBuilder(lark.Transformer[Any, Any]):
    """Makes each node as its rule is reduced. Methods are named after the grammar's rules."""

    def file(self, children: list[Any]) -> Any:
        return children[0]

    def first(self, children: list[Any]) -> list[Any]:
        return [] if children[0] is None else children

    def next(self, children: list[Any]) -> Any:
        earlier, item = children
        if item is not None:
            earlier.append(item)
        return earlier

    def all(self, children: list[Any]) -> list[Any]:
        return children

    def assignment(self, children: list[Any]) -> syntax.Assignment:
        targets, value = children
        return syntax.Assignment(targets[0].at, targets, value)

    def ports(self, children: list[Any]) -> syntax.PortLine:
        return syntax.PortLine(children[0], children[1] or [])

    def const(self, children: list[Any]) -> syntax.Const:
        return syntax.Const(*children)

    def gate(self, children: list[Any]) -> syntax.GateDefinition:
        return syntax.GateDefinition(*children)

    def circuit(self, children: list[Any]) -> syntax.CircuitDefinition:
        name, generics, inputs, outputs, body = children
        return syntax.CircuitDefinition(name, generics or [], inputs or [], outputs, body)

    def import_(self, children: list[Any]) -> syntax.Import:
        return syntax.Import(*children)

    def for_(self, children: list[Any]) -> syntax.For:
        return syntax.For(*children)

    def if_(self, children: list[Any]) -> syntax.If:
        keyword, condition, then, otherwise = children
        return syntax.If(keyword, condition, then, otherwise or [])

    def formula(self, children: list[Any]) -> syntax.ExpectFormula:
        return syntax.ExpectFormula(children[0].at, *children)

    def expect_file(self, children: list[Any]) -> syntax.ExpectFile:
        return syntax.ExpectFile(*children)

    def expect_table(self, children: list[Any]) -> syntax.ExpectTable:
        return syntax.ExpectTable(*children)

    def declaration(self, children: list[Any]) -> syntax.Declaration:
        return syntax.Declaration(children[0], *children[1] or ())

    def listed_wires(self, children: list[Any]) -> syntax.Declaration:
        return syntax.Declaration(children[0], wires=children[1])

    def join(self, children: list[Any]) -> syntax.Join:
        return syntax.Join(*children)

    def selection(self, children: list[Any]) -> syntax.Selection:
        base, (high, low) = children
        return syntax.Selection(base.at, base, high, low)

    def subscript(self, children: list[Any]) -> list[Any]:
        return children

    def plain_subscript(self, children: list[Any]) -> list[Any]:
        (token,) = children
        if len(token.value) > 1:
            raise CircuitError("one index goes in [ ]", token.where, "for two, write [i][j]")
        token.value, token.column = token.value[0], token.column + 1
        return [token, None]

    def call(self, children: list[Any], generics: tuple[syntax.Node, ...] = ()) -> syntax.Call:
        name, arguments = children[0], children[1] or []
        if syntax.Option not in map(type, arguments):
            return syntax.Call(name, arguments, generics, ())
        options = tuple(item for item in arguments if isinstance(item, syntax.Option))
        signals = [item for item in arguments if not isinstance(item, syntax.Option)]
        return syntax.Call(name, signals, generics, options)

    def generic_call(self, children: list[Any]) -> syntax.Call:
        name, generics, arguments = children
        return self.call([name, arguments], tuple(generics))

    def call_on_comprehension(self, children: list[Any]) -> syntax.Call:
        return syntax.Call(children[0], children[1:])

    def spread(self, children: list[Any]) -> syntax.Spread:
        return syntax.Spread(*children)

    def option(self, children: list[Any]) -> syntax.Option:
        return syntax.Option(*children)

    def flag(self, children: list[Any]) -> syntax.Option:
        return syntax.Option(children[0], None)

    def choice(self, children: list[Any]) -> syntax.Choice:
        then, keyword, condition, otherwise = children
        return syntax.Choice(keyword, condition, then, otherwise)

    def binary(self, children: list[Any]) -> syntax.Chain:
        left, operator, right = children
        chain = left if isinstance(left, syntax.Chain) else syntax.Chain(left.at, left, [])
        chain.steps.append((operator, right))
        return chain

    def unary(self, children: list[Any]) -> syntax.Unary:
        return syntax.Unary(*children)

    def comparison(self, children: list[Any]) -> syntax.Comparison:
        return syntax.Comparison(children[0].at, children[0], list(zip(children[1::2], children[2::2])))

    def list_(self, children: list[Any]) -> syntax.List:
        return syntax.List(children[0], children[1] or [])

    def comprehension(self, children: list[Any]) -> syntax.Comprehension:
        item, variable, values, condition = children
        return syntax.Comprehension(variable, item, values, condition)
