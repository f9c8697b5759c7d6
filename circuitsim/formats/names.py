"""Names for wires in a format that cannot hold every name."""

import os
from collections.abc import Callable, Iterable

from circuitsim.circuit.model import Circuit
from circuitsim.circuit.naming import Namer
from circuitsim.circuit.ports import Port, Ports, split_index


class Names:
    """Distinct names that `legal` leaves alone. A name that is already so stays, and ports choose first.

    Readers take the lowest index of a bus as its lowest bit, so a bus numbered the other way is
    renumbered, unless the format can say so itself: those are the buses in `declared`.
    """

    def __init__(self, circuit: Circuit, legal: Callable[[str], str], declared: Iterable[Port] = ()) -> None:
        self._legal = legal
        self._declared = set(declared)
        self.title = legal(os.path.splitext(os.path.basename(circuit.file))[0].strip("<>"))
        ports = [*circuit.input_ports, *circuit.output_ports]
        self._namer = Namer([*circuit.graph, *(port.name for port in ports)])
        self._of_wire: dict[str, str] = {}
        self._of_port: dict[str, str] = {}
        self._bus_stems = {indexed[0] for wire in circuit.graph if (indexed := split_index(wire))}
        self.inputs = self._name_side(circuit.input_ports)
        self.outputs = self._name_side(circuit.output_ports)

    def __getitem__(self, wire: str) -> str:
        if wire not in self._of_wire:
            self._of_wire[wire] = wire if self._legal(wire) == wire else self.fresh(wire)
        return self._of_wire[wire]

    def fresh(self, stem: str) -> str:
        return self._namer.fresh(self._legal(stem))

    def port(self, name: str) -> str:
        if name not in self._of_port:
            chosen = name
            if self._legal(name) != name:
                chosen = self.fresh(name)
                while chosen in self._bus_stems:
                    chosen = self.fresh(name)
            self._of_port[name] = chosen
        return self._of_port[name]

    def _name_side(self, ports: Ports) -> list[str]:
        for port in ports:
            if port.labels is None:
                continue
            name = self.port(port.name)
            labels = port.labels if port in self._declared else tuple(sorted(port.labels))
            if (name, labels) != (port.name, port.labels) or port in self._declared:
                for bit, label in zip(port.bits, labels):
                    self._of_wire.setdefault(bit, f"{name}[{label}]")
        return [self[bit] for bit in ports.bits]
