"""Walks over a Program that the solvers share."""

from collections.abc import Container, Iterable, Sequence

from circuitsim.logic.program import Program


def nodes_beyond(program: Program, signals: Iterable[int], known: Container[int]) -> list[int]:
    """The nodes behind `signals`, inputs too, in order. The walk stops at those that are `known`."""
    operands = program.operands
    reached = {signal >> 1 for signal in signals if signal >> 1 not in known}
    pending = list(reached)
    for node in pending:
        for operand in operands[node]:
            if operand >> 1 not in known and operand >> 1 not in reached:
                reached.add(operand >> 1)
                pending.append(operand >> 1)
    return sorted(pending)


def levels_of(program: Program, cone: Sequence[int]) -> list[int]:
    """The depth of each node."""
    levels = [0] * len(program)
    for node in cone:
        levels[node] = 1 + max([levels[operand >> 1] for operand in program.operands[node]])
    return levels
