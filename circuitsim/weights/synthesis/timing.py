"""The level by which each gate is needed, if the network is not to grow deeper."""

import math

from circuitsim.weights.synthesis.network import Network


class Deadlines:
    """With an infinite `depth`, nothing is ever late."""

    def __init__(self, network: Network, depth: float = math.inf) -> None:
        self._network, self._depth = network, depth
        self._levels: dict[int, float] = {}
        if depth < math.inf:
            for node in reversed(network.order()):
                self._pass_back(node)

    def __getitem__(self, node: int) -> float:
        return self._levels.get(node, self._depth)

    def tighten(self, node: int) -> None:
        """Take account of the inputs that `node` has now."""
        pending = [node]
        for current in pending:
            pending += self._pass_back(current)

    def _pass_back(self, node: int) -> list[int]:
        """Gives the sources of `node` whose deadlines this brings forward."""
        gates, before = self._network.gates, self[node] - 1
        sooner = [source for source in gates[node].sources if source in gates and self[source] > before]
        self._levels.update(dict.fromkeys(sooner, before))
        return sooner
