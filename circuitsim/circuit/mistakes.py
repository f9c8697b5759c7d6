"""The errors in wiring that every format can have."""

from collections.abc import Iterable

from circuitsim.errors import CircuitError, Location
from circuitsim.phrases import did_you_mean


def undriven(wire: str, where: Location | None, known: Iterable[str]) -> CircuitError:
    return CircuitError(f"nothing drives '{wire}'", where, did_you_mean(str(wire), known))


def two_drivers(
    wire: str, first: Location | None, second: Location | None, hint: str | None = None
) -> CircuitError:
    lines = ""
    if first and second and first.line and first.line != second.line:
        lines = f", on lines {first.line} and {second.line}"
    return CircuitError(f"'{wire}' has two drivers{lines}", second, hint, [("first driven here", first)])


def driven_input(wire: str, where: Location | None, declared: Location) -> CircuitError:
    return CircuitError(
        f"'{wire}' is an input, so it cannot be driven", where, related=[("declared here", declared)]
    )
