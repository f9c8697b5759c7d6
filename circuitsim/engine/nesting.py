"""Planning a loop nest: which inputs change fastest, and how many of those to unroll.

Nine inputs lie across the 512 lanes of a vector; the others are loops. An operation is redone only when
an input that it depends on changes, so the inputs that reach least logic go innermost. Unrolling the
first of them as constants lets each copy simplify, at the price of more code to compile.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from circuitsim.engine import jit
from circuitsim.engine.costs import Estimate, wide_cost
from circuitsim.engine.nest import LANE_BITS, Nest
from circuitsim.engine.plan import Plan
from circuitsim.engine.query import Query
from circuitsim.engine.schedule import LEVEL_STARTS, node_levels
from circuitsim.logic.bits import transpose
from circuitsim.logic.rewrite import cofactors

# Work is measured in the program's operations, before mapping.
_COUNT_WORK = 3
_DEVIATION_WORK = 2500
_LOOP_WORK = 20
_COMPILE_SECONDS = 3.5e-5
_FITS_CACHE = 2500
"""The most work in the inner loop whose code and values stay in the first-level caches."""
_WORK_SECONDS = {True: 7e-11, False: 1.4e-10}
"""For one vector, by whether the loop fits."""
_BATCHED_WORK = 6000
_MOST_UNROLLED = 3
_LEAST_UNROLLING_GAIN = 1.15


class _Size(NamedTuple):
    each_vector: float
    code: float

    def seconds(self) -> tuple[float, float]:
        narrowness = {64: 1, 32: 2.5, 16: 5}[jit.host().vector_bytes]
        vector = (self.each_vector + _LOOP_WORK) * _WORK_SECONDS[self.each_vector < _FITS_CACHE] * narrowness
        return vector / 2**LANE_BITS, _start_seconds(self.code)


def _start_seconds(code: float) -> float:
    return 0.005 + _COMPILE_SECONDS * code


def plan(
    query: Query, places: Sequence[int], estimate: Estimate, threads: int, seconds_to_beat: float
) -> Plan | None:
    """None if compiling alone would take too long."""
    if _start_seconds(estimate.operations + _COUNT_WORK * estimate.counts) >= seconds_to_beat:
        return None
    inputs = query.program.inputs
    loops, size = _loop_order(query, max(len(inputs) - LANE_BITS, 0))
    # Code too long for the instruction cache is at least fetched once for two vectors.
    batched = [loops.pop()] if size.each_vector > _BATCHED_WORK and loops else []
    order = [*(place for place in range(len(inputs)) if place not in loops + batched), *batched, *loops]
    query = query.over([inputs[place] for place in order])

    def total_seconds(size: _Size) -> float:
        row, start = size.seconds()
        return start + row * 2.0 ** len(inputs) / threads

    unrolled = 0
    while unrolled < min(len(loops), _MOST_UNROLLED) and size.each_vector * 2 ** (unrolled + 1) < _FITS_CACHE:
        trial = _unrolled_size(query, unrolled + 1)
        gains_little = trial.each_vector * _LEAST_UNROLLING_GAIN > size.each_vector
        if gains_little or total_seconds(trial) > total_seconds(size):
            break
        unrolled, size = unrolled + 1, trial
    make_runner = partial(Nest, unrolled=unrolled, batch_bits=len(batched))
    return Plan(query, [places[place] for place in order], make_runner, *size.seconds())


def _unrolled_size(query: Query, unrolled: int) -> _Size:
    program, copies = cofactors(query.program, query.roots, range(LANE_BITS, LANE_BITS + unrolled))
    levels = node_levels(program, program.inputs[LANE_BITS:])
    counted = {signal >> 1 for copy in copies for signal in copy[: len(query.signals)]}
    units = [*program.cone(signal for copy in copies for signal in copy), *list(counted) * _COUNT_WORK]
    each_pass = sum(2.0 ** -LEVEL_STARTS[levels[node]] for node in units)
    return _Size(each_pass / 2**unrolled + _DEVIATION_WORK * len(query.deviations), len(units))


def _loop_order(query: Query, count: int) -> tuple[list[int], _Size]:
    """Loop inputs from the inside out: each is the one that adds least to the reach of those before it."""
    program = query.program
    supports = program.supports()
    units = [supports[node] for node in program.cone(query.roots)]
    units += [supports[signal >> 1] for signal in query.signals] * _COUNT_WORK
    for node in program.forms:
        units += _term_supports(supports, program.operands[node], wide_cost(program, node), supports[node])
    reach = dict(enumerate(transpose(units, len(program.inputs))))
    loops, union, work = [], 0, float(_DEVIATION_WORK * len(query.deviations))
    for depth in range(count):
        place = min(reach, key=lambda place: ((union | reach[place]).bit_count(), -place))
        work += (reach[place] & ~union).bit_count() / 2**depth
        union |= reach.pop(place)
        loops.append(place)
    return loops, _Size(work, len(units))


def _term_supports(supports: Sequence[int], operands: Sequence[int], cost: int, whole: int) -> list[int]:
    """A wide gate's work: a share for each operand, and the last adder, which depends on them all."""
    share = cost // len(operands)
    return [supports[operand >> 1] for operand in operands] * share + [whole] * (2 * share)
