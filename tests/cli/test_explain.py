import json

import pytest
from click.testing import CliRunner

from circuitsim.cli import commands


@pytest.fixture
def explain(cli, write):
    return lambda text, *arguments: cli("explain", write("gate.circ", text), *arguments)


def words(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_the_default_and(explain):
    assert {
        "computes AND(a, b)",
        "threshold θ = 0.6, or as a bias, w0 = -θ = -0.6",
        "length of w ‖w‖ = 0.7071",
        "from the origin d = θ/‖w‖ = 0.8485",
        "line slope -1, intercept 1.2",
        "margin 0.1414",
        "1 1 0.4 0.5657 1.4142 (0, 0) 1",
    } <= set(words(explain("y = AND(a, b)")))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("y = PERCEPTRON(a, b, w=[2, 0], theta=1)", "line vertical, at a = 0.5: no slope or intercept"),
        (
            "y = PERCEPTRON(a, b, w=0, theta=1)",
            "boundary none: every weight is 0, so the output never changes",
        ),
        ("y = PERCEPTRON(a, b, w=1, theta=0, bipolar)", "on the boundary (-1, 1), (1, -1); a tie gives 0"),
        ("y = PERCEPTRON(a, w=1, theta=1, inclusive)", "on the boundary (1); a tie gives 1"),
        ("y = PERCEPTRON(a, w=1, theta=1 - 1e-9)", "margin 1e-09"),
        ("input x[7]\ny = MAJ(*x)", "The 32 of 128 rows that are nearest to the boundary:"),
        ("input x[784]\ny = OR(*x)", "all high 391.9 27.9929 28 1"),
        ("input a[30]\ny = NOT(a)", "... and 6 more gates. Name one to see it; --json gives them all."),
        ('`<b>y</b>` = AND(`"]; x`, `$a$`)', 'computes AND("]; x, $a$)'),
    ],
)
def test_special_gates(explain, text, line):
    result = explain(text)
    assert line in words(result)
    assert all(len(line) < 100 for line in result.stdout.splitlines() if line.startswith(" "))


def test_a_terminal_without_the_symbols(write):
    result = CliRunner(charset="cp1252").invoke(
        commands, ["explain", str(write("and.circ", "y = AND(a, b)"))]
    )
    assert result.stdout.isascii()
    assert "from the origin d = theta/|w| = 0.8485" in words(result)


def test_json_with_points(explain):
    result = explain("y = XOR(a, b)", "y.or", "--at", "0.3,0.8", "--at", "(-1, 2/3)", "--json")
    (gate,) = json.loads(result.stdout)["gates"]
    assert (gate["name"], gate["function"]) == ("y.or", "OR(a, b)")
    assert [(point["x"], point["y"]) for point in gate["points"]] == [([0.3, 0.8], 1), ([-1, 2 / 3], 0)]


def test_a_plot_against_samples(explain, write, tmp_path):
    samples = write("samples.csv", "a,b,y\n1,1,0\n1,1,0\n")
    assert explain("y = AND(a, b)", "--data", samples, "--plot", tmp_path / "y.svg").exit_code == 0
    assert ">2 FP<" in (tmp_path / "y.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--at", "1,x"], "'x' is not a finite number"),
        (["--at", "1,2,3"], "3 coordinates"),
        (["--plot", "y.jpeg"], "must end in one of .svg, .png, .pdf"),
        (["--data", "samples.csv"], "add --plot"),
        (["z"], "no wire 'z'"),
    ],
)
def test_mistakes(explain, arguments, message):
    result = explain("y = AND(a, b)", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["s"], "such as 's[0]'"),
        (["--at", "0.3 0.8"], "separate coordinates with commas"),
    ],
)
def test_a_near_miss_says_what_to_do(explain, arguments, message):
    result = explain("input a[2]\noutput s[2]\ns = NOT(a)", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_define_may_belong_to_the_circuit_or_to_its_expectation(explain, write, tmp_path):
    spec = write("spec.circ", "const K = 0\ninput a, b\noutput y\nexpect y = a & b & K")
    options = ["-D", "T=0.4", "-D", "K=1", "--expect", spec, "--plot", tmp_path / "y.svg"]
    text = "const T = 0.6\ny = AND(a, b, theta=T)"
    assert explain(text, *options).exit_code == 0
    assert (tmp_path / "y.svg").read_text(encoding="utf-8").count(">FP<") == 2
    assert "cannot set 'Q'" in explain(text, *options, "-D", "Q=1").stderr
