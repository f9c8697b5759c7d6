"""Factoring a sum of products: ab + ac + d becomes a(b + c) + d, the commonest literal first."""

from collections import Counter
from collections.abc import Sequence

from circuitsim.logic.program import AND, FALSE, Program

_DEEPEST = 100

_Cube = frozenset[int]


def factored(program: Program, signal: int) -> int:
    """An equal signal, factored if this one is a sum of products of inputs, or the negation of one."""
    if program.kinds[signal >> 1] != AND:
        return signal
    cubes = []
    for term in _conjuncts(program, signal & -2):
        cubes.append(frozenset(_conjuncts(program, term ^ 1)))
        if any(program.operands[literal >> 1] for literal in cubes[-1]):
            return signal
    return _factor(program, cubes, 0) ^ 1 ^ (signal & 1)


def _conjuncts(program: Program, signal: int) -> list[int]:
    pending, seen, found = [signal], {signal}, []
    for current in pending:
        if current & 1 or program.kinds[current >> 1] != AND:
            found.append(current)
        else:
            pending += [operand for operand in program.operands[current >> 1] if operand not in seen]
            seen.update(program.operands[current >> 1])
    return found


def _factor(program: Program, cubes: Sequence[_Cube], depth: int) -> int:
    result = FALSE
    counts = Counter(literal for cube in cubes for literal in cube)
    while counts and depth < _DEEPEST and all(cubes):
        literal = min(counts, key=lambda literal: (-counts[literal], literal))
        if counts[literal] < 2:
            break
        sharing = [cube for cube in cubes if literal in cube]
        cubes = [cube for cube in cubes if literal not in cube]
        counts -= Counter(other for cube in sharing for other in cube)
        common = sharing[0].intersection(*sharing)
        rest = _factor(program, [cube - common for cube in sharing], depth + 1)
        result = program.or_(result, program.and_(program.all_of(sorted(common)), rest))
    return program.or_(
        result, program.any_of(program.all_of(sorted(cube)) for cube in sorted(cubes, key=sorted))
    )
