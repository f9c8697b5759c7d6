"""Logic for listed rows over any number of inputs: a decision list whose tests are decision lists."""

import math
from collections.abc import Mapping, Sequence

from circuitsim.logic.program import Program
from circuitsim.weights.synthesis.decisions import Step, exact_list, helper_list
from circuitsim.weights.synthesis.goals import Truth


def add_cover(program: Program, inputs: Mapping[int, int], wanted: Truth) -> int:
    """A signal that meets `wanted`, given each input signal's bit column. No row may be on both sides."""
    cared = wanted.true | wanted.false
    signals, columns = list(inputs), {}
    for signal, column in inputs.items():
        columns[signal], columns[signal ^ 1] = column, ~column & cared

    def new_helper(true: int, false: int) -> Step | None:
        found = helper_list(true, false, signals, columns, math.inf)
        assert found, "rows that differ can always be told apart"
        signal = _add_list(program, found.steps, found.otherwise)
        columns[signal], columns[signal ^ 1] = found.column, ~found.column & cared
        return signal, found.answer

    found = exact_list(*wanted, signals, columns, math.inf, new_helper)
    assert found
    return _add_list(program, *found)


def _add_list(program: Program, steps: Sequence[Step], otherwise: int) -> int:
    result = otherwise
    for signal, answer in reversed(steps):
        result = program.or_(signal, result) if answer else program.and_(signal ^ 1, result)
    return result
