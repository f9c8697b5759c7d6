"""Wide perceptrons in the shape that a BDD can follow.

The inner nodes of an adder tree have far larger diagrams than the gate itself. Deciding one input at a
time, heaviest first, makes one operation for each distinct partial sum, and each is a single BDD node.
"""

from collections.abc import Sequence

from circuitsim.circuit.perceptron import IntegerForm
from circuitsim.logic.decisions import decisions
from circuitsim.logic.program import LEAF, THRESHOLD, Program, input_copies, translated
from circuitsim.logic.rewrite import copy_nodes

_MOST_SUMS = 1 << 19


def without_wide_gates(program: Program, signals: Sequence[int]) -> tuple[Program, list[int]]:
    """Like `extract`, but gates that read only inputs become decisions, as far as a budget allows."""
    target = Program(len(program.inputs))
    copies = input_copies(program.inputs, target.inputs)
    cone, budget = program.cone(signals), _MOST_SUMS
    for node in cone:
        operands = program.operands[node]
        if program.kinds[node] == THRESHOLD and all(program.kinds[s >> 1] == LEAF for s in operands):
            form = program.forms[node]
            weights, sources = zip(*sorted(zip(form.weights, translated(operands, copies)), reverse=True))
            decided = decisions(IntegerForm(weights, form.least), budget)
            if decided is None:
                break
            copies[node], budget = decided.signal(target, sources), budget - decided.sums
    copies = copy_nodes(program, target, [node for node in cone if node not in copies], copies)
    return target, translated(signals, copies)
