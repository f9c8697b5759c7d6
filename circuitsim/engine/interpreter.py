"""The back end with no start-up cost: each signal is a Python integer with one bit for each row."""

import math
from collections.abc import Sequence
from fractions import Fraction

from circuitsim.engine.query import Query, Spread, Tally
from circuitsim.logic.bits import block_columns, maximum, ones, transpose
from circuitsim.logic.program import AND, XOR, Program
from circuitsim.logic.rewrite import extract

BLOCK_BITS = 16


class Interpreter:
    def __init__(self, program: Program, signals: Sequence[int]) -> None:
        if program.forms:
            program, signals = extract(program, signals)
        self._inputs = [signal >> 1 for signal in program.inputs]
        self._size = len(program)
        # A value is kept negated where that saves an operation, and dropped after its last use.
        negated = [0] * len(program)
        nodes = program.cone(signals)
        self._steps: list[tuple[int, int, list[int], list[int]]] = []
        for node in nodes:
            kind = program.kinds[node]
            operands = [operand ^ negated[operand >> 1] for operand in program.operands[node]]
            flips = sum([operand & 1 for operand in operands])
            negated[node] = flips & 1 if kind == XOR else int(flips >= 2)
            self._steps.append((node, kind, operands, []))
        needed = {0, *(signal >> 1 for signal in signals)}
        for _, _, operands, dropped in reversed(self._steps):
            for operand in operands:
                if operand >> 1 not in needed:
                    needed.add(operand >> 1)
                    dropped.append(operand >> 1)
        self._results = [signal ^ negated[signal >> 1] for signal in signals]

    def evaluate(self, columns: Sequence[int], rows: int) -> list[int]:
        values = [0] * self._size
        for node, column in zip(self._inputs, columns):
            values[node] = column
        for node, kind, operands, dropped in self._steps:
            first, second = operands[0], operands[1]
            a, b = values[first >> 1], values[second >> 1]
            if kind == XOR:
                values[node] = a ^ b
            elif kind == AND:
                if (first ^ second) & 1:
                    values[node] = (a | b) ^ (a if first & 1 else b)
                else:
                    values[node] = a | b if first & 1 else a & b
            else:
                c = values[operands[2] >> 1]
                # Let c be the operand whose sign differs, if one does.
                if (first ^ second) & 1:
                    a, b, c = (a, c, b) if (second ^ operands[2]) & 1 else (c, b, a)
                    values[node] = b ^ (a ^ b) & (a ^ c)
                elif (first ^ operands[2]) & 1:
                    values[node] = b ^ (a ^ b) & (a ^ c)
                else:
                    values[node] = b ^ (a ^ b) & (b ^ c)
            for dead in dropped:
                values[dead] = 0
        everywhere = ones(rows)
        return [
            values[signal >> 1] ^ everywhere if signal & 1 else values[signal >> 1]
            for signal in self._results
        ]


class InterpretedRunner:
    def __init__(self, query: Query) -> None:
        self._query = query
        self._interpreter = Interpreter(query.program, query.roots)
        self.block_bits = min(len(query.program.inputs), BLOCK_BITS)

    def tally(self, start: int, bits: int) -> Tally:
        total, rows = self._query.empty_tally(), 1 << self.block_bits
        for first in range(start, start + (1 << bits), rows):
            columns = block_columns(len(self._query.program.inputs), first, self.block_bits)
            total = total.merged(tally_values(self._query, self._interpreter.evaluate(columns, rows), rows))
        return total


def tally_values(query: Query, values: Sequence[int], rows: int) -> Tally:
    """The tally of rows for which each of `query.roots` is known as a column."""
    column = dict(zip(query.roots, values)).__getitem__
    spreads = [_spread(*deviation.renamed(column), rows) for deviation in query.deviations]
    return Tally(rows, [column(signal).bit_count() for signal in query.signals], spreads)


def _spread(error: Sequence[int], reference: Sequence[int], rows: int) -> Spread:
    if not any(error) or not any(reference):
        return Spread(maximum(error))
    pairs = zip(transpose(error, rows), transpose(reference, rows))
    ratios = [size / whole for size, whole in pairs if whole]
    return Spread(maximum(error), Fraction(math.fsum(ratios)), max(ratios))
