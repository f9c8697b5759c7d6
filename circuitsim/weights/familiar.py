"""Naming the function that a perceptron computes, whatever its weights."""

from collections.abc import Sequence
from itertools import accumulate, combinations
from typing import NamedTuple

from circuitsim.circuit.perceptron import Perceptron
from circuitsim.phrases import listed

_MOST_NAMES = 8
_MOST_TERMS = 4


class _Literal(NamedTuple):
    """An input, turned round if need be so that its weight is positive."""

    place: int
    negated: bool
    weight: int


def familiar_function(gate: Perceptron) -> str | None:
    """The gate in terms of AND, OR and the like, or None if no short form exists.

    >>> familiar_function(Perceptron(["a", "b", "c"], [2, -2, 0.1], 1))
    'AND(a, NOT(b))'
    """
    weights, least = gate.rule.integer_form
    literals = [_Literal(place, weight < 0, abs(weight)) for place, weight in enumerate(weights) if weight]
    least += sum(literal.weight for literal in literals if literal.negated)
    if not 0 < least <= sum(literal.weight for literal in literals):
        return f"constant {int(least <= 0)}"
    if vote := _as_vote(literals, least):
        return _name_vote(*vote, gate.inputs)
    return _sum_of_products(literals, least, gate.inputs) if len(literals) <= _MOST_NAMES else None


def _as_vote(literals: list[_Literal], least: int) -> tuple[int, list[_Literal]] | None:
    """(k, voters) if the gate fires just when k of the voters hold. Those are its heaviest inputs."""
    heaviest = sorted(literals, key=lambda literal: -literal.weight)
    sums = [0, *accumulate(literal.weight for literal in heaviest)]
    needed = next(count for count, total in enumerate(sums) if total >= least)
    for voters in range(needed, len(sums)):
        weakest_quorum = sums[voters] - sums[voters - needed]
        strongest_failure = sums[needed - 1] + sums[-1] - sums[voters]
        if weakest_quorum >= least > strongest_failure:
            return needed, sorted(heaviest[:voters])
    return None


def _name_vote(needed: int, voters: Sequence[_Literal], names: Sequence[str]) -> str:
    if len(voters) == 1:
        return f"{'NOT' if voters[0].negated else 'BUF'}({names[voters[0].place]})"
    if all(voter.negated for voter in voters):
        plain = _listed([voter._replace(negated=False) for voter in voters], names)
        kind = {1: "NAND", len(voters): "NOR"}.get(needed)
        return f"{kind}({plain})" if kind else f"at most {len(voters) - needed} of {plain}"
    kind = {(len(voters) + 1) / 2: "MAJ", 1: "OR", len(voters): "AND"}.get(needed)
    return f"{kind}({_listed(voters, names)})" if kind else f"at least {needed} of {_listed(voters, names)}"


def _sum_of_products(literals: list[_Literal], least: int, names: Sequence[str]) -> str | None:
    terms = []
    for count in range(1, len(literals) + 1):
        for term in combinations(literals, count):
            weights = [literal.weight for literal in term]
            if 0 <= sum(weights) - least < min(weights):
                terms.append(f"AND({_listed(term, names)})" if count > 1 else _listed(term, names))
    return f"OR({', '.join(terms)})" if len(terms) <= _MOST_TERMS else None


def _listed(literals: Sequence[_Literal], names: Sequence[str]) -> str:
    return listed(
        [f"NOT({names[place]})" if negated else names[place] for place, negated, _ in literals], _MOST_NAMES
    )
