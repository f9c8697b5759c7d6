"""Numbers, names and inequalities, short enough for a table cell or a picture."""

from collections.abc import Iterable
from decimal import Context, Decimal

from circuitsim.circuit.numbers import Number, magnitude, spell
from circuitsim.circuit.perceptron import Perceptron
from circuitsim.phrases import printable

MINUS = "−"

_MOST_NAME_LENGTH = 32
_MOST_EXACT_LENGTH = 10
_MOST_TERMS = 4


def figure(value: float | None) -> str:
    """A rounded figure: four decimals, or four digits and an exponent. Only 0 is written as 0."""
    if value is None:
        return "n/a"
    if value and not 1e-3 <= abs(value) < 1e7:
        return f"{value:.4g}"
    return f"{value + 0.0:.4f}".rstrip("0").rstrip(".")


def number(value: Number | None) -> str:
    """An exact number as it is if that is short, and otherwise rounded, after a tilde."""
    if value is None:
        return "n/a"
    if len(text := spell(value)) <= _MOST_EXACT_LENGTH:
        return text
    return f"~{Context(prec=4).divide(Decimal(value.numerator), Decimal(value.denominator)):g}"


def name(text: str, most: int = _MOST_NAME_LENGTH) -> str:
    """A user's name on one line, with its middle left out if it is long."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def coordinates(values: Iterable[Number]) -> str:
    return f"({', '.join(map(number, values))})"


def typeset(figures: str) -> str:
    """Figures with the minus sign of print, which a terminal does without."""
    return figures.replace("-", MINUS)


def comparison(gate: Perceptron, fires: bool = True) -> str:
    """The sign between w·x and θ when the gate fires, or when it does not."""
    return "≤><≥"[2 * gate.inclusive + fires]


def inequality(gate: Perceptron, minus: str = "-") -> str:
    """When the gate fires.

    >>> inequality(Perceptron(["a", "b"], [0.5, -1], 0.6))
    '0.5·a - 1·b > 0.6'
    """
    total = "w·x"
    if len(gate.inputs) <= _MOST_TERMS:
        terms = [
            f"{minus if w < 0 else '+'} {number(magnitude(w))}·{name(wire)}"
            for w, wire in zip(gate.w, gate.inputs)
        ]
        joined = " ".join(terms) or "+ 0"
        total = minus * joined.startswith(minus) + joined[2:]
    return f"{total} {comparison(gate)} {number(gate.theta).replace('-', minus)}"
