"""Fitting a call's arguments to a gate or to a circuit's ports."""

from collections.abc import Sequence

from circuitsim import limits
from circuitsim.errors import CircuitError
from circuitsim.lang.body import Body
from circuitsim.lang.gates import Gate
from circuitsim.lang.syntax import Call, Name, Token
from circuitsim.lang.wires import Signal
from circuitsim.phrases import counted


def gate_width(gate: Gate, call: Call, arguments: Sequence[Signal]) -> int:
    """How many gates the call makes, side by side."""
    width = _common_width(call, arguments)
    if width > 1 and len(arguments) == 1:
        takes_one = {gate.kind, gate.base} & {"NOT", "BUF"} or (
            isinstance(gate.w, tuple) and len(gate.w) == 1
        )
        if not takes_one:
            name, argument = call.at.value, call.arguments[0]
            bus = argument.value if isinstance(argument, Name) else "..."
            hint = f"to combine its bits, spread it: {name}(*{bus})"
            raise CircuitError(
                f"{name} is given one bus, so each gate would have one input", call.at.where, hint
            )
    return width


def bind_ports(
    body: Body, call: Call, arguments: Sequence[Signal], zero: Signal | None
) -> tuple[int, Sequence[Signal]]:
    """How many copies the call makes, and the signal for each wire of the input ports, port by port."""
    name, ports = call.at.value, body.inputs
    if len(arguments) == len(ports):
        if body.is_bitwise:
            return _common_width(call, arguments), arguments
        signals = [
            signal * port.width if signal == zero else signal for port, signal in zip(ports, arguments)
        ]
        for place, (port, signal) in enumerate(zip(ports, signals)):
            if len(signal) != port.width:
                at = call.arguments[place].at if len(call.arguments) == len(ports) else call.at
                has, given = counted(port.width, "bit"), counted(len(signal), "bit")
                message = f"input '{port.name}' of {name} has {has}, but is given {given}"
                raise CircuitError(message, at.where)
        return 1, [(wire,) for signal in signals for wire in signal]
    if len(arguments) == len(ports.bits) == sum(map(len, arguments)):
        by_position = dict(zip(ports.bits, arguments))
        return 1, [by_position[wire] for port in ports for wire in port.bits]
    listed = str(ports)
    hint = f"its inputs are {listed if len(listed) <= 100 else listed[:100] + '...'}" if ports else None
    if sum(map(len, arguments)) == len(ports.bits):
        hint = "a bus is one argument; *x passes each bit of x"
    raise CircuitError(
        f"{name} takes {counted(len(ports), 'input')}, not {len(arguments)}", call.at.where, hint
    )


def too_deep(call: Token) -> CircuitError:
    message = f"endless recursion in {call.value}, or {limits.NESTING.error().message}"
    return CircuitError(message, call.where, "a recursion needs an 'if' that stops it")


def _common_width(call: Call, arguments: Sequence[Signal]) -> int:
    width = 1
    for signal in arguments:
        if len(signal) != 1 and len(signal) != width:
            if width > 1:
                message = f"{call.at.value} is given buses of different widths, {width} and {len(signal)}"
                raise CircuitError(
                    message, call.at.where, "it works bit by bit; only a single wire is repeated to fit"
                )
            width = len(signal)
    return width
