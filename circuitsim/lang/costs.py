"""About how many bit operations a step of a formula will take, known as soon as the step is read."""

from collections.abc import Sequence

from circuitsim import limits

LEAST_COST = 25
"""Keeping track of any step takes as long as this many bit operations."""

_TRUTHS = ("==", "!=", "<", "<=", ">", ">=", "not")


def bound_and_cost(symbol: str, bounds: Sequence[int], masks: Sequence[int]) -> tuple[int, int]:
    """A bound on the size of a step's result, and its cost.

    `bounds` has the same for each operand, and `masks` for only those that are never negative.
    """
    first, last = bounds[0], bounds[-1]
    width = max(bounds).bit_length()
    if symbol in ("**", "<<") and _growth(symbol, first, last) > limits.FORMULA_BITS.most:
        # Lowering knows the exact range, and names that limit if it is passed.
        return 1, LEAST_COST
    bound, cost = max(bounds), 3 * width
    if symbol in _TRUTHS:
        bound = 1
    elif symbol in ("+", "-"):
        bound = first + last
    elif symbol == "&" and masks:
        bound = min(masks)
    elif symbol in ("&", "|", "^"):
        bound = (1 << width) - 1
    elif symbol == "popcount":
        bound = width
    elif symbol == "signed":
        bound = first
    elif symbol == "*":
        bound, cost = first * last, cost + 4 * width * min(first, last).bit_count()
    elif symbol in ("//", "%"):
        bound, cost = first if symbol == "//" else last, 6 * first.bit_length() * last.bit_length()
    elif symbol == "**":
        bound = first**last if first > 1 else 1
        cost = bound.bit_length() ** 2 + 3 * width
    elif symbol in ("<<", ">>"):
        bound = first << last if symbol == "<<" and first else first
        cost = bound.bit_length() * last.bit_count() + width
    return bound, max(cost, LEAST_COST)


def _growth(symbol: str, first: int, last: int) -> int:
    return last * (max(first - 1, 0).bit_length() if symbol == "**" else bool(first))
