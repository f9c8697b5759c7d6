from fractions import Fraction

import numpy as np
import pytest

import circuitsim as cs


@pytest.mark.parametrize("bipolar", [False, True])
@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize(("output", "classes"), [("step", 3), ("argmax", 1), ("argmax", 6), ("argmax", 65)])
def test_the_circuit_agrees_with_matrix_products(bipolar, inclusive, output, classes):
    chance = np.random.default_rng(classes)
    layers = [
        (chance.integers(-2, 3, (n, m)) / 2, chance.integers(-1, 2, n)) for m, n in [(4, 5), (5, classes)]
    ]
    circuit = cs.from_layers(layers, bipolar=bipolar, inclusive=inclusive, output=output)
    for x in range(16):
        bits = x >> np.arange(4) & 1
        for W, b in layers:
            sums = W @ (2 * bits - 1 if bipolar else bits) + b
            bits = (sums >= 0 if inclusive else sums > 0).astype(int)
        expected = sums.argmax() if output == "argmax" else bits @ (1 << np.arange(classes))
        assert cs.evaluate(circuit, {"x": x}) == {"y": expected}


def test_floats_mean_their_shortest_decimal():
    circuit = cs.from_layers([(np.float32([[0.1, 0.2]]), np.float32([-0.3]))])
    assert circuit.gate("y[0]").w == (Fraction(1, 10), Fraction(1, 5))
    assert cs.evaluate(circuit, {"x": 3}) == {"y": 0}


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "at least one layer"),
        ([([1, 2], [0])], "weight matrix"),
        ([([[1, 2]], [0, 0])], "2 biases"),
        ([([[1, 2]], [0]), ([[1, 2]], [0])], "1 outputs"),
        ([(np.array([[np.nan]]), [0])], "finite"),
    ],
)
def test_bad_layers(layers, message):
    with pytest.raises(cs.CircuitError, match=message):
        cs.from_layers(layers)


def test_a_data_frame_is_read_by_its_rows():
    pandas = pytest.importorskip("pandas")
    weights = pandas.DataFrame([[1, -1, 2], [0, 3, 4]], columns=["12", "34", "56"])
    assert cs.from_layers([(weights, np.array(0))]).gate("y[1]").w == (0, 3, 4)


@pytest.mark.parametrize("layer", [(["11", "10"], 0), (np.ones((2, 2)), np.ones((2, 1))), ([[1]], None)])
def test_a_malformed_layer_is_named(layer):
    with pytest.raises(cs.CircuitError, match="layer 1"):
        cs.from_layers([layer])
