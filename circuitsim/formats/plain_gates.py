"""A circuit as AND, XOR and MAJ gates on named wires, for the formats that have no weights."""

from collections.abc import Iterator
from typing import NamedTuple

from circuitsim.circuit.model import Circuit
from circuitsim.formats.names import Names
from circuitsim.logic.lowering import lower
from circuitsim.logic.program import AND, TRUE
from circuitsim.logic.rewrite import extract


class PlainGate(NamedTuple):
    """An AND of no inputs is a constant, and an AND of one is a buffer or an inverter."""

    wire: str
    kind: int
    inputs: tuple[str, ...]
    flips: tuple[int, ...]
    """1 for each input that is read negated."""
    negated: int


def plain_gates(circuit: Circuit, names: Names) -> Iterator[PlainGate]:
    """The gates that the outputs need, in order. A wire that survives keeps its name."""
    program, signal_of = lower(circuit)
    wires = list(dict.fromkeys([*circuit.inputs, *circuit.outputs, *reversed(circuit.order)]))
    program, signals = extract(program, [signal_of[wire] for wire in wires])
    signal_of = dict(zip(wires, signals))
    owner = {signal >> 1: wire for wire, signal in reversed(signal_of.items())}
    held = {signal_of[wire] >> 1: (names[wire], 0) for wire in circuit.inputs}

    def gate(name: str, kind: int, operands: tuple[int, ...], negated: int) -> PlainGate:
        inputs = tuple([held[operand >> 1][0] for operand in operands])
        flips = tuple([held[operand >> 1][1] ^ operand & 1 for operand in operands])
        return PlainGate(name, kind, inputs, flips, negated)

    for node in program.cone(signal_of[wire] for wire in circuit.outputs):
        wire = owner.get(node)
        held[node] = (names.fresh(f"n{node}"), 0) if wire is None else (names[wire], signal_of[wire] & 1)
        yield gate(held[node][0], program.kinds[node], program.operands[node], held[node][1])
    for wire in circuit.outputs:
        signal = signal_of[wire]
        if signal <= TRUE:
            yield gate(names[wire], AND, (), signal ^ 1)
        elif owner[signal >> 1] != wire:
            yield gate(names[wire], AND, (signal,), 0)
