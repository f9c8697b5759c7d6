"""The least that a file will build, found without building it, so that one past a limit is refused early.

A loop's body is read once, and each statement counts once for each pass that reaches it. Whatever cannot
be worked out counts as the least that it could be. The counts are thus never too high, and a file that they
let through still meets the exact checks as it is built.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from circuitsim import limits
from circuitsim.circuit.builtins import parts_of_gate
from circuitsim.errors import CircuitError
from circuitsim.lang import syntax
from circuitsim.lang.body import Body
from circuitsim.lang.calls import too_deep
from circuitsim.lang.costs import LEAST_COST
from circuitsim.lang.evaluator import Scope
from circuitsim.lang.gates import Gate
from circuitsim.lang.loop_terms import UNKNOWN, LoopTerms
from circuitsim.lang.operators import Term, Value
from circuitsim.lang.passes import Counters, Passes, Undecided
from circuitsim.lang.syntax import Name, Node, Statement, Token
from circuitsim.lang.widths import Widths

if TYPE_CHECKING:
    from circuitsim.lang.module import Module, Subcircuit

_EFFORT = 10_000
"""How many statements may be read beyond a single pass over the top level."""


class _TooDeepError(Exception):
    """Perhaps an endless recursion, and one that elaboration, which explains it better, will soon meet."""


def refuse_if_too_large(module: Module) -> None:
    shared = _Shared(module.job.budget.spent)
    forecast = _Forecast(module, shared)
    try:
        forecast.read(module.statements, (), {}, Passes(shared.counters))
    except (_TooDeepError, RecursionError):
        return
    if forecast.breach:
        raise forecast.breach


class _Shared:
    def __init__(self, spent: int) -> None:
        self.counters = Counters(spent)
        self.effort = _EFFORT
        self.callers: list[_Forecast] = []
        self.subcircuits: dict[tuple[object, ...], _Forecast] = {}


class _Forecast:
    """The counts for one circuit body."""

    def __init__(self, module: Module, shared: _Shared) -> None:
        self.counts: Counter[limits.Limit] = Counter()
        self.breach: CircuitError | None = None
        self.outputs: list[int] = []
        self.is_bitwise = False
        """Whether it is known that every port is a single wire."""
        self._module = module
        self._shared = shared
        self._widths = Widths(infer=False)
        self._has_doubts = False
        self._open_choices = 0

    def read(
        self,
        statements: Sequence[Statement],
        ports: Sequence[syntax.Declaration],
        scope: Scope,
        passes: Passes,
    ) -> None:
        is_long = len(statements) > _EFFORT
        if is_long:
            statements = [line for line in statements if not isinstance(line, syntax.Assignment)]
        # A quoted name such as `t[0]` is an element too, and one that Widths would not see.
        can_infer = not is_long and not any("[" in name for name in self._module.quoted_names)
        for infer in (can_infer, False):
            self.counts, self.breach, self._widths = Counter(), None, Widths(infer=infer)
            for port in ports:
                self._declare(port, scope, passes)
            self._block(statements, scope, passes)
            if not self._widths.was_misled:
                return

    def _count(self, limit: limits.Limit, amount: int, at: Token) -> None:
        self.counts[limit] += amount
        if self.counts[limit] > limit.most and not self.breach:
            self.breach = limit.error(at.where)

    @property
    def _terms(self) -> LoopTerms:
        return LoopTerms(self._module.constants, self._shared.counters.budget)

    # Statements

    def _block(self, statements: Sequence[Statement], scope: Scope, passes: Passes) -> None:
        for statement in statements:
            if isinstance(statement, syntax.Assignment):
                self._assignment(statement, scope, passes)
            elif isinstance(statement, syntax.For):
                self._loop(statement, scope, passes)
            elif isinstance(statement, syntax.If):
                self._choice(statement, scope, passes)
            elif isinstance(statement, syntax.Const):
                scope = {**scope, statement.at.value: self._terms.attempt(statement.value, scope)}
            elif isinstance(statement, syntax.PortLine):
                bits = sum(self._declare(port, scope, passes) for port in statement.declarations)
                self._count(limits.PORT_BITS, passes.count * bits, statement.at)
            elif isinstance(statement, syntax.Expect):
                self._count(limits.FORMULA_TOTAL, passes.count * LEAST_COST, statement.at)

    def _loop(self, loop: syntax.For, scope: Scope, outer: Passes) -> None:
        try:
            passes, variable = self._terms.loop(loop.values, scope, outer)
        except Undecided:
            self._has_doubts, passes, variable = True, outer.none(), UNKNOWN
        self._count(limits.LOOP_ITERATIONS, passes.count, loop.at)
        self._block(loop.body, {**scope, loop.at.value: variable}, passes)

    def _choice(self, statement: syntax.If, scope: Scope, passes: Passes) -> None:
        condition = self._terms.attempt(statement.condition, scope)
        if not isinstance(condition, Term):
            self._block(statement.then if condition else statement.otherwise, scope, passes)
            return
        try:
            taken, left = passes.split(condition)
        except Undecided:
            self._has_doubts = True
            self._cheaper_side(statement, scope, passes.alike())
        else:
            self._block(statement.then, scope, taken)
            self._block(statement.otherwise, scope, left)

    def _cheaper_side(self, statement: syntax.If, scope: Scope, passes: Passes) -> None:
        before, breach, sides = self.counts, self.breach, []
        self._open_choices += 1
        for side in (statement.then, statement.otherwise):
            self.counts = Counter()
            self._block(side, scope, passes)
            sides.append(self.counts)
        self._open_choices -= 1
        self.counts, self.breach = before, breach
        # Unlike the other counts, choices of parameters may repeat those made elsewhere.
        del sides[0][limits.CIRCUIT_VARIANTS]
        for limit, amount in (sides[0] & sides[1]).items():
            self._count(limit, amount, statement.at)

    def _declare(self, port: syntax.Declaration, scope: Scope, passes: Passes) -> int:
        width = 1
        if port.high and port.low:
            width = _least_width(self._terms.span(port.high, port.low, scope), passes)
        elif port.high:
            width = _least_width(self._terms.attempt(port.high, scope), passes)
        declared, sure = self._widths.declared, self._sure_width(width, passes)
        declared[port.at.value] = min(sure, declared.get(port.at.value, sure))
        return width

    def _assignment(self, line: syntax.Assignment, scope: Scope, passes: Passes) -> None:
        before = self.counts[limits.GATES]
        if isinstance(line.value, syntax.Call):
            results = self._call(line.value, scope, passes)
        else:
            results = [self._width(line.value, scope, passes)]
        if len(results) != len(line.targets):
            results = [sum(results)] if len(line.targets) == 1 else [1] * len(line.targets)
        driven = sum(
            self._drive(target, width, scope, passes) for target, width in zip(line.targets, results)
        )
        # Each wire on the left is a node, whatever the right side makes.
        made = self.counts[limits.GATES] - before
        self._count(limits.GATES, max(passes.count * driven - made, 0), line.at)

    # Signals

    def _drive(self, target: Node, width: int, scope: Scope, passes: Passes) -> int:
        if isinstance(target, syntax.Join):
            return max(width, sum(self._drive(part, 1, scope, passes) for part in target.parts))
        if isinstance(target, syntax.Selection) and target.low:
            self._widths.drive(target, 1)
            return max(width, self._width(target, scope, passes))
        return max(width, self._widths.drive(target, self._sure_width(width, passes)))

    def _sure_width(self, width: int, passes: Passes) -> int:
        """A statement that may never be reached can make a name narrower, but not wider."""
        return width if passes.count and not self._open_choices else 1

    def _width(self, node: Node, scope: Scope, passes: Passes) -> int:
        if isinstance(node, syntax.Selection) and node.low:
            return _least_width(self._terms.span(node.high, node.low, scope), passes)
        if isinstance(node, Name | syntax.Selection):
            return self._widths.read(node)
        if isinstance(node, syntax.Join):
            return _least_width(sum(self._width(part, scope, passes) for part in node.parts), passes)
        return max(sum(self._call(node, scope, passes)), 1) if isinstance(node, syntax.Call) else 1

    def _call(self, call: syntax.Call, scope: Scope, passes: Passes) -> list[int]:
        """Count the call, and give the widths of its results."""
        copies, fan_in = 1, 0
        for argument in call.arguments:
            if isinstance(argument, syntax.Spread):
                fan_in += self._width(argument.signal, scope, passes)
            else:
                copies, fan_in = max(copies, self._width(argument, scope, passes)), fan_in + 1
        try:
            callee = self._module.meaning(call.at)
        except CircuitError:
            return [1]
        times = passes.count
        if isinstance(callee, Gate):
            gates, connections = parts_of_gate(callee.base, fan_in)
            outputs = [1]
        elif isinstance(callee, Body):
            gates, connections = callee.size, callee.connections
            outputs = [port.width for port in callee.outputs]
            copies = copies if callee.is_bitwise else 1
        else:
            inner, times = self._subcircuit(callee, call, scope, passes)
            gates, connections = inner.counts[limits.GATES], inner.counts[limits.CONNECTIONS]
            outputs, copies = inner.outputs, copies if inner.is_bitwise else 1
        self._count(limits.GATES, times * copies * gates, call.at)
        self._count(limits.CONNECTIONS, times * copies * connections, call.at)
        return [copies * width for width in outputs]

    # Subcircuits

    def _subcircuit(
        self, callee: Subcircuit, call: syntax.Call, scope: Scope, passes: Passes
    ) -> tuple[_Forecast, int]:
        """The callee's forecast, and how many times that counts."""
        shared, values = self._shared, [self._terms.attempt(generic, scope) for generic in call.generics]
        self._count_variants([value for value in values if isinstance(value, Term)], passes, call.at)
        varies = any(isinstance(value, Term | tuple) for value in values)
        key = (id(callee), None) if varies else (id(callee), *values)
        nothing = _Forecast(callee.module, shared)
        if not passes.count or len(values) != len(callee.definition.generics):
            return nothing, 0
        if key in shared.subcircuits:
            return shared.subcircuits[key], passes.count
        # A recursion that comes back to this key counts as nothing.
        shared.subcircuits[key] = nothing
        if varies:
            inner = self._read_callee(callee, call.at, values, passes)
            del shared.subcircuits[key]
            return inner, 1
        inner = shared.subcircuits[key] = self._read_callee(callee, call.at, values, Passes(shared.counters))
        # Its loops run once, however often it is used.
        self._count(limits.LOOP_ITERATIONS, inner.counts[limits.LOOP_ITERATIONS], call.at)
        return inner, passes.count

    def _read_callee(
        self, callee: Subcircuit, at: Token, values: Sequence[Value], passes: Passes
    ) -> _Forecast:
        definition, shared = callee.definition, self._shared
        inner, ports = _Forecast(callee.module, shared), definition.inputs + definition.outputs
        if shared.effort < 0:
            return inner
        shared.effort -= syntax.statement_count(definition.body) + 1
        if len(shared.callers) == limits.NESTING.most:
            is_certain = not any(caller._has_doubts for caller in (*shared.callers, self))
            gates = sum(caller.counts[limits.GATES] for caller in shared.callers)
            raise too_deep(at) if is_certain and gates > _EFFORT else _TooDeepError
        shared.callers.append(self)
        inner.read(
            definition.body, ports, dict(zip((name.value for name in definition.generics), values)), passes
        )
        shared.callers.pop()
        inner.outputs = [inner._widths.declared[port.at.value] for port in definition.outputs]
        inner.is_bitwise = all(not (port.high or port.wires or "[" in port.at.value) for port in ports)
        return inner

    def _count_variants(self, parameters: Sequence[Term], passes: Passes, at: Token) -> None:
        limit = limits.CIRCUIT_VARIANTS
        if parameters and passes.count > limit.most:
            with suppress(Undecided):
                self._count(limit, max(passes.distinct(parameters) - self.counts[limit], 0), at)


def _least_width(value: Value, passes: Passes) -> int:
    """A width that is not allowed counts as 1, so that elaboration gets to say what is wrong with it."""
    if isinstance(value, Term):
        with suppress(Undecided):
            value = passes.least(value)
    return value if isinstance(value, int) and 1 <= value <= limits.BUS_WIDTH.most else 1
