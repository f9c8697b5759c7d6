from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from helpers import plain_columns

import circuitsim as cs
from circuitsim.circuit.builtins import default_rule
from circuitsim.circuit.model import ALIAS, CONSTANT

HALF_ADDER = "circuit half(a, b) -> (s, c) { s = XOR(a, b); c = AND(a, b) }\n"


def column(text, output="y"):
    return plain_columns(cs.parse(text))[output]


def outputs(text, **inputs):
    return cs.evaluate(cs.parse(text), inputs)


def test_one_line_is_a_whole_file():
    circuit = cs.parse("y = AND(a, b)")
    assert (circuit.inputs, circuit.outputs) == (("a", "b"), ("y",))
    assert circuit.input_ports.naming == circuit.output_ports.naming == "inferred"
    assert circuit.gate("y") == cs.Perceptron(["a", "b"], [0.5, 0.5], 0.6)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("and(a, b)", 0b1000),
        ("Or(a, b)", 0b1110),
        ("nand(a, b)", 0b0111),
        ("NOR(a, b)", 0b0001),
        ("not(a)", 0b0011),
        ("xnor(a, b)", 0b1001),
        ("MUX(a, 1, b)", 0b1011),
        ("MAJ(a, b, 0)", 0b1000),
        ("AND(a, b, theta=0.4)", 0b1110),
        ("AND(a, b, w=[1, 0])", 0b1100),
        ("AND(a, b, θ=1)", 0b0000),
        ("PERCEPTRON(a, b, w=[0.1, 0.2], theta=0.3)", 0b0000),
        ("PERCEPTRON(a, b, w=[0.1, 0.2], theta=0.3, inclusive)", 0b1000),
        ("PERCEPTRON(a, b, w=[1/3, 2/3], theta=1 - 1e-30)", 0b1000),
        ("PERCEPTRON(a, w=[9007199254740993], theta=9007199254740992)", 0b1100),
        ("PERCEPTRON(a, b, w=[2, 2], bias=-3)", 0b1000),
        ("PERCEPTRON(a, b, w=1, theta=-1, bipolar)", 0b1110),
        ("AND(OR(a, b), NOT(AND(a, b)), 1)", 0b0110),
    ],
)
def test_gates(call, expected):
    assert column(f"input a, b\ny = {call}") == expected


def test_xor_is_parity():
    assert outputs("y = XOR(1, 1, 1); z = XNOR(1, 1, 1)") == {"y": 1, "z": 0}


def test_a_wire_may_be_used_above_its_driver():
    assert column("r = NOT(m)\nm = NOT(p)", "r") == 0b10


def test_a_bus_may_be_used_above_its_driver():
    text = "input x[3]\ny = XOR(t, u[2:0])\nz = AND(*u)\nt = NOT(u)\nu[0] = x[0]\nu[2:1] = x[2:1]"
    assert outputs(text, x=7) == {"y": 7, "z": 1}


def test_a_bus_may_read_its_own_lower_bits():
    assert outputs("input x[4]\noutput t[4]\nu = OR(x, {u[2:0], 0})\nt = u", x=2) == {"t": 0b1110}


def test_an_output_may_feed_a_gate():
    assert outputs("output u, v\nu = AND(p, q)\nv = NOT(u)", p=1, q=1) == {"u": 1, "v": 0}


def test_an_input_may_be_an_output():
    assert outputs("input a, x[2]\noutput x[2], a", a=1, x=2) == {"x": 2, "a": 1}


def test_ports_keep_their_declared_order():
    names = [f"i{number}" for number in range(1, 12)]
    assert cs.parse(f"input {', '.join(names)}\ny = AND({', '.join(sorted(names))})").inputs == tuple(names)


def test_a_bus_past_64_bits():
    assert outputs("input x[65]\ny = BUF(x)", x=2**64 + 1) == {"y": 2**64 + 1}


def test_a_chain_of_100_000_gates():
    circuit = cs.parse("input a\ny = t[100000]\nt[0] = a\nfor i in range(100000) { t[i + 1] = NOT(t[i]) }")
    assert len(circuit.order) == 100_002
    assert circuit.order[-1] == "y"


