"""Verilog expressions as signals of a Program whose inputs are the circuit's wires."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NoReturn, TypeVar

from pyslang import ast

from circuitsim import limits
from circuitsim.errors import CircuitError, Location
from circuitsim.formats.verilog import operators
from circuitsim.formats.verilog.nets import Nets, labels
from circuitsim.formats.verilog.operators import Bits
from circuitsim.logic import words
from circuitsim.logic.program import FALSE, TRUE, Program

Kind = ast.ExpressionKind
Item = TypeVar("Item")

UNKNOWN = "x or z, line "
"""Starts the name of the undriven wire that stands for an unknown bit. No Verilog name has a space."""

LATER = " "
"""Marks the key of a non-blocking assignment, which the rest of its block does not see."""

_STEP_BITS = 32
"""What an operation costs apart from its bits."""

_NAMED = (Kind.NamedValue, Kind.HierarchicalValue)
_SELECTS = (Kind.ElementSelect, Kind.RangeSelect)
_CONSTANT_SYMBOLS = (ast.SymbolKind.Parameter, ast.SymbolKind.EnumValue, ast.SymbolKind.Specparam)


class Expressions(ABC):
    """The logic of one assignment or block. `values` has the wires that it has assigned so far.

    Inside a branch or a function, what was assigned before it is in `outer`.
    """

    def __init__(self, nets: Nets, where: Location) -> None:
        self.nets = nets
        self.where = where
        self.program = Program()
        self.sources: dict[str, int] = {}
        self.values: dict[str, int] = {}
        self.outer: list[dict[str, int]] = []
        self.assigned: Any = None
        """What the left side of `+=` and its like stands for."""
        self.function: Any = None
        """The one whose body is being run."""
        self._work = 0

    def spend(self, bit_count: int) -> None:
        self._work += bit_count
        limits.VERILOG_BITS.check(self._work, self.where)

    def source(self, wire: str) -> int:
        """The wire's value as the rest of the circuit sees it."""
        if wire not in self.sources:
            self.sources[wire] = self.program.add_input()
        return self.sources[wire]

    def read(self, key: str) -> int:
        if key in self.values:
            return self.values[key]
        for values in reversed(self.outer):
            if key in values:
                return values[key]
        return self.source(key.removeprefix(LATER))

    def truth(self, expression: Any) -> int:
        return self.program.any_of(self.bits(expression))

    def bits(self, expression: Any) -> Bits:
        result = self._bits(expression)
        self.spend(len(result) + _STEP_BITS)
        return result

    def _bits(self, expression: Any) -> Bits:
        kind = expression.kind
        if kind == Kind.BinaryOp:
            return self._binary(expression)
        if kind in _NAMED and expression.symbol.kind not in _CONSTANT_SYMBOLS:
            return [self.read(wire) for wire in self.nets.of(expression.symbol)]
        if kind in _SELECTS:
            return self._select(expression)
        if kind == Kind.UnaryOp:
            operator = expression.op.name
            result = operators.unary(self.program, operator, self.bits(expression.operand))
            if result is None:
                self._refuse(f"the operator {operator}", expression)
            return result
        limits.BUS_WIDTH.check(expression.type.bitstreamWidth, self.where)
        if (constant := self.digits(expression)) is not None:
            return [int(digit) if digit in "01" else self._unknown(expression) for digit in constant]
        return self._compound(expression)

    def _compound(self, expression: Any) -> Bits:
        match expression.kind:
            case Kind.Conversion if expression.type.isIntegral:
                return self.converted(expression, self.bits(expression.operand))
            case Kind.Concatenation:
                return [bit for operand in list(expression.operands)[::-1] for bit in self.bits(operand)]
            case Kind.Replication:
                once = self.bits(expression.concat)
                return [bit for _ in range(expression.type.bitstreamWidth // len(once)) for bit in once]
            case Kind.ConditionalOp:
                return self._conditional(expression)
            case Kind.Call if not expression.isSystemCall:
                return self.call(expression)
            case Kind.Call if expression.subroutineName in ("$signed", "$unsigned"):
                return self.bits(expression.arguments[0])
            case Kind.Call:
                self._refuse(expression.subroutineName, expression)
            case Kind.LValueReference | Kind.EmptyArgument if self.assigned is not None:
                return list(self.assigned)
        self._refuse(f"the expression {expression.kind.name}", expression)

    @abstractmethod
    def call(self, expression: Any) -> Bits:
        """The result of a function, whose body is statements."""

    def digits(self, expression: Any) -> str | None:
        """A constant's bits as 0, 1, x and z, lowest first."""
        value = expression.eval(ast.EvalContext(self.nets.design.top)).value
        if not expression.type.isIntegral or not hasattr(value, "hasUnknown"):
            return None
        return "".join(str(value[place]) for place in range(value.bitWidth)).lower()

    @staticmethod
    def converted(conversion: Any, bits: Bits) -> Bits:
        # Inside an expression, the sign of the whole decides how each operand is extended.
        propagated = conversion.conversionKind == ast.ConversionKind.Propagated
        signed = (conversion if propagated else conversion.operand).type.isSigned
        width = conversion.type.bitstreamWidth
        return [*bits[:width], *[bits[-1] if signed else FALSE] * (width - len(bits))]

    def _binary(self, expression: Any) -> Bits:
        # a | b | c | ... nests to the left, as deep as it is long.
        chain = []
        while expression.kind == Kind.BinaryOp:
            chain.append(expression)
            expression = expression.left
        value = self.bits(expression)
        for step in reversed(chain):
            signs = step.left.type.isSigned, step.right.type.isSigned
            result = operators.binary(self.program, step.op.name, value, self.bits(step.right), signs)
            value = result or self._refuse(f"the operator {step.op.name}", step)
            limits.GATES.check(len(self.program), self.where)
        return value

    def _conditional(self, expression: Any) -> Bits:
        choices = []
        while expression.kind == Kind.ConditionalOp:
            condition = self.truth(expression.conditions[0].expr)
            if condition > TRUE:
                choices.append((condition, self.bits(expression.left)))
            expression = expression.left if condition == TRUE else expression.right
        value = self.bits(expression)
        for condition, chosen in reversed(choices):
            value = [self.program.mux(condition, low, high) for low, high in zip(value, chosen)]
        return value

    def _select(self, expression: Any) -> Bits:
        whole = expression.value
        is_net = whole.kind in _NAMED and whole.symbol.kind not in _CONSTANT_SYMBOLS
        items: Sequence[Any] = self.nets.of(whole.symbol) if is_net else self.bits(whole)
        result = [FALSE] * expression.type.bitstreamWidth
        for condition, chosen in self._choices(expression, items):
            for place, item in enumerate(chosen):
                if item is not None:
                    bit = self.program.and_(condition, self.read(item) if is_net else item)
                    result[place] = self.program.or_(result[place], bit)
                elif condition == TRUE:
                    result[place] = self._unknown(expression)
        return result

    def targets(self, expression: Any) -> list[tuple[int, int, str]]:
        """The left side of an assignment: under each condition, which bit of the value goes to which wire."""
        if expression.kind in _NAMED:
            return [(TRUE, place, wire) for place, wire in enumerate(self._assignable(expression))]
        found, offset = [], 0
        if expression.kind == Kind.Concatenation:
            for operand in list(expression.operands)[::-1]:
                found += [(when, place + offset, wire) for when, place, wire in self.targets(operand)]
                offset += operand.type.bitstreamWidth
            return found
        if expression.kind not in _SELECTS:
            self._refuse(f"assigning to the expression {expression.kind.name}", expression)
        if expression.value.kind in _NAMED:
            return [
                (condition, place, wire)
                for condition, chosen in self._choices(expression, self._assignable(expression.value))
                for place, wire in enumerate(chosen)
                if wire is not None
            ]
        by_place: list[list[tuple[int, str]]] = [[] for _ in range(expression.value.type.bitstreamWidth)]
        for when, place, wire in self.targets(expression.value):
            by_place[place].append((when, wire))
        return [
            (self.program.and_(condition, when), place, wire)
            for condition, chosen in self._choices(expression, by_place)
            for place, wires in enumerate(chosen)
            for when, wire in wires or ()
        ]

    def _assignable(self, named: Any) -> list[str]:
        symbol, function = named.symbol, self.function
        if function is not None and not symbol.hierarchicalPath.startswith(f"{function.hierarchicalPath}."):
            self._refuse(f"a function that assigns to '{symbol.name}', outside itself,", named)
        return self.nets.of(symbol)

    def _choices(self, select: Any, items: Sequence[Item]) -> list[tuple[int, list[Item | None]]]:
        """What a select takes from `items` under each condition. None is a bit outside the range."""
        indices, width = labels(select.value.type), select.type.bitstreamWidth
        size = len(items) // len(indices)
        count = width // size
        # `index` names one end of the selection, and `shift` leads from there to its low end.
        index, shift = (select.selector, 0) if select.kind == Kind.ElementSelect else (select.right, 0)
        if select.kind == Kind.RangeSelect and select.selectionKind != ast.RangeSelectionKind.Simple:
            upward = select.selectionKind == ast.RangeSelectionKind.IndexedUp
            index, shift = select.left, 0 if upward == (indices.step > 0) else 1 - count
        value = operators.number(self.bits(index), index.type.isSigned)

        def at(start: int) -> list[Item | None]:
            places = range(start * size, start * size + width)
            return [items[place] if 0 <= place < len(items) else None for place in places]

        if value.low == value.high:
            return [(TRUE, at((value.low - indices.start) * indices.step + shift))]
        limits.FORMULA_OPERATIONS.check((len(indices) + count) * (width + len(value.bits)), self.where)
        self.spend(len(indices) * width)
        return [
            (words.equal(self.program, value, words.constant(label)), at(start))
            for start in range(1 - count, len(indices))
            if value.low <= (label := indices.start + (start - shift) * indices.step) <= value.high
        ]

    def _unknown(self, expression: Any) -> int:
        return self.source(f"{UNKNOWN}{self.nets.design.locate(expression.sourceRange.start).line}")

    def _refuse(self, what: str, node: Any) -> NoReturn:
        raise CircuitError(f"{what} is not supported", self.nets.design.locate(node.sourceRange.start))
