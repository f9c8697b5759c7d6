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
    buses: list[Port]
    """The ports declared with [ ]. Assignments know the others by their wires alone."""


def declare(side: str, declarations: Iterable[tuple[Declaration, Scope]], evaluator: Evaluator) -> Side:
    declared_at: dict[str, Token] = {}
    named_at: dict[str, Token] = {}
    port_of: dict[str, Port] = {}
    buses = []
    for declaration, scope in declarations:
        at, port = declaration.at, _port(declaration, scope, evaluator)
        # A listed wire may have been declared alone before, to fix its position.
        is_listed = declaration.wires is not None
        if port.name in named_at and not (is_listed and port.name in port.bits and port.name not in port_of):
            raise _declared_twice(side, port.name, at, named_at[port.name])
        named_at[port.name] = at
        limits.PORT_BITS.check(len(declared_at) + port.width, at.where)
        for wire in port.bits:
            if wire in port_of or (wire in declared_at and not is_listed):
                raise _declared_twice(side, wire, at, declared_at[wire])
            declared_at.setdefault(wire, at)
            if is_listed or port.labels:
                port_of[wire] = port
        if declaration.high is not None:
            buses.append(port)
    for port in Ports.from_bits(wire for wire in declared_at if wire not in port_of):
        # Quoted wires such as `a[0]`, `a[1]` form a bus, unless its name is taken.
        members = map(wire_port, port.bits) if port.labels and port.name in named_at else [port]
        port_of.update((wire, member) for member in members for wire in member.bits)
    ports = {port_of[wire].name: port_of[wire] for wire in declared_at}
    return Side(Ports(ports.values(), declared_at), declared_at, buses)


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
    at = declaration.high.at
    if declaration.low is not None:
        ends = evaluator.index(declaration.high, scope), evaluator.index(declaration.low, scope)
        return bus_port(name, slice_labels(*ends, at))
    high = evaluator.integer(declaration.high, scope)
    if high < 1:
        hint = f"in a declaration, [ ] holds the width: {name}[4] has bits 0 to 3"
        raise CircuitError(f"bus '{name}' cannot have {describe(high)} bits", at.where, hint)
    return bus_port(name, slice_labels(high - 1, 0, at))


def _declared_twice(side: str, name: str, at: Token, first: Token) -> CircuitError:
    return CircuitError(
        f"{side} '{name}' is declared twice", at.where, related=[("first declared here", first.where)]
    )