def test_a_long_chain_written_backwards():
    text = "\n".join(f"t{place} = NOT(t{place + 1})" for place in range(6000))
    assert outputs(text, t6000=1) == {"t0": 1}


def test_slices_joins_and_spreads():
    text = """
        input x[8]
        output swapped[8], high, low[3], big
        swapped[7:4] = x[3:0]; swapped[3:0] = x[7:4]
        {high, low} = {x[7], 1, x[1:0]}
        big = PERCEPTRON(*x, w=[2**i for i in range(8)], theta=99)
    """
    assert outputs(text, x=0x92) == {"swapped": 0x29, "high": 1, "low": 0b110, "big": 1}
    assert outputs(text, x=99)["big"] == 0


def test_a_single_wire_is_repeated_to_fit():
    assert outputs("input x[4], e\ny = AND(x, e, 1)", x=9, e=1) == {"y": 9}


def test_zero_fills_a_bus():
    text = "circuit f(a[3]) -> y[3] { y = NOT(a) }\noutput y[3], z[2]\ny = f(0)\nz = 0"
    assert outputs(text) == {"y": 7, "z": 0}


def test_a_one_bit_bus_is_a_wire():
    text = "input a, x[1]\noutput y, z[1]\nt = AND(x)\ny[0] = OR(t[0], a[0])\nz = t[0:0]"
    assert outputs(text, a=0, x=1) == {"y": 1, "z": 1}


def test_a_range_of_bits_keeps_its_numbers():
    circuit = cs.parse("input x[5:4]\ny = x[5]")
    assert circuit.inputs == ("x[4]", "x[5]")
    assert cs.evaluate(circuit, {"x": 2}) == {"y": 1}


def test_a_circuit_of_single_wires_works_bit_by_bit():
    assert outputs(HALF_ADDER + "input x[3], e\ns, c = half(x, e)", x=5, e=1) == {"s": 2, "c": 5}


def test_results_are_gathered_discarded_or_spread():
    text = HALF_ADDER + "both = half(a, b)\n_, carry = half(a, b)\nany = OR(*half(a, b))"
    assert outputs(text, a=1, b=1) == {"both": 2, "carry": 1, "any": 1}


def test_two_indexes():
    text = """
        input a[2], b[2]
        for i in range(2) { for j in range(2) { pp[i][j] = AND(a[i], b[j]) } }
        y = {pp[1], pp[0]}
    """
    assert outputs(text, a=2, b=1) == {"y": 0b0100}


def test_recursion_and_conditions():
    text = """
        circuit parity<W>(x[W]) -> (y) {
            if W == 1 { y = x }
            else if W == 2 { y = XOR(*x) }
            else {
                const H = W // 2
                y = XOR(parity<H>(x[H - 1:0]), parity<W - H>(x[W - 1:H]))
            }
        }
        input x[7]
        y = parity<7>(x)
    """
    assert column(text) == sum((row.bit_count() & 1) << row for row in range(128))


def test_lists_as_parameters_and_constants_as_wires():
    text = """
        const ROWS = [[1, -1], [-1, 1]]
        const K = 0b10
        circuit layer<W, on>(x[2]) -> (y[2]) {
            for i in range(len(W)) { y[i] = AND(PERCEPTRON(*x, w=W[i], theta=0), on) }
        }
        input x[2]
        y = layer<ROWS, (K > 1)>(x)
        for i in range(2) { k[i] = (K >> i & 1) }
    """
    assert outputs(text, x=2) == {"y": 2, "k": 2}


def test_named_gates():
    circuit = cs.parse("y = IMPLY(a, b)\ngate IMPLY = PERCEPTRON(w=[-1, 1], theta=-0.5)")
    assert plain_columns(circuit)["y"] == 0b1011
    assert circuit.origin("y").kind == "IMPLY"


def test_a_reweighted_builtin_keeps_its_kind_and_stays_out_of_xor():
    circuit = cs.parse("gate Or = PERCEPTRON(w=1, theta=1.5)\ny = or(a, b)\nz = XOR(a, b)")
    assert plain_columns(circuit) == {"y": 0b1000, "z": 0b0110}
    assert circuit.origin("y").kind == "OR"
    assert circuit.gate("z.or").rule == default_rule("OR", 2)


