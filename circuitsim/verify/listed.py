"""Scoring rows that are given as data: explicit tables and labelled samples."""

from itertools import islice

from circuitsim.engine.columns import evaluate_columns, tally_columns
from circuitsim.engine.enumeration import EXAMPLES
from circuitsim.logic.bits import row_at, set_bits
from circuitsim.logic.program import Program
from circuitsim.verify.checks import Listed, checks_by_port
from circuitsim.verify.job import Job, counterexamples
from circuitsim.verify.questions import Questions
from circuitsim.verify.scores import OutputScore


def score_listed(job: Job, listed: Listed) -> None:
    checks, control = job.checks, job.control
    circuit, rows = checks.circuit, listed.rows
    checks.require_columns(rows.expected, rows.inputs, listed.where)
    inputs = [rows.inputs.get(wire, 0) for wire in circuit.input_ports.row_order]
    signals = [checks.signals[wire] for wire in rows.expected]
    actual = dict(zip(rows.expected, evaluate_columns(checks.program, signals, inputs, rows.size, control)))

    # The comparison is a program of its own, whose inputs are each output's three columns.
    comparison = Program()
    triples = {wire: [comparison.add_input() for _ in range(3)] for wire in actual}
    columns = [column for wire in actual for column in (actual[wire], rows.expected[wire], rows.scored[wire])]
    source = str(listed.where)
    bits, buses = checks_by_port(
        comparison, circuit.output_ports, triples, source, listed.expectation, checks.signed
    )
    buses = buses if job.options.wants_errors else []
    questions = Questions(comparison, bits, buses)
    tally, counted = tally_columns(questions.query, columns, rows.size, control)

    method, unread, every_row = "data", 0, rows.size
    if not listed.are_samples:
        method, unread, every_row = "exhaustive", len(inputs) - len(rows.inputs), 1 << len(inputs)
    for check in bits:
        counts = questions.confusion(check, tally, unread)
        lines = islice(set_bits(counted[questions.wrong_index(check)]), EXAMPLES)
        wrong = ((row_at(inputs, line), actual[check.name] >> line & 1) for line in lines)
        examples = counterexamples(circuit, wrong)
        job.scores[check] = OutputScore(
            check.name, source, method, True, *counts, every_row - sum(counts), examples
        )
    for bus in buses:
        job.errors[bus] = questions.word_errors(bus, tally)
