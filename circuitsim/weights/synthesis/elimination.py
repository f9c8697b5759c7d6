"""Removing a gate by computing each of its readers from other signals.

A reader may become a decision list of any signals in its window. Failing that, it may be any threshold
function of the gate's own inputs, helped by a gate nearby. That merges a partial product into an adder,
and two adders into a counter.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from circuitsim.circuit.perceptron import IntegerForm
from circuitsim.weights.synthesis.decisions import leading_steps, list_gate
from circuitsim.weights.synthesis.gates import MOST_TABLE_INPUTS, Bounds, Gate, gate_on
from circuitsim.weights.synthesis.network import OUTPUT, Network
from circuitsim.weights.synthesis.regrouping import list_over
from circuitsim.weights.synthesis.timing import Deadlines
from circuitsim.weights.synthesis.windows import window_at

_MOST_READERS = 30
_MOST_COUSINS = 8
_MOST_WITH_COUSINS = MOST_TABLE_INPUTS + 1
"""The solver often finds that it can do without one of the signals offered."""


def eliminate_gates(network: Network, bounds: Bounds, deadlines: Deadlines) -> None:
    for node in network.walk():
        readers = network.readers[node]
        if OUTPUT not in readers and len(readers) <= _MOST_READERS:
            _eliminate(network, node, bounds, deadlines)


def _eliminate(network: Network, node: int, bounds: Bounds, deadlines: Deadlines) -> None:
    undo: dict[int, Gate] = {}
    # The last reader first, since an earlier one may need it to be free of the gate: a sum reads its carry.
    for reader in sorted(network.readers[node], key=lambda reader: (-network.levels[reader], reader)):
        attempts = _without(network, reader, node, deadlines[reader], bounds)
        gate = next((gate for gate in attempts if gate and bounds.allow(gate)), None)
        if gate is None:
            for changed, old in reversed(undo.items()):
                network.rewire(changed, old)
            return
        undo[reader] = network.rewire(reader, gate)
        deadlines.tighten(reader)


def _without(
    network: Network, reader: int, node: int, deadline: float, bounds: Bounds
) -> Iterator[Gate | None]:
    """Attempts at a gate for `reader` that does not read `node`, the quickest first."""
    gates = network.gates
    merged = {*gates[reader].sources, *gates[node].sources} - {node}
    if window := window_at(network, reader, [node]) or window_at(network, reader):
        usable = [other for other in window.nodes if other != node and network.levels[other] < deadline]
        usable.sort(key=lambda other: (other in gates, -len(network.readers[other])))
        yield list_over(network, window, usable, deadline, bounds)
        if len(merged) <= MOST_TABLE_INPUTS and merged.issubset(usable):
            yield window.gate_on(merged)
            for other in usable if len(merged) < MOST_TABLE_INPUTS else ():
                if other in gates and other not in merged and merged.issuperset(gates[other].sources):
                    yield window.gate_on({*merged, other})
    if len(merged) < MOST_TABLE_INPUTS:
        for cousins in islice(_cousins(network, reader, node, merged, deadline), _MOST_COUSINS):
            if window := window_at(network, reader, [node, *cousins]):
                yield window.gate_on(merged.union(cousins, gates[cousins[0]].sources))
    elif len(merged) <= bounds.fan_in:
        yield _absorbing(network, gates[reader], node)


def _cousins(
    network: Network, reader: int, node: int, merged: set[int], deadline: float
) -> Iterator[Sequence[int]]:
    """Gates that read some of `merged` and a few other signals, each with those that build on it."""
    gates = network.gates

    def usable(other: int, support: set[int]) -> bool:
        return (
            other not in (OUTPUT, node)
            and network.levels[other] < deadline
            and support.issuperset(gates[other].sources)
            and not network.depends_on(other, reader)
        )

    fanouts = [network.readers[source] for source in merged]
    nearby = {other for readers in fanouts if len(readers) <= _MOST_READERS for other in readers} - {OUTPUT}
    for new, other in sorted((len(set(gates[other].sources) - merged), other) for other in nearby):
        support = {*merged, other, *gates[other].sources} - {node}
        room = _MOST_WITH_COUSINS - len(support)
        if 0 < new <= len(gates[other].inputs) - 2 and room >= 0 and usable(other, support):
            yield [other, *islice((last for last in network.readers[other] if usable(last, support)), room)]


def _absorbing(network: Network, gate: Gate, node: int) -> Gate | None:
    """`gate` with the inputs of `node` in its place, by weights alone, for gates too wide for truth tables.

    An input of weight 1 only ever breaks a tie. Scaled up enough, the other weights leave room for its
    whole sum to do that.
    """
    signal = next(at for at in gate.inputs if at >> 1 == node)
    inner = network.gate_of(signal)
    steps, rest = leading_steps(gate, signal)
    if rest.as_signal() == signal:
        return list_gate(steps, inner)
    others = dict(zip(rest.inputs, rest.form.weights))
    if others.pop(signal, None) != 1:
        return None
    scale = max(inner.form.least, inner.negated().form.least)
    weights = (*(scale * weight for weight in others.values()), *inner.form.weights)
    least = scale * (rest.form.least - 1) + inner.form.least
    return list_gate(steps, gate_on([*others, *inner.inputs], IntegerForm(weights, least)))
