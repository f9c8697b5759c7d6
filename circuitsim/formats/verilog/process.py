"""Assignments, `always` blocks and functions, run once on signals in place of values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyslang import ast

from circuitsim import limits
from circuitsim.circuit.model import Instance
from circuitsim.errors import Location
from circuitsim.formats.netlist import sequential
from circuitsim.formats.verilog import operators
from circuitsim.formats.verilog.expressions import LATER, Expressions, Kind
from circuitsim.formats.verilog.nets import Nets
from circuitsim.formats.verilog.operators import Bits
from circuitsim.logic import words
from circuitsim.logic.program import FALSE, TRUE
from circuitsim.logic.simulation import truth_table_blocks

Statement = ast.StatementKind

_STEPS = {"Preincrement": 1, "Postincrement": 1, "Predecrement": -1, "Postdecrement": -1}
_WILDCARDS = {"Normal": "", "WildcardJustZ": "z", "WildcardXOrZ": "xz"}


class Process(Expressions):
    def __init__(self, nets: Nets, where: Location) -> None:
        super().__init__(nets, where)
        self._counters: set[str] = set()
        self._iterations = 0

    def assign(self, target: Any, bits: Bits, mark: str = "") -> None:
        for condition, place, wire in self.targets(target):
            key = mark + wire
            old = bits[place] if condition == TRUE else self.read(key)
            self.values[key] = self.program.mux(condition, old, bits[place])

    def perform(self, expression: Any) -> None:
        if expression.kind == Kind.Assignment:
            if expression.isCompound:
                self.assigned = self.bits(expression.left)
            self.assign(expression.left, self.bits(expression.right), LATER * expression.isNonBlocking)
        elif expression.kind == Kind.UnaryOp and expression.op.name in _STEPS:
            old = self.bits(expression.operand)
            step = words.constant(_STEPS[expression.op.name])
            new = words.add(self.program, operators.number(old, False), step)
            self.assign(expression.operand, new.resized(len(old)))
        else:
            self._refuse(f"the call of {getattr(expression, 'subroutineName', 'this')}", expression)

    def run(self, statement: Any) -> None:
        match statement.kind if statement is not None else Statement.Empty:
            case Statement.Empty:
                pass
            case Statement.Block:
                self.run(statement.body)
            case Statement.List:
                for inner in statement.list:
                    self.run(inner)
            case Statement.ExpressionStatement:
                self.perform(statement.expr)
            case Statement.VariableDeclaration:
                self._declare(statement.symbol)
            case Statement.Conditional:
                self._branch(
                    [(self.truth(statement.conditions[0].expr), statement.ifTrue)], statement.ifFalse
                )
            case Statement.Case:
                self._case(statement)
            case Statement.ForLoop:
                self._loop(statement)
            case _:
                self._refuse(f"the statement {statement.kind.name}", statement)

    def call(self, expression: Any) -> Bits:
        function = expression.subroutine
        arguments = [self.bits(argument) for argument in expression.arguments]
        body, caller, self.function = function.body, self.function, function
        *steps, last = list(body.list) or [None] if body.kind == Statement.List else [body]
        with self._apart() as values:
            for formal, bits in zip(function.arguments, arguments):
                values.update(zip(self.nets.of(formal), bits))
            for step in steps:
                self.run(step)
            if last is not None and last.kind == Statement.Return:
                result = self.bits(last.expr)
            else:
                self.run(last)
                result = [self.read(wire) for wire in self.nets.of(function.returnValVar)]
        self.function = caller
        return result

    @contextmanager
    def _apart(self) -> Iterator[dict[str, int]]:
        """What the body assigns is collected, and does not outlast it."""
        self.outer.append(self.values)
        self.values = {}
        yield self.values
        self.values = self.outer.pop()

    def _declare(self, variable: Any) -> None:
        self._counters.update(self.nets.of(variable))
        if variable.initializer is not None:
            self.values.update(zip(self.nets.of(variable), self.bits(variable.initializer)))

    def _branch(self, arms: Sequence[tuple[int, Any]], otherwise: Any) -> None:
        """Run the first arm whose condition holds."""
        outcomes = []
        for condition, statement in arms:
            if condition == TRUE:
                otherwise = statement
                break
            if condition != FALSE:
                with self._apart() as taken:
                    self.run(statement)
                outcomes.append((condition, taken))
        with self._apart() as merged:
            self.run(otherwise)
        for condition, taken in reversed(outcomes):
            self.spend(len(merged) + len(taken))
            for key in merged | taken:
                low = merged[key] if key in merged else self.read(key)
                merged[key] = self.program.mux(condition, low, taken[key] if key in taken else self.read(key))
            limits.GATES.check(len(self.program), self.where)
        self.values.update(merged)

    def _case(self, statement: Any) -> None:
        if statement.condition.name not in _WILDCARDS:
            self._refuse("case inside", statement)
        wildcards = _WILDCARDS[statement.condition.name]
        subject = self.bits(statement.expr)
        arms = [
            (
                self.program.any_of([self._matches(subject, one, wildcards) for one in item.expressions]),
                item.stmt,
            )
            for item in statement.items
        ]
        # Where the arms cover every value, a missing default is no latch, and a default of x is never read.
        if arms and self._always(self.program.any_of(arm[0] for arm in arms)):
            self._branch(arms[:-1], arms[-1][1])
        else:
            self._branch(arms, statement.defaultCase)

    def _matches(self, subject: Bits, pattern: Any, wildcards: str) -> int:
        digits = self.digits(pattern)
        if digits is None:
            return self.program.any_of(map(self.program.xor, subject, self.bits(pattern))) ^ 1
        return self.program.all_of(
            bit ^ (digit == "0") if digit in "01" else int(digit in wildcards)
            for bit, digit in zip(subject, digits)
        )

    def _always(self, signal: int) -> bool:
        """Whether `signal` is 1 on every row, as far as a small truth table can tell."""
        self.spend(len(self.program.cone([signal])))
        inputs = self.program.inputs_behind([signal])
        return len(inputs) <= limits.LUT_INPUTS.most and not any(
            column for (column,) in truth_table_blocks(self.program, [signal ^ 1], inputs)
        )

    def _loop(self, loop: Any) -> None:
        for start in loop.initializers:
            self.perform(start)
            if start.kind == Kind.Assignment:
                self._counters.update(wire for _, _, wire in self.targets(start.left))
        while loop.stopExpr is None or (going := self.truth(loop.stopExpr)) != FALSE:
            if loop.stopExpr is None or going != TRUE:
                self._refuse("a loop whose end is not constant", loop)
            self._iterations += 1
            limits.VERILOG_LOOP_ITERATIONS.check(self._iterations, self.where)
            self.run(loop.body)
            for step in loop.steps:
                self.perform(step)

    def finish(self, instance: Instance | None, *, clocked: bool = False, holds: bool = False) -> None:
        """Add the gates. `holds` is for a block, where a variable that keeps its value is a latch."""
        results = {
            key.removeprefix(LATER): self.values[key]
            for key in sorted(self.values, key=lambda key: key.startswith(LATER))
            if key not in self._counters
        }
        supports = self.program.supports() if holds else []
        targets = {}
        for wire, signal in results.items():
            own = supports[self.sources[wire] >> 1] if holds and wire in self.sources else 0
            if clocked or (own and supports[signal >> 1] & own):
                wire = self._store(wire, clocked)
            targets[wire] = signal
        sources = {signal: wire for wire, signal in self.sources.items()}
        self.nets.pending.add(self.program, sources, targets, self.where, instance)

    def _store(self, wire: str, clocked: bool) -> str:
        netlist = self.nets.netlist
        if not clocked and not netlist.cut_latches:
            raise sequential(f"'{wire}' is not assigned on every path, so it is a latch: it", self.where)
        next_state = netlist.fresh(f"next.{wire}")
        netlist.latch(wire, next_state, self.where, "flip-flop")
        return next_state
