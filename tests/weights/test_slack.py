import random
from fractions import Fraction
from itertools import product

import pytest
from helpers import perceptrons
from hypothesis import given

from circuitsim.circuit.perceptron import Perceptron
from circuitsim.weights.tolerance.slack import gate_slack

CONSTANTS = {"zero": 0, "one": 1}
HAIR = Fraction(1, 10**40)


def rows_of(gate):
    wires = sorted(set(gate.inputs) - CONSTANTS.keys())
    for values in product((0, 1), repeat=len(wires)):
        by_wire = dict(zip(wires, values)) | CONSTANTS
        yield [by_wire[wire] for wire in gate.inputs]


def can_change(gate, bits, error):
    """Whether the row's output changes when every number errs by `error` in the worst direction."""
    push = -error if gate.fires(bits) else error
    w = [weight + (push if bit else -push) * abs(weight) for weight, bit in zip(gate.w, bits)]
    worst = Perceptron(gate.inputs, w, gate.theta - push * abs(gate.theta), gate.bipolar, gate.inclusive)
    return worst.fires(bits) != gate.fires(bits)


@given(perceptrons([*"abcdef", *CONSTANTS], max_fan_in=8))
def test_nothing_changes_just_inside_the_bound_and_something_does_just_outside(gate):
    slack = gate_slack(gate, CONSTANTS)
    if slack is None:
        assert not any(can_change(gate, bits, 1000) for bits in rows_of(gate))
        return
    assert slack.safe == slack.breaks
    assert not any(can_change(gate, bits, max(slack.safe - HAIR, 0)) for bits in rows_of(gate))
    assert list(slack.bits) in rows_of(gate)
    assert can_change(gate, slack.bits, slack.breaks + HAIR)


def wide(w, theta):
    return Perceptron([f"x{place}" for place in range(len(w))], w, theta)


@pytest.mark.parametrize("count", [3, 101, 1001])
def test_majority(count):
    assert gate_slack(wide([1] * count, Fraction(count, 2)), {}).safe == Fraction(1, 2 * count + 1)


def test_thirty_two_unrelated_weights_are_exact():
    slack = gate_slack(wide([2**place for place in range(32)], Fraction(2**32 + 1, 2)), {})
    assert slack.safe == slack.breaks == Fraction(1, 2**33 + 3)


def test_a_gate_too_wide_to_search_gets_bounds():
    generator = random.Random(1)
    gate = wide([generator.uniform(-1, 1) for _ in range(50)], 0.25)
    slack = gate_slack(gate, {})
    assert slack.safe < slack.breaks < Fraction(1, 10**5)
    assert can_change(gate, slack.bits, slack.breaks + HAIR)
