"""Copying part of a Program into another, simplifying on the way."""

from collections.abc import Iterable, Mapping, Sequence

from circuitsim.logic.program import AND, FALSE, MAJ, XOR, Program, input_copies, translated
from circuitsim.logic.threshold import expand, threshold


def extract(
    program: Program, signals: Sequence[int], inputs: Sequence[int] | None = None, *, keep_wide: bool = False
) -> tuple[Program, list[int]]:
    """A program with only what `signals` need, and those signals in it.

    Its inputs stand for `inputs`, by default all. It has only AND, XOR and MAJ, unless `keep_wide`.
    """
    inputs = program.inputs if inputs is None else inputs
    target = Program(len(inputs))
    copies = input_copies(inputs, target.inputs)
    copies = copy_nodes(program, target, program.cone(signals), copies, keep_wide=keep_wide)
    return target, translated(signals, copies)


def copy_nodes(
    source: Program,
    target: Program,
    nodes: Iterable[int],
    given: Mapping[int, int],
    *,
    keep_wide: bool = False,
    lateness: Sequence[int] = (),
) -> dict[int, int]:
    """The signal in `target` of each of `nodes`. `given` has the same for the other nodes that they read.

    `lateness` ranks the source's nodes for the adder trees of wide gates, as in `words.add_columns`.
    """
    copies = {0: FALSE, **given}
    kinds, all_operands = source.kinds, source.operands
    for node in nodes:
        kind, operands = kinds[node], all_operands[node]
        if kind in (AND, XOR):
            a, b = operands
            a, b = copies[a >> 1] ^ (a & 1), copies[b >> 1] ^ (b & 1)
            copies[node] = target.and_(a, b) if kind == AND else target.xor(a, b)
            continue
        signals = translated(operands, copies)
        if kind == MAJ:
            copies[node] = target.maj(*signals)
        elif keep_wide:
            copies[node] = threshold(target, signals, source.forms[node])
        else:
            ranks = {
                new >> 1: lateness[old >> 1] for old, new in zip(operands, signals) if lateness and new > 1
            }
            copies[node] = expand(target, signals, source.forms[node], ranks)
    return copies


def cofactors(
    program: Program, signals: Sequence[int], places: Sequence[int], lateness: Sequence[int] = ()
) -> tuple[Program, list[list[int]]]:
    """Plain bit operations without the inputs at `places`, and `signals` for each value of those inputs."""
    target = Program(len(program.inputs) - len(places))
    fixed = [program.inputs[place] >> 1 for place in places]
    free = (signal >> 1 for signal in program.inputs if signal >> 1 not in fixed)
    copies = dict(zip(free, target.inputs)) | dict.fromkeys(fixed, FALSE)
    nodes, supports, results = program.cone(signals), program.supports(), []
    for values in range(1 << len(places)):
        changed = sum(1 << place for bit, place in enumerate(places) if (values ^ values - 1) >> bit & 1)
        copies.update((node, values >> bit & 1) for bit, node in enumerate(fixed))
        stale = [node for node in nodes if supports[node] & changed] if values else nodes
        copies = copy_nodes(program, target, stale, copies, lateness=lateness)
        results.append(translated(signals, copies))
    return target, results
