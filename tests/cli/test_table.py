import json
import subprocess
import sys

import pytest

OR = "input p, q\noutput r\nr = OR(p, q)\n"
ALWAYS = "input p, q\noutput r\nr = 1\n"


def scores(result):
    report = json.loads(result.stdout)
    return report["verdict"], [report["outputs"][0][key] for key in ("tp", "fp", "fn", "tn", "unscored")]


def test_prints_text(cli, write):
    assert cli("table", write("or.circ", OR)).stdout == "p q | r\n0 0 | 0\n0 1 | 1\n1 0 | 1\n1 1 | 1\n"


@pytest.mark.parametrize("extension", ["txt", "csv", "tsv", "md", "pla", "truth"])
def test_its_output_passes_as_an_expectation(extension, cli, write, tmp_path):
    circuit, table = write("or.circ", OR), tmp_path / f"or.{extension}"
    assert cli("table", circuit, "-o", table).exit_code == 0
    assert scores(cli("run", circuit, "--expect", table, "--json")) == ("pass", [3, 0, 0, 1, 0])


def test_does_not_replace_its_own_circuit(cli, write):
    circuit = write("or.circ", OR)
    assert cli("table", circuit, "-o", circuit).exit_code == 2
    assert circuit.read_text() == OR


def test_refuses_an_extension_that_it_does_not_write(cli, write, tmp_path):
    circuit, table = write("or.circ", OR), tmp_path / "or.xlsx"
    assert "not written as .xlsx" in cli("table", circuit, "-o", table).stderr
    assert not table.exists()
    assert cli("table", circuit, "-o", table, "--format", "csv").exit_code == 0


def test_refuses_a_file_that_no_disk_holds(cli, write, tmp_path):
    result = cli("table", write("wide.circ", "input x[64]\ny = OR(*x)"), "-o", tmp_path / "t.csv")
    assert (result.exit_code, "past the limit" in result.stderr) == (2, True)


def test_a_closed_pipe_ends_quietly(write):
    circuit = write("wide.circ", "input x[30]\ny = OR(*x)")
    command = [sys.executable, "-c", "from circuitsim.cli import main; main()", "table", circuit]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().split() == [b"x", b"|", b"y"]
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("circuit", "option", "name", "table", "wanted"),
    [
        (OR, "--expect", "t.txt", "p q r\n0 x 0\n", ("fail", [0, 1, 0, 1, 2])),
        ("input p\nr = 1", "--expect", "t.csv", "p,,r\n0,,X\n1,,1\n", ("pass", [1, 0, 0, 0, 1])),
        (OR, "--expect", "t.csv", "\ufeffp,q,r\n1,0,1\n", ("pass", [1, 0, 0, 0, 3])),
        (OR, "--expect", "t.pla", ".i 2\n.o 1\n.type fr\n11 1\n00 0\n", ("pass", [1, 0, 0, 1, 2])),
        (ALWAYS, "--expect", "t.pla", ".i 2\n.o 1\n10 1\n01 1\n", ("fail", [2, 2, 0, 0, 0])),
        (OR, "--data", "t.csv", "id,p,q,r\n7,1,1,1\n8,1,1,0\n9,1,1,1\n", ("fail", [2, 1, 0, 0, 0])),
    ],
)
def test_tables_score_a_circuit(circuit, option, name, table, wanted, cli, write):
    assert scores(cli("run", write("c.circ", circuit), option, write(name, table), "--json")) == wanted


def test_a_table_with_no_rows_is_an_error(cli, write):
    result = cli("run", write("or.circ", OR + "expect table {\n  p q | r\n}\n"))
    assert (result.exit_code, "no rows" in result.stderr) == (2, True)


def test_a_constant_one_fails_a_pla_that_lists_only_ones(cli, write, corpus):
    circuit = write("one.circ", "input a, b, c, d, e\noutput xor5\nxor5 = 1\n")
    result = cli("run", circuit, "--expect", corpus / "mcnc/pla/xor5.pla", "--json")
    assert scores(result) == ("fail", [16, 16, 0, 0, 0])
