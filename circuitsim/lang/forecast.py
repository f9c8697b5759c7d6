"""The least that a file will build, found without building it, so that one past a limit is refused early.

A loop's body is read once, with its variable as an unknown, and counted once for each pass. Whatever
depends on an unknown counts as the least that it could be. The counts are thus never too high, and a
file that they let through still meets the exact checks as it is built.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING

from circuitsim import limits
from circuitsim.circuit.expectations import Bits
from circuitsim.errors import CircuitError
from circuitsim.lang import syntax
from circuitsim.lang.body import Body, parts_of_gate
from circuitsim.lang.calls import too_deep
from circuitsim.lang.costs import LEAST_COST
from circuitsim.lang.evaluator import Budget, Evaluator, Scope, length
from circuitsim.lang.gates import Gate
from circuitsim.lang.linear import linear_form, share_that_holds, sole_unknown
from circuitsim.lang.operators import Term, Value
from circuitsim.lang.syntax import Name, Node, Statement, Token
from circuitsim.lang.widths import Widths

if TYPE_CHECKING:
    from circuitsim.lang.module import Module, Subcircuit

_Counts = Counter[limits.Limit]
_EFFORT = 10_000
"""How many statements may be read beyond a single pass over the top level."""


class _TooDeepError(Exception):
    """Perhaps an endless recursion, and one that elaboration, which explains it better, will soon meet."""


def refuse_if_too_large(module: Module) -> None:
    try:
        forecast = _Forecast(module, {}, _Shared(module.job.budget.spent))
        forecast.read(module.statements)
    except (_TooDeepError, RecursionError):
        return
    if forecast.breach:
        raise forecast.breach


class _Shared:
    def __init__(self, spent: int) -> None:
        self.budget = Budget(spent)
        self.effort = _EFFORT
        self.callers: list[_Forecast] = []
        self.subcircuits: dict[tuple[object, ...], _Forecast] = {}


class _Forecast:
    """The counts for one circuit body."""

    def __init__(self, module: Module, parameters: Scope, shared: _Shared) -> None:
        self.counts: _Counts = Counter()
        self.breach: CircuitError | None = None
        self.outputs: list[int] = []
        self.is_bitwise = False
        """Whether it is known that every port is a single wire."""
        self._module = module
        self._parameters = parameters
        self._shared = shared
        self._widths = Widths(infer=False)
        self._unknowns = count()
        self._ranges: dict[object, range] = {}
        """The variables that are sure to take all of their values here, each as often as the next."""
        self._loops = 0
        self._doubts = 0

    def read(self, statements: Sequence[Statement], ports: Sequence[syntax.Declaration] = ()) -> None:
        is_long = len(statements) > _EFFORT
        if is_long:
            statements = [line for line in statements if not isinstance(line, syntax.Assignment)]
        # A quoted name such as `t[0]` is an element too, and one that Widths would not see.
        can_infer = not is_long and not any("[" in name for name in self._module.quoted_names)
        for infer in (can_infer, False):
            self.counts, self.breach, self._widths = Counter(), None, Widths(infer=infer)
            for port in ports:
                self._declare(port, self._parameters)
            self._block(statements, self._parameters, 1)
            if not self._widths.was_misled:
                return

    def _count(self, limit: limits.Limit, amount: int, at: Token) -> None:
        self.counts[limit] += amount
        if self.counts[limit] > limit.most and not self.breach:
            self.breach = limit.error(at.where)

    def _value(self, node: Node, scope: Scope) -> Value:
        """An unknown stands for whatever fails, since elaboration will report it if it is reached."""
        try:
            return Evaluator(self._module.constants, self._shared.budget).value(node, scope)
        except CircuitError:
            return self._unknown()

    def _unknown(self, values: Value = ()) -> Term:
        name = Bits((str(next(self._unknowns)),))
        if isinstance(values, range) and not values[limits.LOOP_ITERATIONS.most :]:
            self._ranges[name] = values
        return Term(name, None)

    # Statements

    def _block(self, statements: Sequence[Statement], scope: Scope, times: int) -> None:
        for statement in statements:
            if isinstance(statement, syntax.Assignment):
                self._assignment(statement, scope, times)
            elif isinstance(statement, syntax.For):
                self._loop(statement, scope, times)
            elif isinstance(statement, syntax.If):
                self._choice(statement, scope, times)
            elif isinstance(statement, syntax.Const):
                scope = {**scope, statement.at.value: self._value(statement.value, scope)}
            elif isinstance(statement, syntax.PortLine):
                bits = sum(self._declare(port, scope) for port in statement.declarations)
                self._count(limits.PORT_BITS, times * bits, statement.at)
            elif isinstance(statement, syntax.Expect):
                self._count(limits.FORMULA_TOTAL, times * LEAST_COST, statement.at)

    def _loop(self, loop: syntax.For, scope: Scope, times: int) -> None:
        values = self._value(loop.values, scope)
        self._loops += 1
        if not isinstance(values, tuple | range):
            self._doubts += 1
            values = ()
        passes, loops, doubts = length(values, loop.at), self._loops, self._doubts
        self._count(limits.LOOP_ITERATIONS, times * passes, loop.at)
        before = self.counts.copy()
        variable = self._unknown(values)
        self._block(loop.body, {**scope, loop.at.value: variable}, times * passes)
        if self._loops > loops and self._doubts > doubts and times and not _has_unknown(scope):
            # The inner loops may depend on this one's variable, as in a triangle.
            rough, self.counts = self.counts, before
            for value in values:
                if self.breach or not self._can_read(loop.body):
                    break
                self._block(loop.body, {**scope, loop.at.value: value}, times)
            self.counts |= rough

    def _choice(self, statement: syntax.If, scope: Scope, times: int) -> None:
        condition = self._value(statement.condition, scope)
        if not isinstance(condition, Term):
            self._block(statement.then if condition else statement.otherwise, scope, times)
            return
        self._doubts += 1
        ranges = self._ranges
        if share := share_that_holds(condition, ranges):
            variable, holds = share
            self._ranges = {other: values for other, values in ranges.items() if other != variable}
            taken = times * holds // len(ranges[variable])
            self._block(statement.then, scope, taken)
            self._block(statement.otherwise, scope, times - taken)
        else:
            self._ranges = {}
            self._cheaper_side(statement, scope, times)
        self._ranges = ranges

    def _cheaper_side(self, statement: syntax.If, scope: Scope, times: int) -> None:
        before, breach, sides = self.counts, self.breach, []
        for side in (statement.then, statement.otherwise):
            self.counts = Counter()
            self._block(side, scope, times)
            sides.append(self.counts)
        self.counts, self.breach = before, breach
        # Unlike the other counts, choices of parameters may repeat those made elsewhere.
        del sides[0][limits.CIRCUIT_VARIANTS]
        for limit, amount in (sides[0] & sides[1]).items():
            self._count(limit, amount, statement.at)

    def _can_read(self, statements: Sequence[Statement]) -> bool:
        if self._shared.effort < 0:
            return False
        self._shared.effort -= syntax.statement_count(statements) + 1
        return True

    def _declare(self, port: syntax.Declaration, scope: Scope) -> int:
        width = 1
        if port.high and port.low:
            width = self._span(port.high, port.low, scope)
        elif port.high:
            width = _as_width(self._value(port.high, scope))
        declared = self._widths.declared
        declared[port.at.value] = min(width, declared.get(port.at.value, width))
        return width

    def _assignment(self, line: syntax.Assignment, scope: Scope, times: int) -> None:
        before = self.counts[limits.GATES]
        if isinstance(line.value, syntax.Call):
            results = self._call(line.value, scope, times)
        else:
            results = [self._width(line.value, scope, times)]
        if len(results) != len(line.targets):
            results = [sum(results)] if len(line.targets) == 1 else [1] * len(line.targets)
        driven = sum(self._drive(target, width, scope) for target, width in zip(line.targets, results))
        # Each wire on the left is a node, whatever the right side makes.
        self._count(limits.GATES, max(times * driven - (self.counts[limits.GATES] - before), 0), line.at)

    # Signals

    def _drive(self, target: Node, width: int, scope: Scope) -> int:
        if isinstance(target, syntax.Join):
            return max(width, sum(self._drive(part, 1, scope) for part in target.parts))
        if isinstance(target, syntax.Selection) and target.low:
            self._widths.drive(target, 1)
            return max(width, self._span(target.high, target.low, scope))
        return self._widths.drive(target, width)

    def _width(self, node: Node, scope: Scope, times: int) -> int:
        if isinstance(node, syntax.Selection) and node.low:
            return self._span(node.high, node.low, scope)
        if isinstance(node, Name | syntax.Selection):
            return self._widths.read(node)
        if isinstance(node, syntax.Join):
            return _as_width(sum(self._width(part, scope, times) for part in node.parts))
        return max(sum(self._call(node, scope, times)), 1) if isinstance(node, syntax.Call) else 1

    def _span(self, high: Node, low: Node, scope: Scope) -> int:
        difference = linear_form(self._value(high, scope))
        difference.subtract(linear_form(self._value(low, scope)))
        width = difference.pop(1, 0) + 1
        return 1 if any(difference.values()) else _as_width(width)

    def _call(self, call: syntax.Call, scope: Scope, times: int) -> list[int]:
        """Count the call, and give the widths of its results."""
        copies, fan_in = 1, 0
        for argument in call.arguments:
            if isinstance(argument, syntax.Spread):
                fan_in += self._width(argument.signal, scope, times)
            else:
                copies, fan_in = max(copies, self._width(argument, scope, times)), fan_in + 1
        try:
            callee = self._module.meaning(call.at)
        except CircuitError:
            return [1]
        if isinstance(callee, Gate):
            gates, connections = parts_of_gate(callee.base, fan_in)
            outputs = [1]
        elif isinstance(callee, Body):
            gates, connections = callee.size, callee.connections
            outputs = [port.width for port in callee.outputs]
            copies = copies if callee.is_bitwise else 1
        else:
            inner = self._subcircuit(callee, call, scope, times)
            gates, connections = inner.counts[limits.GATES], inner.counts[limits.CONNECTIONS]
            outputs, copies = inner.outputs, copies if inner.is_bitwise else 1
        self._count(limits.GATES, times * copies * gates, call.at)
        self._count(limits.CONNECTIONS, times * copies * connections, call.at)
        return [copies * width for width in outputs]

    def _subcircuit(self, callee: Subcircuit, call: syntax.Call, scope: Scope, times: int) -> _Forecast:
        definition, shared = callee.definition, self._shared
        values = [self._value(generic, scope) for generic in call.generics]
        self._count_variants(values, times, call.at)
        key = id(callee), *[None if isinstance(value, Term | tuple) else value for value in values]
        if not times:
            return _Forecast(callee.module, {}, shared)
        if key in shared.subcircuits:
            return shared.subcircuits[key]
        parameters = {
            name.value: Term(Bits((name.value,)), None) if value is None else value
            for name, value in zip(definition.generics, key[1:])
        }
        # A recursion that comes back to this key counts as nothing.
        shared.subcircuits[key] = _Forecast(callee.module, {}, shared)
        if len(values) != len(definition.generics) or not self._can_read(definition.body):
            return shared.subcircuits[key]
        if len(shared.callers) == limits.NESTING.most:
            is_certain = not any(caller._doubts for caller in (*shared.callers, self))
            gates = sum(caller.counts[limits.GATES] for caller in shared.callers)
            raise too_deep(call.at) if is_certain and gates > _EFFORT else _TooDeepError
        inner, ports = _Forecast(callee.module, parameters, shared), definition.inputs + definition.outputs
        shared.callers.append(self)
        inner.read(definition.body, ports)
        shared.callers.pop()
        inner.outputs = [inner._widths.declared[port.at.value] for port in definition.outputs]
        inner.is_bitwise = all(port.high is None and "[" not in port.at.value for port in ports)
        if None not in key:
            # Its loops run once, however often it is used.
            self._count(limits.LOOP_ITERATIONS, inner.counts[limits.LOOP_ITERATIONS], call.at)
        shared.subcircuits[key] = inner
        return inner

    def _count_variants(self, values: Sequence[Value], times: int, at: Token) -> None:
        limit = limits.CIRCUIT_VARIANTS
        for value in values if times else ():
            variants = len(self._ranges.get(sole_unknown(linear_form(value)), ()))
            self._count(limit, max(variants - self.counts[limit], 0), at)


def _has_unknown(scope: Mapping[str, Value]) -> bool:
    return any(isinstance(value, Term) for value in scope.values())


def _as_width(value: Value) -> int:
    """A width that is not allowed counts as 1, so that elaboration gets to say what is wrong with it."""
    return value if isinstance(value, int) and 1 <= value <= limits.BUS_WIDTH.most else 1
