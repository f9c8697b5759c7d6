"""A Verilog module and those under it, flattened into one netlist."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from pyslang import ast

from circuitsim import limits
from circuitsim.circuit.model import Instance
from circuitsim.circuit.ports import Port
from circuitsim.errors import CircuitError, Location
from circuitsim.formats.netlist import Netlist
from circuitsim.formats.verilog.design import Design
from circuitsim.formats.verilog.expressions import UNKNOWN, Kind
from circuitsim.formats.verilog.forecast import Forecast
from circuitsim.formats.verilog.nets import Nets, labels
from circuitsim.formats.verilog.process import Process
from circuitsim.formats.verilog.reader import Reading, Request
from circuitsim.isolation.bounds import bounded
from circuitsim.logic.program import TRUE

Symbol = ast.SymbolKind

_GATES = ("and", "nand", "or", "nor", "xor", "xnor", "buf", "not")
_WITHOUT_LOGIC = {
    *(
        "Port",
        "Parameter",
        "TypeParameter",
        "Genvar",
        "Subroutine",
        "StatementBlock",
        "TypeAlias",
        "DefParam",
    ),
    *("TransparentMember", "EmptyMember", "Specparam", "SpecifyBlock", "ExplicitImport", "WildcardImport"),
    *("ElabSystemTask", "Variable"),
}
_SUPPLIES = {"supply0": 0, "supply1": 1}
_FRAMES_FOR_A_LEVEL = 12


def answer(request: Request) -> Iterator[Reading | CircuitError]:
    """The work of the child process."""
    sys.setrecursionlimit(_FRAMES_FOR_A_LEVEL * limits.NESTING.most)
    try:
        with bounded(
            request.shares * limits.VERILOG_MEGABYTES.most * 10**6,
            request.shares * limits.VERILOG_SECONDS.most,
        ):
            design = Design(request)
        yield Reading(flatten(design, request.cut_latches), design.parameters())
    except CircuitError as error:
        yield error


def flatten(design: Design, cut_latches: bool) -> Netlist:
    netlist = Netlist(design.source.name, cut_latches=cut_latches)
    nets = Nets(design, netlist)
    flattener = _Flattener(nets)
    try:
        flattener.declare_ports(design.top)
        flattener.add_members(design.top.body, None)
    except RecursionError:
        raise limits.NESTING.error(flattener.where) from None
    except CircuitError as error:
        error.where = error.where or flattener.where
        if not design.top.body.portList:
            error.hint = f"if '{design.top.name}' is a test bench, name the design with --top"
        raise
    nets.pending.flush()  # Initial values go only to what no gate drives.
    flattener.add_initial_values()
    nets.pending.flush()
    if netlist.drop_floating():
        _refuse_unknowns(netlist)
    return netlist


class _Flattener:
    def __init__(self, nets: Nets) -> None:
        self._nets = nets
        self._netlist = nets.netlist
        self._initialised: list[tuple[Any, Instance | None]] = []
        self.where = nets.design.locate(nets.design.top.location)
        self._forecast = Forecast(nets.design.top, nets.pending, self.where)

    def declare_ports(self, top: Any) -> None:
        for port in top.body.portList:
            is_input, symbol = self._port(port)
            side, wires = self._netlist.inputs if is_input else self._netlist.outputs, self._nets.of(symbol)
            self._netlist.declare(side, wires, self.where)
            kind = symbol.type.canonicalType
            if kind.isArray and kind.arrayElementType.isScalar:
                side.buses.append(Port(symbol.name, tuple(wires), tuple(labels(kind))))

    def _port(self, port: Any) -> tuple[bool, Any]:
        """Whether `port` is an input, and its net."""
        self.where = self._nets.design.locate(port.location)
        if port.kind != Symbol.Port or port.internalSymbol is None or port.type != port.internalSymbol.type:
            raise CircuitError("a port that is not one whole net is not supported", self.where)
        if port.direction not in (ast.ArgumentDirection.In, ast.ArgumentDirection.Out):
            raise CircuitError(f"the inout port '{port.name}' is not supported", self.where)
        return port.direction == ast.ArgumentDirection.In, port.internalSymbol

    def add_members(self, scope: Any, instance: Instance | None) -> None:
        for member in scope:
            kind = member.kind
            if kind == Symbol.Net:
                self._add_net(member, instance)
            elif kind == Symbol.Variable and member.initializer is not None:
                self._initialised.append((member, instance))
            elif kind.name not in _WITHOUT_LOGIC:
                self._add(member, instance)

    def _start(self, member: Any) -> Process:
        self.where = self._nets.design.locate(member.location)
        return Process(self._nets, self.where)

    def _add(self, member: Any, instance: Instance | None) -> None:
        process = self._start(member)
        match member.kind:
            case Symbol.ContinuousAssign:
                process.perform(member.assignment)
                process.finish(instance)
            case Symbol.PrimitiveInstance:
                self._add_primitive(member, process, instance)
            case Symbol.Instance if member.isModule:
                self._add_instance(member, instance)
            case Symbol.GenerateBlock if member.isUninstantiated:
                pass
            case Symbol.GenerateBlock | Symbol.GenerateBlockArray | Symbol.InstanceArray:
                self.add_members(member, instance)
            case Symbol.ProceduralBlock:
                self._add_block(member, process, instance)
            case _:
                raise CircuitError(f"the construct {member.kind.name} is not supported", self.where)

    def _add_net(self, net: Any, instance: Instance | None) -> None:
        if net.initializer is not None:
            self._initialise(net, instance)
        elif net.netType.name in _SUPPLIES:
            for wire in self._nets.of(net):
                self._netlist.constant(wire, _SUPPLIES[net.netType.name], self._start(net).where, instance)

    def _initialise(self, symbol: Any, instance: Instance | None) -> None:
        process = self._start(symbol)
        process.values.update(zip(self._nets.of(symbol), process.bits(symbol.initializer)))
        process.finish(instance)

    def add_initial_values(self) -> None:
        """A variable that nothing assigns keeps the constant that it starts with."""
        self._netlist.cut()
        driven = {*self._netlist.gates, *self._netlist.inputs.bits}
        for variable, instance in self._initialised:
            if driven.isdisjoint(self._nets.of(variable)) and variable.initializer.constant is not None:
                self._initialise(variable, instance)

    def _add_primitive(self, gate: Any, process: Process, instance: Instance | None) -> None:
        name = gate.primitiveType.name
        if name not in _GATES:
            raise CircuitError(f"the primitive '{name}' is not supported", self.where)
        pins = list(gate.portConnections)
        signals = [process.bits(pin)[0] for pin in pins if pin.kind != Kind.Assignment]
        driven = [process.targets(pin.left) for pin in pins if pin.kind == Kind.Assignment]
        if not all(targets and targets[0][:2] == (TRUE, 0) for targets in driven):
            raise CircuitError("this gate's output is outside its vector", self.where)
        outputs = [targets[0][2] for targets in driven]
        wires = {signal: wire for wire, signal in process.sources.items()}
        computed = {self._netlist.fresh(f"{outputs[0]}.in"): signal for signal in set(signals) - set(wires)}
        if computed:
            self._nets.pending.add(process.program, wires.copy(), computed, self.where, instance)
            wires.update(zip(computed.values(), computed))
        for wire in outputs:
            self._netlist.builtin(
                wire, name.upper(), [wires[signal] for signal in signals], self.where, instance
            )

    def _add_instance(self, symbol: Any, parent: Instance | None) -> None:
        where = self.where
        for connection in symbol.portConnections:
            is_input, net = self._port(connection.port)
            self.where, expression = where, connection.expression
            if expression is None:
                continue
            process, inner = Process(self._nets, where), self._nets.of(net)
            if is_input:
                process.values.update(zip(inner, process.bits(expression)))
            else:
                process.assigned = [process.source(wire) for wire in inner]
                process.perform(expression)
            process.finish(parent)
        instance = Instance(self._nets.name(symbol), symbol.definition.name, where, parent)
        with self._forecast.measuring(symbol, where):
            self.add_members(symbol.body, instance)

    def _add_block(self, block: Any, process: Process, instance: Instance | None) -> None:
        kind, body = block.procedureKind.name, block.body
        timed = body.kind == ast.StatementKind.Timed
        if kind in ("Initial", "Final") or (kind == "Always" and not timed):
            raise CircuitError(f"this {kind.lower()} block is not supported", self.where)
        clocked = timed and _is_clocked(body.timing, self.where)
        process.run(body.stmt if timed else body)
        process.finish(instance, clocked=clocked, holds=True)


def _is_clocked(timing: Any, where: Location) -> bool:
    if timing.kind == ast.TimingControlKind.EventList:
        return any(_is_clocked(event, where) for event in timing.events)
    if timing.kind == ast.TimingControlKind.SignalEvent:
        return bool(timing.edge.name.endswith(("Edge", "Edges")))
    if timing.kind != ast.TimingControlKind.ImplicitEvent:
        raise CircuitError("an always block that waits on a delay is not supported", where)
    return False


def _refuse_unknowns(netlist: Netlist) -> None:
    for wire, gate in netlist.gates.items():
        for source in gate.inputs:
            if source.startswith(UNKNOWN):
                raise CircuitError(
                    f"an output depends on an unknown bit ({source})",
                    netlist.origins[wire].where,
                    "give it the value 0 or 1, and keep selects inside their vector",
                )
