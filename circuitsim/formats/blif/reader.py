"""BLIF models, flattened into one circuit."""

from collections.abc import Mapping

from circuitsim import limits
from circuitsim.circuit.model import Circuit, Instance
from circuitsim.circuit.naming import InnerNames
from circuitsim.errors import CircuitError, Source
from circuitsim.formats.blif.models import Model, Subcircuit, parse_models
from circuitsim.formats.netlist import Netlist, unknown_top
from circuitsim.phrases import did_you_mean


def read(source: Source, *, top: str | None = None, cut_latches: bool = False) -> Circuit:
    models = parse_models(source)
    if top is not None and top not in models:
        raise unknown_top(top, models, source.at())
    model = next(iter(models.values())) if top is None else models[top]
    netlist = _flatten(model, models, cut_latches)
    netlist.drop_floating()
    if model.dont_care is None:
        return netlist.finish()
    return netlist.finish(dont_care=_dont_care(model.dont_care, netlist, models))


def _flatten(model: Model, models: Mapping[str, Model], cut_latches: bool) -> Netlist:
    _size(model, models, {}, [])
    names = [wire for wires, _ in (*model.inputs, *model.outputs) for wire in wires]
    names += [wire for _, wire, _, _ in model.nodes]
    names += [wire for _, _, inputs, _ in model.nodes for wire in inputs]
    names += [wire for latch in model.latches for wire in latch[:2]]
    names += [wire for subcircuit in model.subcircuits for wire in subcircuit.pins.values()]
    netlist = Netlist(model.where.source.name, names, cut_latches)
    for side, lines in ((netlist.inputs, model.inputs), (netlist.outputs, model.outputs)):
        for wires, where in lines:
            netlist.declare(side, wires, where)
    _place(netlist, model, models, None, None)
    return netlist


def _size(model: Model, models: Mapping[str, Model], sizes: dict[str, int], path: list[str]) -> int:
    """How many wires `model` flattens to. Refuses too many, undefined cells and recursion."""
    size = sum([len(shape.inner) + 1 for shape, _, _, _ in model.nodes]) + len(model.latches)
    path = [*path, model.name]
    for name, pins, where in model.subcircuits:
        if name not in models or models[name].blackbox:
            raise CircuitError(f"undefined cell '{name}'", where, did_you_mean(name, models))
        if name in path:
            raise CircuitError(f"model '{name}' contains itself: {' -> '.join([*path, name])}", where)
        limits.NESTING.check(len(path), where)
        if name not in sizes:
            sizes[name] = _size(models[name], models, sizes, path)
        size += sizes[name] + len(pins) + 1
        limits.GATES.check(size, where)
    return size


def _place(
    netlist: Netlist,
    model: Model,
    models: Mapping[str, Model],
    scope: InnerNames | None,
    instance: Instance | None,
    depth: int = 1,
) -> None:
    def outer(name: str) -> str:
        return name if scope is None else scope[name]

    for state, next_state, where in model.latches:
        netlist.latch(outer(state), outer(next_state), where)
    for shape, wire, inputs, where in model.nodes:
        if scope is not None:
            wire, inputs = scope[wire], tuple([scope[name] for name in inputs])
        shape.stamp(netlist, wire, inputs, where, instance)
    for number, subcircuit in enumerate(model.subcircuits, 1):
        limits.NESTING.check(depth, subcircuit.where)
        name = netlist.fresh(f"{f'{instance.name}.' if instance else ''}{subcircuit.model}_{number}")
        inner = Instance(name, subcircuit.model, subcircuit.where, instance)
        connected = subcircuit._replace(pins={pin: outer(wire) for pin, wire in subcircuit.pins.items()})
        part = models[subcircuit.model]
        _place(netlist, part, models, _connect(netlist, connected, part, inner), inner, depth + 1)


def _connect(netlist: Netlist, subcircuit: Subcircuit, model: Model, instance: Instance) -> InnerNames:
    inputs = {wire for wires, _ in model.inputs for wire in wires}
    outputs = {wire for wires, _ in model.outputs for wire in wires}
    scope = InnerNames(instance.name, netlist)
    for pin, wire in subcircuit.pins.items():
        if pin in inputs:
            # An alias, so that a model which drives its own input is caught doing so.
            netlist.alias(scope[pin], wire, subcircuit.where, instance)
        elif pin in outputs:
            netlist.alias(wire, scope[pin], subcircuit.where, instance.parent)
        else:
            raise CircuitError(
                f"model '{model.name}' has no port '{pin}'",
                subcircuit.where,
                did_you_mean(pin, inputs | outputs),
            )
    return scope


def _dont_care(model: Model, main: Netlist, models: Mapping[str, Model]) -> Circuit:
    """The .exdc network, which may leave out its ports, and any output that always matters."""
    netlist = _flatten(model, {name: other for name, other in models.items() if name != model.name}, False)
    for side, ours, theirs in (
        ("input", netlist.inputs, main.inputs),
        ("output", netlist.outputs, main.outputs),
    ):
        for wire in sorted(set(ours.bits).difference(theirs.bits)):
            raise CircuitError(f"'{wire}' is not an {side} of the model", netlist.mentioned[wire])
    netlist.inputs = main.inputs
    if not netlist.outputs.bits:
        netlist.outputs.bits = [wire for wire in main.outputs.bits if wire in netlist.gates]
    return netlist.finish()
