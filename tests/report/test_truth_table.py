import numpy as np
import pytest
from helpers import circuits, plain_columns
from hypothesis import given

import circuitsim as cs
from circuitsim.report.tables.truth_table import table_head

MAJORITY = "input a, b, c\ny = MAJ(a, b, c)"
BUSES = "input x[2], s\noutput y[2]\ny = XOR(x, s)"


def test_columns_and_rows():
    table = cs.truth_table(cs.parse(MAJORITY))
    assert (table.hex("y"), table.column("y"), len(table)) == ("e8", 0xE8, 8)
    assert table.header == ("a", "b", "c", "y")
    assert list(table)[3] == table[3] == table[-5] == (0, 1, 1, 1)


@given(circuits())
def test_columns_equal_the_plain_evaluator(circuit):
    table = cs.truth_table(circuit)
    assert {output: table.column(output) for output in circuit.outputs} == plain_columns(circuit)
    assert list(table) == [table[row] for row in range(table.size)]


def test_the_array_follows_the_circuits_bits():
    circuit = cs.parse(BUSES)
    array = np.asarray(cs.truth_table(circuit))
    assert array[2].tolist() == [1, 0, 0, 1, 0]
    assert (cs.simulate(circuit, array[:, :3]) == array[:, 3:]).all()


def test_equality_is_of_function_and_ports():
    table = cs.truth_table(cs.parse(MAJORITY))
    assert table == cs.truth_table(cs.parse("input a, b, c\ny = OR(AND(a, b), AND(c, OR(a, b)))"))
    assert table != cs.truth_table(cs.parse("input a, b, c\ny = OR(a, b, c)"))
    assert table != cs.truth_table(cs.parse("input a, b, c\nz = MAJ(a, b, c)"))


def test_a_wide_table_is_lazy():
    table = cs.truth_table(cs.parse("input x[100]\ny = OR(*x)"))
    assert (table.size, table[1 << 99], next(iter(table))) == (1 << 100, (1 << 99, 1), (0, 0))
    assert repr(table).endswith("the first 256 of 2^100 rows")
    with pytest.raises(cs.CircuitError, match="past the limit"):
        table.to_numpy()


def test_a_column_is_one_bit():
    with pytest.raises(cs.CircuitError, match="is a bus"):
        cs.truth_table(cs.parse(BUSES)).column("y")


def test_head():
    assert table_head(cs.parse(BUSES), 3).split("\n") == [
        " x s |  y",
        "00 0 | 00",
        "00 1 | 11",
        "01 0 | 01",
        "... the first 3 of 8 rows",
    ]