def test_a_circuit_hides_only_its_own_spelling():
    text = "circuit Xor(a, b) -> (out) { out = AND(a, b) }\ny = Xor(a, b)\nz = XOR(a, b)"
    assert plain_columns(cs.parse(text)) == {"y": 0b1000, "z": 0b0110}


def test_origins_and_instances():
    text = HALF_ADDER + "circuit outer(a) -> (y) { t = a; _, y = half(t, 1) }\nz = outer(NOT(p))"
    circuit = cs.parse(text)
    origin = circuit.origin("z")
    assert (origin.kind, origin.where.line) == ("AND", 1)
    assert (origin.instance.kind, origin.instance.where.line) == ("half", 2)
    assert origin.instance.parent[:2] == ("z.outer", "outer")
    assert circuit.origin("z.not").instance is None
    assert (circuit.origin("z.outer.t").kind, circuit.origin("z.outer.1").kind) == (ALIAS, CONSTANT)
    assert len(circuit.order) == 7


def test_made_up_names_avoid_quoted_ones():
    text = "y = XOR(OR(a, b), b)\n`y.or` = 0\n`y.nand` = 1"
    assert outputs(text, a=1, b=0) == {"y": 1, "y.or": 0, "y.nand": 1}


def test_inferred_ports():
    circuit = cs.parse("y = AND(t, c)\nt = OR(b, a)\nu = NOT(t)\nv = NOT(u)\nexpect t = a | b")
    assert (circuit.inputs, circuit.outputs) == (("c", "b", "a"), ("y", "t", "v"))


def test_a_table_names_inferred_outputs():
    circuit = cs.parse("t = NOT(a)\ny = NOT(t)\nexpect table {\n A T\n 0 1\n 1 0\n}")
    assert circuit.outputs == ("t", "y")


@pytest.mark.parametrize("given", [3, "3", " 1 + 2 ", 3.0, np.int64(3)])
def test_defines_override_constants(given):
    circuit = cs.parse("const N = 8\nconst M = N + 1\ninput x[M]\ny = OR(*x)", defines={"N": given})
    assert len(circuit.inputs) == 4
    assert circuit.constants == {"N": 3, "M": 4}


@pytest.mark.parametrize("given", ["[0.1, -1/3]", [0.1, Fraction(-1, 3)], (np.float32(0.1), "-1/3")])
def test_a_list_as_a_define(given):
    circuit = cs.parse("const W = [1, 1]\ny = AND(a, b, w=W)", defines={"W": given})
    assert circuit.gate("y").w == (Fraction(1, 10), Fraction(-1, 3))


@pytest.mark.parametrize(
    "text",
    [
        "input a,\n  b\ny = AND(\n a, # first\n b,\n)\n",
        "\ufeff\r\n\tinput a , b;;y=AND(a,b);\r\n# end",
        "input\u00a0a, b\ny = AND(a, b, w=[\n0.5,\n.5,\n], theta=6e-1)   ",
        "input a, b\nif 0\n{\n}\n# no\nelse\n{\n y = AND(a, b)\n}",
        "input `a`, `\\u{62}`\ny = AND(a, b)",
    ],
)
def test_layout_does_not_matter(text):
    assert column(text) == 0b1000


def test_words_that_are_not_reserved():
    names = ["in", "as", "when", "and", "or", "table", "range", "w", "theta", "größe", "नाम", "_x"]
    for name, other in product(names, ["in", "sel"]):
        if name != other:
            text = (
                f"input {name}, {other}\ny = AND({name}, {other})\nexpect y = {name} and {other} when {name}"
            )
            assert cs.parse(text).inputs == (name, other)


@pytest.mark.parametrize("name", ["alias", "constant"])
def test_a_gate_is_a_gate_whatever_it_is_called(name):
    circuit = cs.parse(f"gate {name} = PERCEPTRON(w=1, theta=1.5)\ny = {name}(a, b)\nexpect y = a & b")
    assert cs.info(circuit).gates == 1
    assert cs.verify(circuit, only="NAND").verdict == "fail"
