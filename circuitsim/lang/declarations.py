"""From port declarations to Ports."""

from collections.abc import Iterable
from typing import NamedTuple

from circuitsim import limits
from circuitsim.circuit.ports import Port, Ports, bus_port, split_index, wire_port
from circuitsim.errors import CircuitError
from circuitsim.lang.evaluator import Evaluator, Scope, slice_labels
from circuitsim.lang.operators import describe
from circuitsim.lang.syntax import Declaration, Name, Token


class Side(NamedTuple):
    """The inputs or the outputs of a circuit."""

    ports: Ports
    declared_at: dict[str, Token]
    """For each wire."""


def declare(side: str, declarations: Iterable[tuple[Declaration, Scope]], evaluator: Evaluator) -> Side:
    declared_at: dict[str, Token] = {}
    named_at: dict[str, Token] = {}
    port_of: dict[str, Port] = {}
    for declaration, scope in declarations:
        at, port = declaration.at, _port(declaration, scope, evaluator)
        is_plain = declaration.high is None and declaration.wires is None
        if port.name in named_at and (is_plain or port.bits != (port.name,) or port.name in port_of):
            raise _declared_twice(side, port.name, at, named_at[port.name])
        named_at[port.name] = at
        for wire in port.bits:
            # A listed wire may have been declared alone before, to fix its position.
            if wire in port_of or (wire in declared_at and declaration.wires is None):
                raise _declared_twice(side, wire, at, declared_at[wire])
            declared_at.setdefault(wire, at)
            if not is_plain:
                port_of[wire] = port
        limits.GATES.check(len(declared_at), at.where)
    for port in Ports.from_bits(wire for wire in declared_at if wire not in port_of):
        # Quoted wires such as `a[0]`, `a[1]` form a bus, unless its name is taken.
        members = map(wire_port, port.bits) if port.labels and port.name in named_at else [port]
        port_of.update((wire, member) for member in members for wire in member.bits)
    ports = {port_of[wire].name: port_of[wire] for wire in declared_at}
    return Side(Ports(ports.values(), declared_at), declared_at)


def _port(declaration: Declaration, scope: Scope, evaluator: Evaluator) -> Port:
    name = declaration.at.value
    if isinstance(declaration.wires, Name):
        return Port(name, (declaration.wires.value,))
    if declaration.wires is not None:
        wires = tuple(wire.value for wire in reversed(declaration.wires))
        limits.BUS_WIDTH.check(len(wires), declaration.at.where)
        labels = tuple(indexed[1] for wire in wires if (indexed := split_index(wire)))
        return Port(name, wires, labels if len(set(labels)) == len(wires) else tuple(range(len(wires))))
    if declaration.high is None:
        return wire_port(name)
    high, at = evaluator.integer(declaration.high, scope), declaration.high.at
    if declaration.low is not None:
        return bus_port(name, slice_labels(high, evaluator.integer(declaration.low, scope), at))
    if high < 1:
        hint = f"in a declaration, [ ] holds the width: {name}[4] has bits 0 to 3"
        raise CircuitError(f"bus '{name}' cannot have {describe(high)} bits", at.where, hint)
    return bus_port(name, slice_labels(high - 1, 0, at))


def _declared_twice(side: str, name: str, at: Token, first: Token) -> CircuitError:
    return CircuitError(
        f"{side} '{name}' is declared twice", at.where, related=[("first declared here", first.where)]
    )
