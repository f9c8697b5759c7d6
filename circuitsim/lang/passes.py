"""For the forecast: the passes of a nest of loops, all counted at once.

The loops' counters are the inputs of a Program, and each row is one pass. A condition on them is a formula
like any other, so the passes that meet it are counted bit-sliced, without being run one by one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from circuitsim import limits
from circuitsim.circuit.expectations import Bits, Expression
from circuitsim.errors import CircuitError
from circuitsim.lang.evaluator import Budget
from circuitsim.lang.operators import Term
from circuitsim.lang.syntax import Token
from circuitsim.logic import formulas, words
from circuitsim.logic.bits import maximum, transpose
from circuitsim.logic.program import TRUE, Program
from circuitsim.logic.simulation import BLOCK_BITS, truth_table_blocks

_MOST_COUNTER_BITS = 26
_FREE_WORK = 100_000
"""In bit operations. Each pass allows one more, so that the forecast is a small part of any real build."""
_BLOCKS_COMPARED = 8


class Undecided(Exception):
    """The answer depends on more than the loops' counters, or would cost too much."""


class _Allowance(Budget):
    """Terms and their evaluation draw on one sum. Past it, no more terms are made."""

    most = _FREE_WORK

    def operate(self, operations: int, at: Token) -> None:
        if self.operations + operations > self.most:
            raise CircuitError("too costly to forecast", at.where)
        super().operate(operations, at)


class Counters:
    """What all the passes of one forecast share."""

    def __init__(self, iterations_spent: int) -> None:
        self.program = Program()
        self.budget = _Allowance(iterations_spent)
        self._inputs: dict[str, int] = {}
        self._lowered: dict[int, formulas.Value] = {}
        self._kept_alive: list[Expression] = []

    def new(self, width: int) -> tuple[Term, words.Word]:
        names = [str(len(self._inputs) + place) for place in range(width)]
        self._inputs |= {name: self.program.add_input() for name in names}
        return Term(Bits(tuple(names)), width), words.unsigned(self._inputs[name] for name in names)

    def spend(self, work: int) -> None:
        if self.budget.operations + work > self.budget.most:
            raise Undecided
        self.budget.most -= work

    def lowered(self, term: Term) -> formulas.Value:
        self._kept_alive.append(term.expression)
        try:
            return formulas.lower_formula(self.program, term.expression, self._inputs, self._lowered)
        except (CircuitError, KeyError):
            raise Undecided from None


@dataclass(frozen=True)
class Passes:
    """Those on which a statement is reached: the rows of `inputs` where `reached` is 1."""

    counters: Counters
    count: int = 1
    inputs: tuple[int, ...] = ()
    reached: int = TRUE
    repeats: int = 1
    """How many passes each row stands for."""
    is_whole: bool = True
    """False if there may be other passes too."""

    def none(self) -> Passes:
        return Passes(self.counters, 0, repeats=0)

    def alike(self) -> Passes:
        """As many passes, of which nothing is known."""
        return Passes(self.counters, self.count, repeats=self.count)

    def split(self, condition: Term) -> list[Passes]:
        """The passes on which `condition` holds, and those on which it does not."""
        program, (word, known) = self.counters.program, self._defined(condition)
        holds = words.is_nonzero(program, word)
        sides = [program.and_(known.reached, holds ^ negated) for negated in (0, 1)]
        totals = [0, 0]
        for columns in self._blocks(sides, self.inputs):
            totals = [total + column.bit_count() for total, column in zip(totals, columns)]
        return [
            replace(known, reached=side, count=total * self.repeats) for side, total in zip(sides, totals)
        ]

    def loop(self, length: int | Term) -> tuple[Passes, Term]:
        """The passes of a loop inside these, and its counter. Of too long a loop, only the start is taken."""
        program, outer = self.counters.program, self
        if isinstance(length, Term):
            word, outer = self._defined(length)
        else:
            word = words.constant(min(length, 2 << _MOST_COUNTER_BITS))
        most = 1 << _MOST_COUNTER_BITS - len(self.inputs)
        capped = words.minimum(program, words.maximum(program, word, words.constant(0)), words.constant(most))
        total, longest = outer._total_and_most(capped)
        term, counter = self.counters.new(max(longest - 1, 0).bit_length())
        self.counters.budget.most += min(total, limits.LOOP_ITERATIONS.most)
        inner = replace(
            outer,
            count=total,
            inputs=self.inputs + counter.bits,
            reached=program.and_(outer.reached, words.less(program, counter, capped)),
            is_whole=outer.is_whole and longest < most,
        )
        return inner, term

    def least(self, term: Term) -> int:
        """The least value that `term` has on any pass."""
        word, known = self._defined(term)
        if not (known.is_whole and self.count):
            raise Undecided
        below_top = words.subtract(self.counters.program, words.constant(word.high), word)
        return word.high - self._total_and_most(below_top)[1]

    def distinct(self, terms: Sequence[Term]) -> int:
        """How many different values `terms` take together, in the first hundred thousand passes or so."""
        program, known = self.counters.program, self
        bits: list[int] = []
        for term in terms:
            word, known = known._defined(term)
            bits += word.bits
        read = set(program.inputs_behind(bits))
        order = sorted(self.inputs, key=lambda signal: signal not in read)
        self.counters.spend(_BLOCKS_COMPARED * len(bits) << BLOCK_BITS - 5)
        values: set[int] = set()
        for columns in islice(self._blocks([known.reached, *bits], order), _BLOCKS_COMPARED):
            values.update(row for row in transpose(columns, 1 << BLOCK_BITS) if row & 1)
        return len(values)

    def _defined(self, term: Term) -> tuple[words.Word, Passes]:
        """The value of `term`, and the passes on which that is a whole number."""
        word, defined, _ = self.counters.lowered(term)
        reached = self.counters.program.and_(self.reached, defined)
        return word, replace(self, reached=reached, is_whole=self.is_whole and defined == TRUE)

    def _total_and_most(self, word: words.Word) -> tuple[int, int]:
        """The sum of a word that is never negative, and its largest value."""
        if word.low == word.high and self.is_whole:
            return self.count * word.low, word.low
        total = most = 0
        for columns in self._blocks(
            [self.counters.program.and_(self.reached, bit) for bit in word.bits], self.inputs
        ):
            total += sum(column.bit_count() << place for place, column in enumerate(columns))
            most = max(most, maximum(columns))
        return total * self.repeats, most

    def _blocks(self, signals: Sequence[int], inputs: Sequence[int]) -> Iterator[list[int]]:
        program = self.counters.program
        if not set(inputs).issuperset(program.inputs_behind(signals)):
            raise Undecided
        self.counters.spend(len(program.cone(signals)) + len(signals) << max(len(inputs) - BLOCK_BITS, 0))
        return truth_table_blocks(program, signals, inputs)
