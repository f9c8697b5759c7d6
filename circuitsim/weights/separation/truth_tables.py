"""Whether one perceptron computes a truth table, and with which weights.

A truth table is an integer whose bit r is the value on row r; input i is bit i of r.
"""

from __future__ import annotations

from functools import lru_cache

from circuitsim.circuit.perceptron import IntegerForm
from circuitsim.logic.bits import counting_columns, lowest_bit, ones
from circuitsim.weights.separation.conflicts import Conflict, reversal
from circuitsim.weights.separation.demands import Demands, rows_of_table
from circuitsim.weights.separation.search import smallest

_MOST_CACHED = 1 << 17
_by_chow_parameters: dict[tuple[int, ...], IntegerForm | None] = {}


@lru_cache(maxsize=_MOST_CACHED)
def smallest_weights(table: int, input_count: int, care: int | None = None) -> IntegerForm | None:
    """The gate for `table` whose integer weights have the least sum of sizes, or None if there is no gate.

    Only rows in `care` count, by default all.

    >>> smallest_weights(0xE8, 3), smallest_weights(0b0110, 2)
    (IntegerForm(weights=(1, 1, 1), least=2), None)
    """
    everywhere = ones(1 << input_count)
    if care is None or care & everywhere == everywhere:
        return _of_complete_table(table & everywhere, input_count)
    return _solve(table & care & everywhere, ~table & care & everywhere, input_count)


def table_demands(true: int, false: int, input_count: int) -> Demands | Conflict:
    """The rows of two truth tables that decide the weights, or a conflict if there is a plain one."""
    if conflict := reversal(true, false, input_count):
        return conflict
    # Once a pair of neighbours has fixed the sign of a weight, a row that follows from its neighbour can go.
    implied = witnesses = 0
    for place, high in enumerate(counting_columns(input_count)):
        step = 1 << place
        if rising := false & ~high & true >> step:
            implied |= (true & ~high) << step & true | (false & high) >> step & false
        elif falling := true & ~high & false >> step:
            implied |= (true & high) >> step & true | (false & ~high) << step & false
        else:
            continue
        witnesses |= (1 | 1 << step) << lowest_bit(rising or falling)
    kept = ~implied | witnesses
    return Demands(input_count, *(rows_of_table(side & kept, input_count) for side in (true, false)))


def _of_complete_table(table: int, input_count: int) -> IntegerForm | None:
    """Solves one function for all that differ from it by the order and polarity of their inputs.

    A threshold function is the only function that has its Chow parameters: the number of true rows, and
    the number of those in which each input is 1 (Chow's theorem). So they can be the key of a cache.
    """
    size = table.bit_count()
    leanings = [2 * (table & column).bit_count() - size for column in counting_columns(input_count)]
    order = sorted(range(input_count), key=lambda place: abs(leanings[place]))
    key = (size, *[abs(leanings[place]) for place in order])
    if key not in _by_chow_parameters:
        if len(_by_chow_parameters) >= _MOST_CACHED:
            _by_chow_parameters.clear()
        form = _solve(table, table ^ ones(1 << input_count), input_count)
        _by_chow_parameters[key] = form and IntegerForm(
            tuple(abs(form.weights[place]) for place in order),
            form.least - sum(weight for weight in form.weights if weight < 0),
        )
    positive = _by_chow_parameters[key]
    if positive is None:
        return None
    weights = [0] * input_count
    for place, weight in zip(order, positive.weights):
        weights[place] = -weight if leanings[place] < 0 else weight
    return IntegerForm(tuple(weights), positive.least + sum(weight for weight in weights if weight < 0))


def _solve(true: int, false: int, input_count: int) -> IntegerForm | None:
    found = smallest(table_demands(true, false, input_count))
    return None if isinstance(found, Conflict) else found.rule.integer_form
