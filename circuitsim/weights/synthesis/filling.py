"""Filling spare inputs, so that whole gates fall free.

In OR(a, b, c), where only this gate reads b, b can take a in as one more input and become OR(a, b). Nothing
is saved yet, but the gate is narrower, and it may soon be a plain wire or fit into its reader.
"""

from itertools import groupby

from circuitsim.weights.synthesis.decisions import leading_steps, list_gate
from circuitsim.weights.synthesis.gates import Bounds
from circuitsim.weights.synthesis.network import Network
from circuitsim.weights.synthesis.timing import Deadlines


def pack_gates(network: Network, bounds: Bounds, deadlines: Deadlines) -> None:
    for node in reversed(network.order()):
        while node in network.gates and _hand_down(network, node, bounds, deadlines):
            network.tidy()
    network.set_levels()


def _hand_down(network: Network, node: int, bounds: Bounds, deadlines: Deadlines) -> bool:
    gate = network.gates[node]
    steps, rest = leading_steps(gate)
    if steps and (last := rest.as_signal()) is not None:
        steps.append((last ^ steps[-1][1] ^ 1, steps[-1][1]))
    for _, block in groupby(steps, key=lambda step: step[1]):
        terms = sorted((signal for signal, _ in block), key=lambda signal: network.levels[signal >> 1])
        for host in terms:
            if host >> 1 not in network.gates or network.readers[host >> 1] != {node}:
                continue
            guest = next((term for term in terms if term != host), None)
            if guest is None or network.levels[guest >> 1] >= deadlines[host >> 1]:
                continue
            joined = list_gate([(guest, 1)], network.gate_of(host))
            if bounds.allow(joined):
                network.rewire(host >> 1, joined.negated() if host & 1 else joined)
                network.rewire(node, gate.where(guest ^ 1))
                deadlines.tighten(host >> 1)
                return True
    return False
