"""Proofs and counterexamples by SAT. It tells whether any row is wrong, not how many are."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from circuitsim.circuit.evaluation import wire_values
from circuitsim.engine.columns import evaluate_columns
from circuitsim.logic import words
from circuitsim.logic.bits import lowest_bit, random_columns, row_at, transpose
from circuitsim.logic.program import FALSE, TRUE
from circuitsim.verify.checks import AnyCheck, Check, WordCheck
from circuitsim.verify.job import Job, counterexamples
from circuitsim.verify.questions import error_word, wrong_signal
from circuitsim.verify.scores import OutputScore, WordErrors

_GLANCED_ROWS = 4096

_Rows = Mapping[int, int | None]
"""For each signal that is decided, a row that makes it 1, or None if no row does."""


def score(job: Job, todo: Sequence[AnyCheck]) -> None:
    prove(job, todo, math.inf)


def prove(job: Job, todo: Sequence[AnyCheck], seconds: float) -> None:
    """With no seconds, settle only what shows in the structure or on a few random rows."""
    program = job.checks.program
    wrong = {check: wrong_signal(program, check) for check in todo}
    nonzero = {
        check: program.and_(check.scored, words.is_nonzero(program, check.expected))
        for check in todo
        if isinstance(check, WordCheck)
    }
    rows = _decide(job, [*wrong.values(), *(check.scored for check in todo), *nonzero.values()], seconds)
    refuted, wrong_words = {}, {}
    for check, signal in wrong.items():
        if signal not in rows or (rows[signal] is None and check.scored not in rows):
            continue
        row = rows[signal]
        if isinstance(check, WordCheck):
            if row is None:
                job.errors[check] = _no_errors(check, rows, nonzero[check])
            else:
                wrong_words[check] = row
        elif row is None:
            job.scores[check] = _proved(job, check, rows)
        else:
            refuted[check] = row
    _replay(job, refuted)
    _measure(job, wrong_words)


def _decide(job: Job, signals: Sequence[int], seconds: float) -> _Rows:
    rows: dict[int, int | None] = {FALSE: None, TRUE: 0}
    rows |= _glance(job, [signal for signal in dict.fromkeys(signals) if signal > TRUE])
    asked = [signal for signal in dict.fromkeys(signals) if signal not in rows]
    if asked and not job.is_too_large(asked, seconds):
        known = len(rows)
        job.ask_solver(
            "sweeping",
            (asked, int(job.options.seed)),
            "proving by SAT",
            lambda: (len(rows) - known) / len(asked),
            lambda answer: rows.update({asked[answer[0]]: answer[1]}),
            seconds,
        )
    return rows


def _glance(job: Job, signals: Sequence[int]) -> _Rows:
    """Most wrong outputs show on random rows, and need no solver."""
    if not signals:
        return {}
    program = job.checks.program
    inputs = random_columns(len(program.inputs), _GLANCED_ROWS, int(job.options.seed))
    columns = evaluate_columns(program, signals, inputs, _GLANCED_ROWS, job.control)
    firsts = {signal: lowest_bit(column) for signal, column in zip(signals, columns) if column}
    rows = {line: row_at(inputs, line) for line in set(firsts.values())}
    return {signal: rows[line] for signal, line in firsts.items()}


def _proved(job: Job, check: Check, rows: _Rows) -> OutputScore:
    if rows[check.scored] is None:
        return OutputScore(
            check.name, check.source, "sat", True, 0, 0, 0, 0, 1 << len(job.checks.program.inputs)
        )
    unscored = 0 if check.scored == TRUE else None
    return OutputScore(check.name, check.source, "sat", True, fp=0, fn=0, unscored=unscored)


def _no_errors(bus: WordCheck, rows: _Rows, nonzero: int) -> WordErrors:
    if rows[bus.scored] is None:
        return WordErrors(bus.name, bus.source, True)
    ratio = None if rows.get(nonzero) is None else 0.0
    return WordErrors(bus.name, bus.source, True, Fraction(0), Fraction(0), Fraction(0), 0, ratio, ratio)


def _measure(job: Job, wrong_words: Mapping[WordCheck, int]) -> None:
    """Record each bus's error on the row that it gets wrong."""
    if not wrong_words:
        return
    program = job.checks.program
    errors = [error_word(program, bus) for bus in wrong_words]
    signals = [signal for error in errors for signal in error]
    inputs = transpose(list(wrong_words.values()), len(program.inputs))
    columns = dict(zip(signals, evaluate_columns(program, signals, inputs, len(errors), job.control)))
    for line, (bus, error) in enumerate(zip(wrong_words, errors)):
        job.record_worst(bus, sum((columns[bit] >> line & 1) << place for place, bit in enumerate(error)))


def _replay(job: Job, refuted: Mapping[Check, int]) -> None:
    """Record each counterexample, once the plain evaluator agrees that its row is wrong."""
    if not refuted:
        return
    circuit, program = job.checks.circuit, job.checks.program
    by_row: dict[int, list[Check]] = {}
    for check, row in refuted.items():
        by_row.setdefault(row, []).append(check)
    signals = [signal for check in refuted for signal in (check.expected, check.scored)]
    inputs = transpose(list(by_row), len(program.inputs))
    columns = dict(zip(signals, evaluate_columns(program, signals, inputs, len(by_row), job.control)))
    for line, (row, checks) in enumerate(by_row.items()):
        order = circuit.input_ports.row_order
        wires = wire_values(circuit, {wire: row >> place & 1 for place, wire in enumerate(order)})
        for check in checks:
            actual = wires[check.name]
            if not columns[check.scored] >> line & 1 or columns[check.expected] >> line & 1 == actual:
                raise AssertionError(f"a counterexample for '{check.name}' is not wrong when replayed")
            job.record_examples(check, "sat", counterexamples(circuit, [(row, actual)]))
