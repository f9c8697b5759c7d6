"""A perceptron with positive weights as a decision diagram: one step for each distinct partial sum.

Such a gate is monotone: fixing input x at 1 gives a function `high` that is never below the function `low`
for x at 0. So the gate is `low | x & high`, which is also MAJ(x, low, high).
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from circuitsim.circuit.perceptron import IntegerForm
from circuitsim.logic.program import FALSE, TRUE, Program


class Decisions(NamedTuple):
    """Results are numbered: the constants 0 and 1, and then one for each step."""

    steps: list[tuple[int, int, int]]
    """The place of an input, the result if it is 0, and the result if it is 1."""
    root: int
    sums: int
    """How many partial sums it took to find the steps."""

    def signal(self, program: Program, inputs: Sequence[int]) -> int:
        results = [FALSE, TRUE]
        for place, low, high in self.steps:
            results.append(program.maj(inputs[place], results[low], results[high]))
        return results[self.root]

    def column(self, inputs: Sequence[int], everywhere: int) -> int:
        results = [0, everywhere]
        for place, low, high in self.steps:
            column = inputs[place] if high == TRUE else inputs[place] & results[high]
            results.append(column | results[low] if low else column)
        return results[self.root]


@lru_cache(maxsize=4096)
def narrow_decisions(form: IntegerForm) -> Decisions:
    found = decisions(form, math.inf)
    assert found
    return found


def decisions(form: IntegerForm, most_sums: float) -> Decisions | None:
    """The inputs are decided in order, so the heaviest should be first. None if there are too many sums."""
    available, sums = sum(form.weights), 0
    # What the inputs from each place on may still have to reach, where that is not settled.
    levels = [{form.least} if 0 < form.least <= available else set()]
    for weight in form.weights:
        available -= weight
        levels.append(
            {rest for needed in levels[-1] for rest in (needed, needed - weight) if 0 < rest <= available}
        )
        if (sums := sums + len(levels[-1])) > most_sums:
            return None
    steps: dict[tuple[int, int, int], int] = {}
    results: dict[int, int] = {}
    for place in reversed(range(len(form.weights))):
        later, results, weight = results, {}, form.weights[place]
        for needed in sorted(levels[place], reverse=True):
            low, high = later.get(needed, FALSE), later.get(needed - weight, int(needed <= weight))
            results[needed] = low if low == high else steps.setdefault((place, low, high), 2 + len(steps))
    return Decisions(list(steps), results.get(form.least, int(form.least <= 0)), sums)
