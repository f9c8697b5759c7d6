import csv
import io

import pytest
from helpers import circuits
from hypothesis import given, settings
from hypothesis import strategies as st

import circuitsim as cs
from circuitsim.circuit.builder import CircuitBuilder
from circuitsim.circuit.ports import Ports
from circuitsim.report.tables.writers import table_bytes

EXTENSIONS = {"text": "txt", "csv": "csv", "tsv": "tsv", "markdown": "md", "pla": "pla", "truth": "truth"}
AWKWARD = [
    "0",
    "1",
    "-",
    "x",
    "F",
    "true",
    "=1+1",
    "@a",
    "#",
    "a b",
    " a",
    "a,b",
    "a;b",
    '"',
    "|",
    "`",
    "`a`",
]
AWKWARD += [
    "a\\x41",
    "\n",
    "\x1b[2J",
    "<set>",
    "time",
    "Unnamed: 0",
    "a",
    "A",
    "a[1]",
    "a[1..0]",
    "*a*",
    "é",
    "~",
]
AWKWARD += ["a # b", ".e", "<DC>", "a_b_", "1.0", "\ufeffa", "a\u2028", "+1"]


def text(circuit, format, radix="bin"):
    return b"".join(table_bytes(circuit, format, radix)).decode()


def assert_reads_back(circuit, folder, radix="bin"):
    for format, extension in EXTENSIONS.items():
        path = folder / f"t.{extension}"
        path.write_bytes(text(circuit, format, radix).encode())
        report = cs.verify(circuit, expect=[path]).to_dict()
        assert (report["verdict"], report["unchecked"]) == ("pass", []), format
        assert not any(output["unscored"] for output in report["outputs"]), format


def wired(inputs, outputs):
    builder = CircuitBuilder()
    for place, output in enumerate(outputs):
        if output not in inputs:
            builder.builtin(output, "NOR", inputs[place % len(inputs) :])
    return builder.build(Ports.from_bits(inputs), Ports.from_bits(outputs))


@pytest.mark.parametrize(
    ("format", "radix", "wanted"),
    [
        ("text", "bin", " a | low\n00 |   1\n01 |   1\n10 |   0\n11 |   0\n"),
        ("csv", "dec", "a,low\n0,1\n1,1\n2,0\n3,0\n"),
        ("markdown", "hex", "|   a | low |\n|----:|----:|\n| 0x0 |   1 |\n| 0x1 |   1 |\n"),
        ("pla", "bin", ".i 2\n.o 1\n.ilb a[0] a[1]\n.ob low\n.type fr\n.p 4\n00 1\n01 0\n10 1\n11 0\n.e\n"),
        ("truth", "bin", "0011\n"),
    ],
)
def test_layouts(format, radix, wanted):
    assert text(cs.parse("input a[2]\nlow = NOT(a[1])"), format, radix).startswith(wanted)


@settings(max_examples=25)
@given(circuit=circuits())
def test_random_circuits_read_back(circuit, tmp_path_factory):
    assert_reads_back(circuit, tmp_path_factory.mktemp("tables"))


@given(names=st.lists(st.sampled_from(AWKWARD), min_size=2, max_size=4, unique=True), through=st.booleans())
def test_any_names_read_back(names, through, tmp_path_factory):
    circuit = wired(names[:-1], [names[-1], *names[:through]])
    assert_reads_back(circuit, tmp_path_factory.mktemp("tables"))
    header = text(circuit, "csv").partition("\n")[0]
    assert header.isprintable()
    assert not any(cell[0] in "=+-@" for cell in next(csv.reader([header])))


@pytest.mark.parametrize("radix", ["bin", "dec", "hex"])
def test_buses_read_back(radix, tmp_path):
    # y is only ever 0, 1, 10 or 11, which in decimal looks like binary.
    source = "input a[2], b[5]\noutput y[4], wide[70]\ny[0] = a[0]; y[1] = a[1]; y[2] = 0; y[3] = a[1]\n"
    assert_reads_back(cs.parse(source + "for i in range(70) { wide[i] = NOT(b[i % 5]) }"), tmp_path, radix)


@pytest.mark.parametrize(("radix", "base"), [("bin", 2), ("dec", 10), ("hex", 16)])
def test_rows_ascend_across_blocks(radix, base):
    circuit = cs.parse("input a[3], b[14]\noutput y[14]\ny = XOR(b, a[2])")
    _, *rows = csv.reader(io.StringIO(text(circuit, "csv", radix)))
    wanted = [[a, b, b ^ 0x3FFF * (a >> 2)] for a in range(8) for b in range(1 << 14)]
    assert [[int(cell, base) for cell in row] for row in rows] == wanted


def test_truth_lines_span_blocks():
    assert text(cs.parse("input a[17]\ny = AND(a[16], a[0])"), "truth") == "10" * 32768 + "0" * 65536 + "\n"
