"""Pairing the ports of a reference or a table with a circuit's own."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from circuitsim.circuit.ports import Ports
from circuitsim.errors import CircuitError, Location
from circuitsim.phrases import did_you_mean

_POSITION_HINT = "to pair ports in declared order, use --match position"


class HasPorts(Protocol):
    @property
    def input_ports(self) -> Ports: ...
    @property
    def output_ports(self) -> Ports: ...


class Pairing(NamedTuple):
    """For each wire of the other side, the circuit's wire that it stands for."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    notes: tuple[str, ...]


def pair_ports(circuit: HasPorts, other: HasPorts, where: Location, *, by_position: bool) -> Pairing:
    """Pair by name, or by position when asked to or when one side has no names."""
    pairs, positional = [], []
    for side, ours, theirs in (
        ("input", circuit.input_ports, other.input_ports),
        ("output", circuit.output_ports, other.output_ports),
    ):
        if by_position or "none" in (ours.naming, theirs.naming):
            pairs.append(pair_by_position(side, ours, theirs, where))
            positional.append(side)
        else:
            pairs.append(_by_name(side, ours, theirs, where))
    return Pairing(pairs[0], pairs[1], position_notes(positional, where))


def position_notes(sides: Sequence[str], where: Location) -> tuple[str, ...]:
    return (f"{where}: {'s and '.join(sides)}s are matched by position",) if sides else ()


def pair_by_position(side: str, ours: Ports, theirs: Ports, where: Location) -> dict[str, str]:
    if len(ours.bits) != len(theirs.bits):
        raise CircuitError(
            f"cannot match {side}s by position: this has {len(theirs.bits)} {side} bits "
            f"and the circuit has {len(ours.bits)}",
            where,
        )
    if "inferred" in (ours.naming, theirs.naming):
        raise CircuitError(
            f"cannot match {side}s by position: they are inferred, so their order is an accident",
            where,
            f"declare them with an '{side}' line",
        )
    return dict(zip(theirs.bits, ours.bits))


def _by_name(side: str, ours: Ports, theirs: Ports, where: Location) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for port in theirs:
        own = ours.find(port.name)
        if own is None:
            nearest = did_you_mean(port.name, (known.name for known in ours))
            raise CircuitError(
                f"{side} '{port.name}' matches no {side} of the circuit",
                where,
                f"{nearest} Or, {_POSITION_HINT}" if nearest else _POSITION_HINT,
            )
        if own.width != port.width:
            raise CircuitError(
                f"{side} '{port.name}' has {port.width} bits here and {own.width} in the circuit", where
            )
        pairs.update(zip(port.bits, own.bits))
    if len(set(pairs.values())) < len(pairs):
        raise CircuitError(
            f"two {side}s here differ only in letter case, and match the same {side} of the circuit",
            where,
            _POSITION_HINT,
        )
    return pairs
