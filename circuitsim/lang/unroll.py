"""Running `for`, `if` and `const`, which leaves a flat list of the other statements."""

from collections.abc import Sequence

from circuitsim import limits
from circuitsim.errors import CircuitError
from circuitsim.lang.evaluator import Evaluator, Scope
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
