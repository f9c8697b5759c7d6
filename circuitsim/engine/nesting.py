"""Planning a loop nest: which inputs change fastest, and how many of those to unroll.

Nine inputs lie across the 512 lanes of a vector; the others are loops. An operation is redone only when
an input that it depends on changes, so the inputs that reach least logic go innermost. Unrolling the
first of them as constants lets each copy simplify, at the price of more code to compile.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from circuitsim.engine.costs import Estimate, wide_cost
from circuitsim.engine.nest import LANE_BITS, Nest
from circuitsim.engine.query import Query, Runner
from circuitsim.logic.bits import transpose

FEWEST_INPUTS = 16

_COMPILE_SECONDS = 6e-5
_OPERATION_SECONDS = 1.0e-10
_COUNT_COST = 3
_DEVIATION_COST = 5000
_MOST_UNROLLED = 3


class NestPlan(NamedTuple):
    query: Query
    order: list[int]
    """The places of the inputs: lanes, then loops from the inside out."""
    make_runner: Callable[[Query], Runner]
    seconds: tuple[float, float]
    """For each row, and before the first."""


def least_start_seconds(estimate: Estimate) -> float:
    return 0.01 + _COMPILE_SECONDS * (estimate.operations + estimate.counts)


def plan_nest(query: Query, threads: int) -> NestPlan:
    inputs = query.program.inputs
    loops, reached, size = _loop_order(query, max(len(inputs) - LANE_BITS, 0))
    order = [*(place for place in range(len(inputs)) if place not in loops), *loops]
    # What loop j adds to the reach of those inside it runs once in 2**j vectors.
    work = sum((now - before) / 2**depth for depth, (before, now) in enumerate(zip([0, *reached], reached)))
    work += 20 + _DEVIATION_COST * len(query.deviations)

    def seconds(unrolled: int) -> tuple[float, float]:
        copies = sum(2**depth * reached[unrolled - 1 - depth] for depth in range(unrolled))
        row = work * (1 - 0.3 * (1 - 0.5**unrolled)) * _OPERATION_SECONDS / 2**LANE_BITS
        return row, 0.01 + _COMPILE_SECONDS * (size + 0.6 * copies)

    def total(unrolled: int) -> float:
        row, start = seconds(unrolled)
        return start + row * 2.0 ** len(inputs) / threads

    unrolled = min(range(min(len(loops), _MOST_UNROLLED) + 1), key=total)
    reordered = query.over([inputs[place] for place in order])
    return NestPlan(reordered, order, partial(Nest, unrolled=unrolled), seconds(unrolled))


def _loop_order(query: Query, count: int) -> tuple[list[int], list[int], int]:
    """Loop inputs from the inside out, the work that each reaches with those before it, and all the work."""
    program = query.program
    supports = program.supports()
    units = [supports[node] for node in program.cone(query.roots)]
    units += [supports[signal >> 1] for signal in query.signals] * _COUNT_COST
    for node in program.forms:
        units += _term_supports(supports, program.operands[node], wide_cost(program, node), supports[node])
    reach = dict(enumerate(transpose(units, len(program.inputs))))
    loops, reached, union = [], [], 0
    for _ in range(count):
        place = min(reach, key=lambda place: ((union | reach[place]).bit_count(), -place))
        union |= reach.pop(place)
        loops.append(place)
        reached.append(union.bit_count())
    return loops, reached, len(units)


def _term_supports(supports: Sequence[int], operands: Sequence[int], cost: int, whole: int) -> list[int]:
    """A wide gate's work: a share for each operand, and the last adder, which depends on them all."""
    share = cost // len(operands)
    return [supports[operand >> 1] for operand in operands] * share + [whole] * (2 * share)
