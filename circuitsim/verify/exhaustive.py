"""Scoring checks on every row of the inputs that they depend on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from circuitsim.engine.columns import evaluate_columns
from circuitsim.engine.control import Control
from circuitsim.engine.enumeration import enumerate_rows, plan_enumeration
from circuitsim.errors import CircuitError
from circuitsim.logic.bits import transpose
from circuitsim.verify.checks import Check, Checks, WordCheck
from circuitsim.verify.questions import Questions
from circuitsim.verify.results import Results, counterexamples
from circuitsim.verify.scores import Counterexample, OutputScore, WordErrors

_MOST_INPUTS = 48
_FEW_INPUTS = 16


@dataclass
class Group:
    """Checks that are scored together. `support` masks the inputs that any of them depends on."""

    support: int
    bits: list[Check] = field(default_factory=list)
    words: list[WordCheck] = field(default_factory=list)


def group_checks(checks: Checks, buses: Sequence[WordCheck]) -> list[Group]:
    """A check joins a group if that at most doubles the group's rows, or leaves them few."""
    supports = checks.program.supports()

    def support_of(check: Check | WordCheck) -> int:
        mask = supports[check.scored >> 1]
        sides = (
            (check.actual, check.expected)
            if isinstance(check, Check)
            else check.actual.bits + check.expected.bits
        )
        for signal in sides:
            mask |= supports[signal >> 1]
        return mask

    groups: list[Group] = []
    widths: list[int] = []
    every: list[Check | WordCheck] = [*checks.bits, *buses]
    for mask, check in sorted(zip(map(support_of, every), every), key=lambda pair: -pair[0].bit_count()):
        # Only the latest groups are tried, which keeps thousands of unrelated outputs linear.
        for group, most in zip(groups[-32:], widths[-32:]):
            if (group.support | mask).bit_count() <= most:
                group.support |= mask
                break
        else:
            groups.append(group := Group(mask))
            widths.append(max(mask.bit_count() + 1, _FEW_INPUTS))
        if isinstance(check, Check):
            group.bits.append(check)
        else:
            group.words.append(check)
    return groups


def score_exhaustively(checks: Checks, group: Group, control: Control, results: Results) -> None:
    width = group.support.bit_count()
    if width > _MOST_INPUTS:
        check = (group.bits or group.words)[0]
        raise CircuitError(
            f"'{check.name}' depends on {width} inputs, and at most {_MOST_INPUTS} can be enumerated",
            checks.places[check.expectation],
        )
    questions = Questions(checks.program, group.bits, group.words)
    plan = plan_enumeration(questions.query, group.support, control)
    tally, rows = enumerate_rows(plan, [questions.wrong_index(check) for check in group.bits], control)
    examples = wrong_rows(checks, {check: rows.get(questions.wrong_index(check), ()) for check in group.bits})
    is_whole = tally.rows == 1 << width
    every_row = 1 << len(checks.circuit.inputs)
    for check in group.bits:
        if is_whole:
            counts = questions.confusion(check, tally, every_row >> width)
            score = OutputScore(
                check.name,
                check.source,
                "exhaustive",
                True,
                *counts,
                every_row - sum(counts),
                examples[check],
            )
        else:
            score = OutputScore(
                check.name, check.source, "exhaustive", False, counterexamples=examples[check]
            )
        results.scores[check] = score
    for bus in group.words:
        results.errors[bus] = (
            questions.word_errors(bus, tally) if is_whole else WordErrors(bus.name, bus.source, False)
        )
    if not is_whole:
        results.notes.append(f"time ran out after {tally.rows:,} of 2^{width} rows")


def wrong_rows(
    checks: Checks, rows: Mapping[Check, Sequence[int]]
) -> dict[Check, tuple[Counterexample, ...]]:
    """The counterexamples of each check, from the numbers of rows that it gets wrong."""
    distinct = {row: place for place, row in enumerate({row for some in rows.values() for row in some})}
    if not distinct:
        return dict.fromkeys(rows, ())
    inputs = transpose(list(distinct), len(checks.program.inputs))
    actuals = evaluate_columns(checks.program, [check.actual for check in rows], inputs, len(distinct))
    return {
        check: counterexamples(checks.circuit, ((row, actual >> distinct[row] & 1) for row in some))
        for (check, some), actual in zip(rows.items(), actuals)
    }
