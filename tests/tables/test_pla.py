import pytest
from table_helpers import listed, sides, specified

from circuitsim.errors import CircuitError, Source
from circuitsim.tables import pla


def read(text):
    text = text.replace(" / ", "\n") + "\n"
    return pla.read(text, Source("t.pla", text).at())


@pytest.mark.parametrize(
    "cubes",
    [
        "1- 1 / 11 -",
        "12|4 / 11|2 / 00|3",
        "1 / - 1 # wrapped / 1 1 - / 00 ~",
        ".p 2 / 1- 1 / 11 - / .e / bye",
    ],
)
def test_ways_to_write_cubes(cubes):
    wanted = [(0, 0, 0), (0, 1, 0), (1, 0, 1), (1, 1, None)]
    assert specified(read(f".i 2 / .o 1 / {cubes}"), "a b -> y") == wanted


def test_names_match_in_any_order_and_each_side_by_itself():
    table = read(".i 2 / .o 1 / .ilb B a / .type fr / 10 1")
    assert specified(table, "a b -> y") == [(0, 1, 1)]
    assert table.specify(sides("a b -> y")).notes == ("t.pla: outputs are matched by position",)


def test_as_samples_each_line_counts():
    ports = sides("a b -> y")
    assert listed(read(".i 2 / .o 1 / 11 1 / 11 0").samples(ports), ports) == [(1, 1, 1), (1, 1, 0)]
    with pytest.raises(CircuitError, match="not a labelled sample"):
        read(".i 2 / .o 1 / 1- 1").samples(ports)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (".mv 3 1 2 2", 1, "multiple-valued"),
        (".i 2 / .o 1 / .phase 0", 3, "'.phase' is not supported"),
        (".i 2 / .o 1 / .pair 1 (0 1)", 3, "'.pair' is not supported"),
        (".i 2 / .o 1 / .type r", 3, "the types are"),
        (".i 2 / .o 1 / .ilb a", 3, "too few names"),
        (".i 2 / .o 1 / .ilb a a", 3, "twice"),
        (".i 2 / .i 2", 2, "twice"),
        (".i two / .o 1", 1, "whole number"),
        (".i 999999999999 / .o 1", 1, "past the limit"),
        (".o 1 / 11 1", None, "no '.i' line"),
        (".i 2 / .o 1 / 11 1 / 1 1 / 00 1", 4, "has 2 characters"),
        (".i 2 / .o 1 / 111 1", 3, "has 4 characters"),
        (".i 2 / .o 1 / 11 1 / 1é 1", 4, "'é' is not a value for an input"),
        (".i 2 / .o 1 / .p 3 / 11 1", 3, "gives 3 cubes, but the file has 1"),
        (".i 2 / .o 1 / .e / 11 1", 4, "after '.e'"),
        (".i 3 / .o 1 / 111 1", None, "3 input bits and the circuit has 2"),
        (".i 2 / .o 1 / .ilb a c", None, "'c' matches no input"),
    ],
)
def test_refusals(text, line, cause):
    with pytest.raises(CircuitError, match=cause) as caught:
        specified(read(text), "a b -> y")
    assert caught.value.line == line
