import pytest

import circuitsim as cs


def module(body, ports="input [3:0] a, b, output reg [7:0] y"):
    return cs.parse(f"module m({ports});\n{body}\nendmodule", format="v")


def test_ranges_keep_their_indices_and_the_left_is_high():
    circuit = module("assign y[0] = a[4], y[1] = 0;", "input [5:4] a, output [0:1] y")
    assert (circuit.inputs, circuit.outputs) == (("a[4]", "a[5]"), ("y[1]", "y[0]"))
    assert cs.evaluate(circuit, {"a": 1}) == {"y": 2}


@pytest.mark.parametrize("name", ["g", ""])
@pytest.mark.parametrize("header", ["(p, q, s, r); input p, q, s; output r;", "(input p, q, s, output r);"])
def test_a_primitive_drives_its_first_pin(name, header):
    circuit = cs.parse(f"module m{header} nand {name}(r, p, q, s); endmodule", format="v")
    assert (circuit.gate("r").inputs, circuit.origin("r").kind) == (("p", "q", "s"), "NAND")


@pytest.mark.parametrize(
    ("expression", "value"),
    [("$signed(a) * $signed(b)", -6), ("$signed(a) * b", 42), ("$signed(a) >>> 1", -1), ("{a + b}", 1)],
)
def test_widths_and_signs(expression, value):
    assert cs.evaluate(module(f"assign y = {expression};"), {"a": 0b1110, "b": 0b0011}) == {"y": value % 256}


def test_words_that_only_systemverilog_reserves_are_names():
    assert module("assign y = bit;", "input bit, output y").inputs == ("bit",)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("OR2X1 g(y[0], a[0], b[0]);", "undefined cell 'OR2X1'"),
        ("always @* if (a) y = b;", "latch"),
        ("always @* case (a[1:0]) 0: y = 1; 1, 2: y = 2; endcase", "latch"),
        ("always @(posedge a[0]) y <= b;", "flip-flop"),
        ("assign y = 8'bx;", "unknown bit"),
        ("wire w; bufif0 g(w, a[0], b[0]);", "bufif0"),
        ("initial y = 0;", "initial"),
        ("wire w; assign y = w;", "nothing drives 'w'"),
        ("assign y = a +;", "expected"),
        ("wire [99999999:0] w; assign y = w;", "limit|maximum|exceeds"),
    ],
)
def test_refusals_name_the_cause_and_line(body, message):
    with pytest.raises(cs.CircuitError, match=message) as caught:
        module(body)
    assert caught.value.line == 2


def test_top_and_parameters(write):
    text = "module one #(parameter N = 2)(output [N-1:0] y); assign y = N; endmodule module two; endmodule"
    path = write("m.v", text)
    assert cs.evaluate(cs.load(path, top="one", defines={"N": "5"}), {}) == {"y": 5}
    with pytest.raises(cs.CircuitError, match="several modules"):
        cs.load(path)


def test_includes_obey_the_ban_on_imports(write):
    header, opened = write("value.vh", "`define VALUE 3\n"), []
    rest = "\nmodule m(output [1:0] y); assign y = `VALUE; endmodule"
    path = write("m.v", f'`include "value.vh"{rest}')
    assert cs.evaluate(cs.load(path, opened=opened), {}) == {"y": 3}
    assert opened == [str(path), str(header)]
    with pytest.raises(cs.CircuitError, match="no-import"):
        cs.load(path, allow_imports=False)
    with pytest.raises(cs.CircuitError):
        cs.load(write("n.v", f'`define GET(x) `inc``x "value.vh"\n`GET(lude){rest}'), allow_imports=False)


def test_a_long_chain_loads():
    assert cs.evaluate(module(f"assign y = a{' | 0' * 3_000};"), {"a": 3, "b": 5}) == {"y": 3}
