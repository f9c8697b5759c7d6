"""The least change to a gate's numbers that gives it the outputs asked for on some rows.

A tie does not fire, so among real numbers there is often no least change: θ = 0.4 can be raised past 0.5
by ever smaller amounts. Numbers therefore move in whole steps, and the total of their moves is least.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from circuitsim.circuit.numbers import Number, exact, scaled_to_integers
from circuitsim.circuit.perceptron import Rule
from circuitsim.errors import CircuitError
from circuitsim.weights.separation.conflicts import Conflict
from circuitsim.weights.separation.demands import Array, Demands, row_matrix
from circuitsim.weights.separation.search import smallest
from circuitsim.weights.separation.solver import Model

_MOST_DIGITS = 6
_LARGEST_BOUND = 10**15


def natural_step(rule: Rule) -> Number:
    """The last decimal place that the gate's numbers use, or their common fraction; at most six digits in."""
    numbers = (*rule.w, rule.theta)
    common = math.lcm(*(number.denominator for number in numbers))
    largest, scale = max(max(numbers), -min(numbers)), 1
    while scale % common and largest * scale < 10 ** (_MOST_DIGITS - 1):
        scale *= 10
    is_decimal = pow(10, common.bit_length(), common) == 0
    return exact(Fraction(1, scale if is_decimal else min(common, scale)))


def distance(rule: Rule, other: Rule) -> Number:
    return exact(sum(abs(Fraction(a - b)) for a, b in zip((*rule.w, rule.theta), (*other.w, other.theta))))


def adjusted(rule: Rule, step: Number, outputs: Mapping[int, int], seconds: float) -> Rule | Conflict | None:
    """The nearest rule with these `outputs` by row, a proof that there is none, or None if time ran out."""
    size = len(rule.w)
    true, false = ([row for row, output in outputs.items() if output == side] for side in (1, 0))
    if isinstance(conflict := smallest(Demands.listed(size, true, false), 0), Conflict):
        return conflict
    factors, needed = _constraints(rule, step, outputs)
    model = Model([1.0] * 2 * (size + 1))
    bounds = [float(min(max(amount, -_LARGEST_BOUND), _LARGEST_BOUND)) for amount in needed]
    model.require(np.hstack([factors, -factors]), np.array(bounds))
    model.make_integer()
    solution = model.solve(seconds)
    if solution is None:
        if model.timed_out:
            return None
        raise _too_many_steps()
    moves = [round(move) for move in np.subtract(*np.split(solution, 2))]
    total = sum(map(abs, moves))
    # Of equal changes, one to θ alone is the easiest to follow.
    for choice in ([0] * size + [total], [0] * size + [-total], moves):
        if (factors @ np.array(choice, object) >= needed).all():
            *w, theta = (exact(old + step * move) for old, move in zip((*rule.w, rule.theta), choice))
            return Rule(tuple(w), theta, rule.bipolar, rule.inclusive)
    raise _too_many_steps()


def _too_many_steps() -> CircuitError:
    message = "this repair takes too many steps for the solver, which works in floating point"
    return CircuitError(message, hint="give a larger --step")


def _constraints(rule: Rule, step: Number, outputs: Mapping[int, int]) -> tuple[Array, Array]:
    """For each row, what a step of each number gains, and how much has to be gained."""
    bits = row_matrix(list(outputs), len(rule.w)).astype(int)
    signs = np.array([1 if output else -1 for output in outputs.values()])
    factors = np.column_stack([2 * bits - 1 if rule.bipolar else bits, np.full(len(bits), -1)])
    factors *= signs[:, None]
    in_steps, scale = scaled_to_integers([Fraction(number) / step for number in (*rule.w, rule.theta)])
    lacking = factors @ -np.array(in_steps, object)
    tie_is_wrong = (signs > 0) != rule.inclusive
    return factors, np.where(tie_is_wrong, lacking // scale + 1, -(-lacking // scale))
