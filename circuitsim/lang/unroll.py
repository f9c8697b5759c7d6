"""Running `for`, `if` and `const`, which leaves a flat list of the other statements."""

from collections.abc import Sequence

from circuitsim import limits
from circuitsim.errors import CircuitError
from circuitsim.lang.evaluator import Budget, Evaluator, Scope
from circuitsim.lang.syntax import (
    Assignment,
    CircuitDefinition,
    Const,
    For,
    GateDefinition,
    If,
    Import,
    Statement,
    Token,
)

Step = tuple[Statement, Scope]


def unroll(statements: Sequence[Statement], scope: Scope, evaluator: Evaluator) -> list[Step]:
    """Each statement that is reached, with the scope that it is reached in."""
    if not {For, If}.isdisjoint(map(type, statements)):
        _Rehearsal(Evaluator(evaluator.constants, Budget(evaluator.budget.spent))).block(statements, scope)
    unroller = _Unroller(evaluator)
    unroller.block(statements, scope)
    return unroller.steps


def defined_twice(name: Token, first: Token) -> CircuitError:
    return CircuitError(
        f"'{name.value}' is defined twice", name.where, related=[("first defined here", first.where)]
    )


class _Unroller:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.steps: list[Step] = []

    def block(self, statements: Sequence[Statement], scope: Scope) -> None:
        defined: dict[str, Token] = {}
        for statement in statements:
            if isinstance(statement, Assignment):
                self.reach(statement, scope)
            elif isinstance(statement, For):
                self.loop(statement, scope)
            elif isinstance(statement, If):
                self.block(self._branch(statement, scope), scope)
            elif isinstance(statement, Const):
                name = statement.at
                if defined.setdefault(name.value, name) is not name:
                    raise defined_twice(name, defined[name.value])
                scope = {**scope, name.value: self.evaluator.value(statement.value, scope)}
            elif isinstance(statement, GateDefinition | CircuitDefinition | Import):
                message = "'gate', 'circuit' and 'import' belong at the top level of a file, outside { }"
                raise CircuitError(message, statement.at.where)
            else:
                self.reach(statement, scope)

    def reach(self, statement: Statement, scope: Scope) -> None:
        self.steps.append((statement, scope))
        if len(self.steps) > limits.GATES.most:
            raise limits.GATES.error(statement.at.where)

    def loop(self, loop: For, scope: Scope) -> None:
        for value in self.evaluator.items(loop.values, scope):
            self.block(loop.body, {**scope, loop.at.value: value})

    def _branch(self, statement: If, scope: Scope) -> list[Statement]:
        while not self.evaluator.holds(statement.condition, scope):
            if len(statement.otherwise) != 1 or not isinstance(statement.otherwise[0], If):
                return statement.otherwise
            statement = statement.otherwise[0]
        return statement.then


class _Rehearsal(_Unroller):
    """Counts an innermost loop without running it, so that a file past the limits is refused at once."""

    def __init__(self, evaluator: Evaluator) -> None:
        super().__init__(evaluator)
        self._reached = 0
        self._is_innermost: dict[int, bool] = {}

    def reach(self, statement: Statement, scope: Scope) -> None:
        self._count(1, statement.at)

    def loop(self, loop: For, scope: Scope) -> None:
        if id(loop) not in self._is_innermost:
            self._is_innermost[id(loop)] = not _has_loop(loop.body)
        if self._is_innermost[id(loop)]:
            self._count(len(self.evaluator.items(loop.values, scope)) * _fewest_steps(loop.body), loop.at)
        else:
            super().loop(loop, scope)

    def _count(self, steps: int, at: Token) -> None:
        self._reached += steps
        if self._reached > limits.GATES.most:
            raise limits.GATES.error(at.where)


def _has_loop(statements: Sequence[Statement]) -> bool:
    pending = list(statements)
    for statement in pending:
        if isinstance(statement, If):
            pending += statement.then + statement.otherwise
    return any(isinstance(statement, For) for statement in pending)


def _fewest_steps(statements: Sequence[Statement]) -> int:
    steps = 0
    for statement in statements:
        if isinstance(statement, If):
            steps += min(_fewest_steps(statement.then), _fewest_steps(statement.otherwise))
        else:
            steps += not isinstance(statement, Const)
    return steps
