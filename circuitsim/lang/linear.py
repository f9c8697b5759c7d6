"""For the forecast: what can be said of a sum of loop variables without running the loops."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping

from circuitsim.circuit.expectations import Expression, Operation
from circuitsim.lang.operators import Term, Value


def linear_form(value: Value) -> Counter[object]:
    """A sum of unknowns as the factor of each, with the constant under 1. `x[8*i + 7 : 8*i]` needs it."""
    form: Counter[object] = Counter()
    expression = value.expression if isinstance(value, Term) else value if isinstance(value, int) else 0
    pending: list[tuple[Expression, int]] = [(expression, 1)]
    for part, factor in pending:
        match part:
            case int():
                form[1] += factor * part
            case Operation("+" | "-", (left, right)) if len(pending) < 100:
                pending += [(left, factor), (right, factor if part.operator == "+" else -factor)]
            case Operation("*", (int(scale), other)) | Operation("*", (other, int(scale))):
                pending.append((other, factor * scale))
            case Operation():
                form[id(part), id(form)] += factor
            case _:
                form[part] += factor
    return form


def sole_unknown(form: Counter[object]) -> object:
    """None unless there is exactly one."""
    unknowns = [part for part, factor in form.items() if factor and part != 1]
    return unknowns[0] if len(unknowns) == 1 else None


def share_that_holds(condition: Term, ranges: Mapping[object, range]) -> tuple[object, int] | None:
    """For a condition such as `i > 0`, its one variable and how many of that variable's values meet it."""
    symbol, difference = "!=", condition.expression
    if isinstance(difference, Operation) and difference.operator in ("==", "!=", "<", "<=", ">", ">="):
        symbol, difference = difference.operator, Operation("-", difference.operands)
    form = linear_form(Term(difference, None))
    variable = sole_unknown(form)
    if not (values := ranges.get(variable)):
        return None
    slope, offset = form[variable], form[1]
    results = range(slope * values.start + offset, slope * values.stop + offset, slope * values.step)
    ascending = results if results.step > 0 else results[::-1]
    below, not_above = bisect_left(ascending, 0), bisect_right(ascending, 0)
    counts = {"<": below, "=": not_above - below, ">": len(values) - not_above}
    return variable, sum(counts[sign] for sign in set("<>" if symbol == "!=" else symbol))
