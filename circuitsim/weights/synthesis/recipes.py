"""Finding the arithmetic in a program: parity, carries and tests of equality, however it spells them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from circuitsim.logic.bits import counting_columns
from circuitsim.logic.cuts import Cut, merge_cuts
from circuitsim.logic.program import AND, MAJ, THRESHOLD, XOR, Program
from circuitsim.logic.simulation import truth_table

_CUTS_KEPT = 10
_PARITY_NEGATED = {(2, 0x6): 0, (2, 0x9): 1, (3, 0x96): 0, (3, 0x69): 1}

_Leaves = tuple[int, ...]
_Function = tuple[_Leaves, int]


class Recipe(NamedTuple):
    """A node as one of a Program's operations, on any number of signals."""

    kind: int
    signals: tuple[int, ...]
    negated: int = 0
    pairs: int = 0
    """In an AND, the first signals come in this many pairs, and it is their being equal that must hold."""


def find_recipes(program: Program, signals: Sequence[int]) -> dict[int, Recipe]:
    """How to rebuild `signals`: a recipe for each node that is still needed."""
    functions = _small_functions(program, program.cone(signals))
    carries: dict[_Leaves, Sequence[int]] = {
        leaves: _MAJORITY_FLIPS[table]
        for found in functions.values()
        for leaves, table in found
        if len(leaves) == 3 and table in _MAJORITY_FLIPS
    }
    recipes: dict[int, Recipe] = {}
    uses = Counter(signal >> 1 for signal in signals)
    for node in reversed(functions):
        if uses[node]:
            as_written = Recipe(program.kinds[node], program.operands[node])
            recipes[node] = _recognised(functions[node], carries) or as_written
            uses.update(signal >> 1 for signal in recipes[node].signals)
    # A sum that has its carry stays an adder, and a node with several readers stays shared.
    private = {node for node, recipe in recipes.items() if uses[node] == 1 and len(recipe.signals) == 2}
    in_plain_and: set[int] = set()
    for node in list(recipes):
        if node not in recipes or node in in_plain_and or len(recipes[node].signals) != 2:
            continue
        if recipes[node].kind == XOR:
            _join_parity(recipes, node, private)
        elif recipes[node].kind == AND:
            in_plain_and.update(_join_equality(recipes, node, private))
    return recipes


def _join_parity(recipes: dict[int, Recipe], node: int, private: set[int]) -> None:
    pending, negated, terms = list(recipes[node].signals), recipes[node].negated, []
    for signal in pending:
        if signal >> 1 in private and recipes[signal >> 1].kind == XOR:
            inner = recipes.pop(signal >> 1)
            pending += inner.signals
            negated ^= inner.negated ^ (signal & 1)
        else:
            terms.append(signal)
    recipes[node] = Recipe(XOR, tuple(terms), negated)


def _join_equality(recipes: dict[int, Recipe], node: int, private: set[int]) -> list[int]:
    """Make one recipe of a tree of ANDs that has several XORs under it. Gives the ANDs in the tree."""
    pending, terms = list(recipes[node].signals), []
    ands: list[int] = []
    xors: list[int] = []
    paired: list[int] = []
    for signal in pending:
        inner = recipes[signal >> 1] if signal >> 1 in private else None
        if inner and inner.kind == AND and not signal & 1:
            ands.append(signal >> 1)
            pending += inner.signals
        elif (
            inner
            and inner.kind == XOR
            and not any(at >> 1 in private and recipes[at >> 1].kind == XOR for at in inner.signals)
        ):
            xors.append(signal >> 1)
            paired += [inner.signals[0], inner.signals[1] ^ 1 ^ inner.negated ^ (signal & 1)]
        else:
            terms.append(signal)
    if len(xors) > 1:
        recipes[node] = Recipe(AND, (*paired, *terms), pairs=len(xors))
        for other in (*ands, *xors):
            del recipes[other]
    return ands


def _recognised(functions: Sequence[_Function], carries: Mapping[_Leaves, Sequence[int]]) -> Recipe | None:
    """The node as a full adder's sum or carry, or else as the XOR of two signals."""
    pair = None
    for leaves, table in functions:
        negated = _PARITY_NEGATED.get((len(leaves), table))
        if len(leaves) == 2 and negated is not None:
            pair = Recipe(XOR, _flipped(leaves, (0, 0)), negated)
        elif leaves in carries and negated is not None:
            return Recipe(XOR, _flipped(leaves, carries[leaves]), (negated + sum(carries[leaves])) & 1)
        elif leaves in carries and table in _MAJORITY_FLIPS:
            return Recipe(MAJ, _flipped(leaves, _MAJORITY_FLIPS[table]))
    return pair


def _flipped(leaves: _Leaves, flips: Sequence[int]) -> tuple[int, ...]:
    return tuple(2 * leaf + flip for leaf, flip in zip(leaves, flips))


def _small_functions(program: Program, nodes: Sequence[int]) -> dict[int, list[_Function]]:
    """For each node, its cuts of up to three leaves, each with its truth table."""
    cuts: dict[int, list[Cut]] = {signal >> 1: [frozenset([signal >> 1])] for signal in program.inputs}
    functions = {}
    for node in nodes:
        found = () if program.kinds[node] == THRESHOLD else merge_cuts(program, node, cuts, 3)
        kept = sorted(found, key=lambda cut: (len(cut), sum(cut)))[:_CUTS_KEPT]
        cuts[node] = [frozenset([node]), *kept]
        ordered = [tuple(sorted(cut)) for cut in kept]
        functions[node] = [(leaves, truth_table(program, 2 * node, leaves)) for leaves in ordered]
    return functions


def _majority_table(flips: Sequence[int]) -> int:
    a, b, c = (column ^ 0xFF * flip for column, flip in zip(counting_columns(3), flips))
    return a & b | c & (a | b)


_MAJORITY_FLIPS = {_majority_table(flips): flips for flips in product((0, 1), repeat=3)}
