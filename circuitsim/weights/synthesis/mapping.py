"""Covering a program with cuts that are threshold functions.

Each node keeps its best few cuts. The first choice is by area flow, which shares a node's cost among its
readers, or by level. Further passes choose again by the gates that a cut really adds, without going past
the level at which each node is needed.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from circuitsim.logic.cuts import Cut, merge_cuts
from circuitsim.logic.program import THRESHOLD, Program, input_copies, translated
from circuitsim.logic.simulation import truth_table
from circuitsim.weights.synthesis.gates import MOST_TABLE_INPUTS, Bounds, Gate, gate_for, gate_on
from circuitsim.weights.synthesis.network import Network

_CUTS_KEPT = 8
_CUTS_TRIED = 24
_MOST_GATES_COUNTED = 24
"""Counting a cut's own gates stops here, or a long chain would be walked once for each of its nodes."""


def map_program(program: Program, signals: Sequence[int], bounds: Bounds, shallow: bool) -> Network:
    """A network whose outputs are `signals`. Each operation of `program` must be a gate within `bounds`."""
    mapper = _Mapper(program, signals, bounds, shallow)
    mapper.find_cuts()
    mapper.choose_by_flow()
    mapper.choose_by_flow()
    mapper.choose_by_area()
    mapper.choose_by_area()
    return mapper.network()


class _Mapper:
    def __init__(self, program: Program, signals: Sequence[int], bounds: Bounds, shallow: bool) -> None:
        self.program, self.signals, self.bounds, self.shallow = program, signals, bounds, shallow
        self.nodes = program.cone(signals)
        self.choices: dict[int, dict[Cut, Gate]] = {}
        self.chosen: dict[int, Cut] = {}
        self.levels = [0] * len(program)
        self.flows = [0.0] * len(program)
        readers = Counter(signal >> 1 for node in self.nodes for signal in program.operands[node])
        readers.update({signal >> 1 for signal in signals})
        self.shares = {node: float(readers[node]) for node in self.nodes}

    def find_cuts(self) -> None:
        program = self.program
        most_leaves = min(self.bounds.fan_in, MOST_TABLE_INPUTS)
        cuts = {signal >> 1: [frozenset([signal >> 1])] for signal in program.inputs}
        for node in self.nodes:
            own = frozenset([signal >> 1 for signal in program.operands[node]])
            if program.kinds[node] == THRESHOLD:
                choices, offered = {own: gate_on(program.operands[node], program.forms[node])}, []
            else:
                gates = self._best_gates(node, merge_cuts(program, node, cuts, most_leaves), own)
                # A gate may ignore some leaves of its cut, but readers' cuts still have to stop at them.
                choices, offered = {frozenset(gate.sources): gate for gate in gates.values()}, list(gates)
            self.choices[node] = choices
            cuts[node] = [frozenset([node]), *offered]
            self._choose(node, next(iter(choices)))

    def _best_gates(self, node: int, cuts: set[Cut], own: Cut) -> dict[Cut, Gate]:
        ranked = sorted(cuts, key=self._by_flow)
        if self.shallow:
            fastest = sorted(ranked, key=lambda cut: (self._level(cut), len(cut)))
            ranked = list(dict.fromkeys(cut for pair in zip(fastest, ranked) for cut in pair))
        gates: dict[Cut, Gate] = {}
        for cut in (*ranked[:_CUTS_TRIED], own):
            if len(gates) < _CUTS_KEPT or cut is own:
                leaves = sorted(cut)
                gate = gate_for(truth_table(self.program, 2 * node, leaves), [2 * leaf for leaf in leaves])
                if gate and self.bounds.allow(gate):
                    gates[cut] = gate
        return gates

    def choose_by_flow(self) -> None:
        uses, deadlines = self._cover()
        for node in self.nodes:
            self.shares[node] = (self.shares[node] + 2 * max(uses[node], 1)) / 3
            self._choose(node, self._cheapest(node, deadlines, self._by_flow))

    def choose_by_area(self) -> None:
        uses, deadlines = self._cover()

        def added_gates(cut: Cut) -> tuple[float, ...]:
            new = [leaf for leaf in cut if not uses[leaf] and leaf in self.chosen]
            for node in new:
                if len(new) > _MOST_GATES_COUNTED:
                    break
                new += [
                    leaf
                    for leaf in self.chosen[node]
                    if not uses[leaf] and leaf in self.chosen and leaf not in new
                ]
            return len(new), *self._by_flow(cut)

        for node in self.nodes:
            if not uses[node]:
                self._choose(node, self._cheapest(node, deadlines, added_gates))
                continue
            kept = self._count(self.chosen[node], uses, -1, _MOST_GATES_COUNTED)
            self._choose(node, self._cheapest(node, deadlines, added_gates))
            self._count(self.chosen[node], uses, 1)
            self._count(kept, uses, -1)

    def _count(
        self, leaves: Cut | list[int], uses: list[int], step: int, most: float = math.inf
    ) -> list[int]:
        """Add `step` to the uses of `leaves`, and of the leaves of each that starts or ceases to be used.

        Gives the uses that were still to count after `most` gates.
        """
        pending = list(leaves)
        while pending and most:
            node = pending.pop()
            uses[node] += step
            if uses[node] == (step > 0) and node in self.chosen:
                pending += self.chosen[node]
                most -= 1
        return pending

    def _cheapest(
        self, node: int, deadlines: dict[int, int], cost: Callable[[Cut], tuple[float, ...]]
    ) -> Cut:
        cuts = list(self.choices[node])
        if self.shallow:
            # A node outside the cover stays as early as it can be, so that any reader may take it up.
            deadline = deadlines.get(node) or min(map(self._level, cuts))
            cuts = [cut for cut in cuts if self._level(cut) <= deadline]
        return min(cuts, key=cost)

    def _cover(self) -> tuple[list[int], dict[int, int]]:
        """How many readers each node has under the chosen cuts, and the level by which they need it."""
        uses = [0] * len(self.program)
        roots = [signal >> 1 for signal in self.signals]
        self._count(roots, uses, 1)
        deadlines = dict.fromkeys(roots, max([self.levels[root] for root in roots], default=0))
        for node in reversed(self.nodes):
            if uses[node]:
                before = deadlines[node] - 1
                for leaf in self.chosen[node]:
                    deadlines[leaf] = min(deadlines.get(leaf, before), before)
        return uses, deadlines

    def _choose(self, node: int, cut: Cut) -> None:
        self.chosen[node] = cut
        self.levels[node] = self._level(cut)
        self.flows[node] = (1 + self._by_flow(cut)[0]) / self.shares[node]

    def _level(self, cut: Cut) -> int:
        return 1 + max(map(self.levels.__getitem__, cut), default=0)

    def _by_flow(self, cut: Cut) -> tuple[float, ...]:
        return round(sum(map(self.flows.__getitem__, cut)), 6), len(cut)

    def network(self) -> Network:
        network = Network(len(self.program.inputs))
        made = input_copies(self.program.inputs, network.inputs)
        uses, _ = self._cover()
        for node in self.nodes:
            if uses[node]:
                inputs, form = self.choices[node][self.chosen[node]]
                made[node] = network.add(gate_on(translated(inputs, made), form))
        network.set_outputs(translated(self.signals, made))
        return network
