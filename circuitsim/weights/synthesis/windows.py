"""A window: the truth tables of the gates round one gate, over a few leaves.

Any signal in it can serve as an input to a new gate. Combinations of them that no row of the window
shows never occur, so the new gate may do as it likes there.
"""

from collections.abc import Iterable

from circuitsim.logic.bits import counting_columns, ones
from circuitsim.weights.synthesis.gates import Gate, gate_for
from circuitsim.weights.synthesis.network import OUTPUT, Network

MOST_LEAVES = 14
_MOST_SIGNALS = 100
_MOST_READERS_VISITED = 30


class Window:
    """`columns` has both polarities of every node in `nodes`, none of which depends on the target."""

    def __init__(self, network: Network, target: int, leaves: set[int], inner: set[int]) -> None:
        self.everywhere = ones(1 << len(leaves))
        self.columns: dict[int, int] = {}
        self.nodes: list[int] = []
        self.inner = inner
        for leaf, column in zip(leaves, counting_columns(len(leaves))):
            self.add(2 * leaf, column)
        for node in sorted(inner, key=network.levels.__getitem__):
            self.add(2 * node, network.gates[node].column(self.columns, self.everywhere))
        self.true = network.gates[target].column(self.columns, self.everywhere)
        self.false = self.true ^ self.everywhere
        self._add_neighbours(network, target)

    def add(self, signal: int, column: int) -> None:
        self.nodes.append(signal >> 1)
        self.columns[signal] = column
        self.columns[signal ^ 1] = column ^ self.everywhere

    def gate_on(self, nodes: Iterable[int]) -> Gate | None:
        """Any one gate on `nodes` that computes the target."""
        signals = [2 * node for node in sorted(nodes)]
        parts = [(0, self.everywhere)]
        for place, signal in enumerate(signals):
            sides = (0, self.columns[signal ^ 1]), (1 << place, self.columns[signal])
            parts = [(row | bit, part) for row, rows in parts for bit, side in sides if (part := rows & side)]
        table = care = 0
        for row, rows in parts:
            care |= 1 << row
            if true := rows & self.true:
                if true != rows:
                    return None
                table |= 1 << row
        return gate_for(table, signals, care)

    def _add_neighbours(self, network: Network, target: int) -> None:
        columns = self.columns
        for node in self.nodes:
            readers = network.readers[node]
            if len(readers) > _MOST_READERS_VISITED:
                continue
            for reader in readers:
                if reader not in (OUTPUT, target) and 2 * reader not in columns:
                    gate = network.gates[reader]
                    if len(gate.inputs) <= MOST_LEAVES and all(map(columns.__contains__, gate.inputs)):
                        self.add(2 * reader, gate.column(columns, self.everywhere))
                        if len(self.nodes) >= _MOST_SIGNALS:
                            return


def window_at(network: Network, target: int, opened: Iterable[int] = ()) -> Window | None:
    """The window of `target` that has the gates `opened` inside it, or None if they have too many inputs.

    It grows by the gates that add the fewest leaves, which is where paths come together again.
    """
    gates, levels, inner = network.gates, network.levels, set(opened)
    seen = inner.union(*(gates[node].sources for node in (target, *inner)))
    leaves = fresh = seen - inner
    if len(leaves) > MOST_LEAVES or any(len(gates[node].inputs) > MOST_LEAVES for node in (target, *inner)):
        return None
    sources: dict[int, set[int]] = {}
    while len(seen) < _MOST_SIGNALS // 2:
        for node in fresh:
            if node in gates and len(gates[node].inputs) <= MOST_LEAVES:
                sources[node] = set(gates[node].sources)
        if not sources:
            break
        added, _, leaf = min([(len(wanted - seen), -levels[leaf], leaf) for leaf, wanted in sources.items()])
        if len(leaves) + added - 1 > MOST_LEAVES:
            break
        fresh = sources.pop(leaf) - seen
        leaves = leaves - {leaf} | fresh
        inner.add(leaf)
        seen |= fresh
    return Window(network, target, leaves, inner)
