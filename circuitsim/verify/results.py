"""Collecting what the methods find."""

from __future__ import annotations

from collections.abc import Iterable

from circuitsim.circuit.model import Circuit
from circuitsim.verify.checks import Check, WordCheck
from circuitsim.verify.scores import Counterexample, OutputScore, WordErrors


class Results:
    def __init__(self) -> None:
        self.scores: dict[Check, OutputScore] = {}
        self.errors: dict[WordCheck, WordErrors] = {}
        self.notes: list[str] = []


def counterexamples(circuit: Circuit, wrong_rows: Iterable[tuple[int, int]]) -> tuple[Counterexample, ...]:
    """Counterexamples from row numbers, each with the circuit's wrong value there."""
    found = []
    for row, actual in wrong_rows:
        values = {}
        for port in reversed(circuit.input_ports):
            row, values[port.name] = row >> port.width, row & (1 << port.width) - 1
        found.append(Counterexample(dict(reversed(values.items())), actual ^ 1, actual))
    return tuple(found)
