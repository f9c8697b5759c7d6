"""Variable orders for BDDs, from structure alone. Each lists input nodes from the top of the diagram down.

No one rule suits every circuit, so the solver tries them in turn.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from circuitsim.logic.program import Program


def depth_first(program: Program, roots: Sequence[int]) -> list[int]:
    """Inputs as they are met from the smallest root to the largest, the last on top.

    That interleaves the operands of an adder or comparator whatever their names, and each further stage
    then only adds nodes above those that exist.
    """
    return [node for node, is_new in _walk(program, roots) if is_new and not program.operands[node]][::-1]


def interleaved(program: Program, roots: Sequence[int]) -> list[int]:
    """From the largest root to the smallest, with each new input placed after the one last met.

    It suits circuits in which a small output reads only one of the buses that a large one combines.
    """
    following: dict[int, int] = {}
    last_under: dict[int, int] = {}
    last = 0
    for node, is_new in _walk(program, roots[::-1]):
        if not is_new:
            last = last_under[node]
        elif not program.operands[node]:
            following[node], following[last] = following.get(last, 0), node
            last = node
        last_under.setdefault(node, last)
    order = [0]
    while node := following.get(order[-1], 0):
        order.append(node)
    return order[1:]


def controls_first(program: Program, roots: Sequence[int]) -> list[int]:
    """Inputs with far more influence than most go on top: select lines, shift amounts and opcodes."""
    influence: Counter[int] = Counter()
    for root in roots:
        influence[root >> 1] += 1 << 60
    for node in reversed(program.cone(roots)):
        for operand in program.operands[node]:
            influence[operand >> 1] += influence[node] // len(program.operands[node])
    order = interleaved(program, roots)[::-1]
    usual = sum(influence[node] for node in order) // max(len(order), 1)
    return sorted(order, key=lambda node: -influence[node] if influence[node] > 2 * usual else 0)


def as_declared(program: Program, roots: Sequence[int]) -> list[int]:
    """The last resort: whoever wrote the ports may have put related bits side by side."""
    return [signal >> 1 for signal in program.inputs_behind(roots)]


ORDERS = (depth_first, controls_first, interleaved, as_declared)


def _walk(program: Program, roots: Sequence[int]) -> Iterator[tuple[int, bool]]:
    """Each node after its operands, the deepest operand first; and again, as not new, when met again."""
    operands, levels = program.operands, program.depths(program.cone(roots))
    done: set[int] = set()
    pending = [root >> 1 for root in reversed(roots) if root >> 1]
    while pending:
        node = pending.pop()
        if node < 0:
            done.add(-node)
            yield -node, True
        elif node in done:
            yield node, False
        else:
            pending.append(-node)
            pending += sorted([operand >> 1 for operand in operands[node]], key=levels.__getitem__)
