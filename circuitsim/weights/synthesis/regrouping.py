"""Rebuilding a gate, and the gates that only it needs, as a decision list over a few new gates."""

import random
from collections.abc import Sequence

from circuitsim.weights.synthesis.decisions import Step, exact_list, helper_list, list_gate
from circuitsim.weights.synthesis.gates import Bounds, Gate
from circuitsim.weights.synthesis.network import Network
from circuitsim.weights.synthesis.timing import Deadlines
from circuitsim.weights.synthesis.windows import Window, window_at

_MOST_HELPERS = 4
_SPARE_STEPS = 3
"""A list may run this far past the fan-in, since some of its steps may turn out needless."""


def regroup_gates(network: Network, bounds: Bounds, deadlines: Deadlines, chance: random.Random) -> None:
    for node in network.walk():
        _regroup(network, node, bounds, deadlines, chance)


def _regroup(
    network: Network, node: int, bounds: Bounds, deadlines: Deadlines, chance: random.Random
) -> None:
    children = [
        source
        for source in network.gates[node].sources
        if source in network.gates and network.readers[source] == {node}
    ]
    opened = chance.sample(children, min(len(children), 2))
    window = window_at(network, node, opened) or window_at(network, node, opened[:1])
    if window is None:
        return
    spare = network.owned_by(node, window.inner)
    usable = [other for other in window.nodes if other not in spare]
    chance.shuffle(usable)
    gate = list_over(network, window, usable, deadlines[node], bounds, min(len(spare), _MOST_HELPERS))
    if gate:
        network.rewire(node, gate)
        deadlines.tighten(node)


def list_over(
    network: Network,
    window: Window,
    usable: Sequence[int],
    deadline: float,
    bounds: Bounds,
    most_helpers: int = 0,
) -> Gate | None:
    """A decision list for the window's target, on `usable` nodes and on helper gates, which it adds."""
    levels, columns = network.levels, window.columns
    signals = [2 * node for node in usable if levels[node] < deadline]
    early = [signal for signal in signals if levels[signal >> 1] < deadline - 1]
    helpers = iter(range(most_helpers))

    def new_helper(true: int, false: int) -> Step | None:
        found = (
            None if next(helpers, None) is None else helper_list(true, false, early, columns, bounds.fan_in)
        )
        if not found or not bounds.allow(gate := list_gate(found.steps, found.otherwise)):
            return None
        signal = network.add(gate)
        window.add(signal, found.column)
        signals.append(signal)
        return signal, found.answer

    found = exact_list(window.true, window.false, signals, columns, bounds.fan_in + _SPARE_STEPS, new_helper)
    return gate if found and bounds.allow(gate := list_gate(*found)) else None
