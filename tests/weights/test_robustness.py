import json
import math
from fractions import Fraction

import numpy as np
import pytest
from helpers import ROOT, circuits, plain_columns
from hypothesis import given, settings
from hypothesis import strategies as st

import circuitsim as cs

AND = "y = AND(a, b)\nexpect y = a & b"


def test_the_default_and_changes_just_outside_its_bound():
    circuit = cs.parse(AND)
    bound = cs.tolerance(circuit)["y"].tolerance
    assert bound == Fraction(1, 11)
    for error, verdict in ((bound - Fraction(1, 10**30), "pass"), (bound + Fraction(1, 10**30), "fail")):
        worst = circuit.with_gate("y", w=Fraction(1, 2) * (1 + error), theta=Fraction(3, 5) * (1 - error))
        assert cs.verify(worst).verdict == verdict


@settings(max_examples=40)
@given(circuits(max_fan_in=5), st.randoms(use_true_random=False))
def test_no_circuit_changes_inside_its_bounds(circuit, generator):
    disturbed = circuit
    for bound in cs.tolerance(circuit).gates:
        error = 5 if bound.tolerance is None else bound.tolerance * Fraction(999, 1000)
        *w, theta = (n * (1 + generator.choice([-error, error])) for n in (*bound.gate.w, bound.gate.theta))
        disturbed = disturbed.with_gate(bound.name, w=w, theta=theta)
    assert plain_columns(disturbed) == plain_columns(circuit)


def test_gates_are_ranked_and_wiring_is_left_out(cli, write):
    path = write(
        "a.circ",
        "u = a; p = OR(u, 0); q = AND(a, b, theta=0.5); r = AND(a, b); z = BUF(a, w=0, theta=0)",
    )
    gates = json.loads(cli("tolerance", path, "--json").stdout)["gates"]
    assert [(gate["name"], gate["fraction"]) for gate in gates] == [
        ("q", "0"),
        ("r", "1/11"),
        ("p", "2/3"),
        ("z", None),
    ]
    assert "ties with θ" in cli("tolerance", path).stdout


def test_trials_agree_with_the_normal_distribution():
    trials = cs.tolerance(cs.parse("y = PERCEPTRON(a, w=1, theta=0.8)"), sigma=0.2, trials=4000).trials
    chance = (1 + math.erf(0.2 / (0.2 * math.hypot(1, 0.8)) / math.sqrt(2))) / 2
    assert trials.exact and trials.share_right == pytest.approx(chance, abs=0.02)
    assert trials.outputs[0].mean == 1 - Fraction(trials.count - trials.right, 2 * trials.count)


def test_each_trial_matches_a_circuit_built_by_hand():
    circuit = cs.load(ROOT / "circuits/xor.circ")
    (spread,) = cs.tolerance(circuit, sigma="0.15", trials=60, seed=3).trials.outputs
    generator, wrong = np.random.default_rng(3), []
    for _ in range(60):
        disturbed = circuit
        for wire, gate in circuit.gates().items():
            *w, theta = np.array([*gate.w, gate.theta], float) * (1 + 0.15 * generator.standard_normal(3))
            disturbed = disturbed.with_gate(wire, w=w, theta=theta)
        wrong.append(cs.verify(disturbed).outputs[0].wrong)
    assert list(spread.wrong) == wrong and any(wrong)


def test_trials_score_against_the_expectation():
    circuit = cs.parse(AND.replace("AND", "OR"))
    assert cs.tolerance(circuit, sigma=0, trials=5).trials.outputs[0].wrong == (2,) * 5
    assert cs.tolerance(circuit, sigma=0, trials=5, data=([[1, 1], [0, 0]], [1, 0])).trials.right == 5


def test_a_wide_circuit_gets_estimates(cli):
    result = cli("tolerance", ROOT / "circuits/adder.circ", "-D", "N=16", "--sigma", "0.05", "--trials", 20)
    assert result.exit_code == 0 and "estimates from random rows" in result.stdout


def test_the_plot(cli, write, tmp_path):
    path = write("a.circ", "`$<y>` = AND(a, b)")
    assert cli("tolerance", path, "--sigma", "0.1", "--plot", tmp_path / "p.svg").exit_code == 0
    svg = (tmp_path / "p.svg").read_text()
    assert "$&lt;y&gt;" in svg and "trials stay right" in svg


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--trials", 5], "add --sigma"), (["--sigma", "-1"], "negative"), (["--sigma", "nan"], "not a finite")],
)
def test_mistakes_are_named(cli, write, arguments, message):
    result = cli("tolerance", write("a.circ", AND), *arguments)
    assert result.exit_code == 2 and message in result.stderr
