import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_helpers import sides

from circuitsim.errors import CircuitError, Source
from circuitsim.tables import delimited, nand2tetris, plain, splitting

CELLS = [
    "0",
    "1",
    "0",
    "1",
    "-1",
    "+1",
    "1.0",
    "0.0",
    "-1.0",
    "True",
    "FALSE",
    "x",
    "-",
    "",
    "10",
    "-10",
    "2",
]
SHAPES = [
    (delimited, "{},{},{}"),
    (delimited, "{}; {} ;{}"),
    (delimited, '"{}","{}",{}'),
    (delimited, "{}\t{}\t{}"),
    (plain, " {}  {} | {}"),
    (plain, "{} {} {} # 1 0"),
    (nand2tetris, "|{}| {} |{}|"),
]


@settings(max_examples=300)
@given(st.data(), st.sampled_from(SHAPES))
def test_shortcuts_equal_reading_line_by_line(data, shape):
    dialect, line = shape
    cell = st.sampled_from(data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3)))
    rows = data.draw(st.lists(st.tuples(cell, cell, cell), min_size=1, max_size=5))
    text = "\n".join(line.format(*row) for row in [("a", "bus", "y"), *rows])

    def outcome():
        try:
            return dialect.read(text, Source("t", text).at()).samples(sides("a bus[2] -> y"))
        except CircuitError as error:
            return error.line

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "_WORTH_NUMPY", 0)
        patch.setattr(splitting, "_FEWEST_ALIGNED", 0)
        quick = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "_regular_columns", lambda *_: None)
        assert quick == outcome()
