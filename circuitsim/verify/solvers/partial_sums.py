"""Wide perceptrons in the shape that a BDD can follow.

The inner nodes of an adder tree have far larger diagrams than the gate itself. Deciding one input at a
time, heaviest first, makes one operation for each distinct partial sum, and each is a single BDD node.
"""

from collections.abc import Sequence

from circuitsim.circuit.perceptron import IntegerForm
from circuitsim.logic.program import FALSE, LEAF, THRESHOLD, TRUE, Program
from circuitsim.logic.rewrite import copy_nodes

_MOST_SUMS = 1 << 19


def without_wide_gates(program: Program, signals: Sequence[int]) -> tuple[Program, list[int]]:
    """Like `extract`, but gates that read only inputs become decisions, as far as a budget allows."""
    target = Program(len(program.inputs))
    copies = {old >> 1: new for old, new in zip(program.inputs, target.inputs)}
    cone, budget = program.cone(signals), _MOST_SUMS
    for node in cone:
        operands = program.operands[node]
        if program.kinds[node] == THRESHOLD and all(program.kinds[s >> 1] == LEAF for s in operands):
            sources = [copies[operand >> 1] ^ (operand & 1) for operand in operands]
            decided = _decisions(target, sources, program.forms[node], budget)
            if decided is None:
                break
            copies[node], budget = decided
    copies = copy_nodes(program, target, [node for node in cone if node not in copies], copies)
    return target, [copies[signal >> 1] ^ (signal & 1) for signal in signals]


def _decisions(
    program: Program, signals: Sequence[int], form: IntegerForm, budget: int
) -> tuple[int, int] | None:
    """The gate's signal and what is left of the budget."""
    terms = sorted(zip(form.weights, signals), reverse=True)
    available, levels = sum(form.weights), [{form.least}]
    for weight, _ in terms[:-1]:
        available -= weight
        levels.append(
            {rest for needed in levels[-1] for rest in (needed, needed - weight) if 0 < rest <= available}
        )
        if (budget := budget - len(levels[-1])) < 0:
            return None
    reaches: dict[int, int] = {}
    for (weight, signal), level in zip(reversed(terms), reversed(levels)):
        reaches = {
            needed: program.maj(
                signal,
                reaches.get(needed, FALSE),
                reaches.get(needed - weight, FALSE) if needed > weight else TRUE,
            )
            for needed in level
        }
    return reaches[form.least], budget
