"""Any function of three vectors: one instruction on AVX-512, a short formula elsewhere."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count

from circuitsim.engine.ir import Function
from circuitsim.engine.jit import Processor

_ALL = 0xFF
_LEAVES = (0xAA, 0xCC, 0xF0)

Step = tuple[str, int, int]
"""An operation on two truth tables."""


class LookupWriter:
    def __init__(self, code: Function, processor: Processor) -> None:
        self._code = code
        self._ternary = processor.has("avx512f")

    def lookup(self, table: int, leaves: Sequence[str]) -> str:
        # The ternary instruction overwrites an operand, so two-input functions are better off without it.
        if self._ternary and len(leaves) == 3:
            kind, (low, middle, high) = self._code.vector, leaves
            arguments = f"{kind} {high}, {kind} {middle}, {kind} {low}, i32 {table}"
            return self._code.let(f"call {kind} @llvm.x86.avx512.pternlog.q.512({arguments})")
        for unused in range(len(leaves), 3):
            table |= table << (1 << unused)
        padded = (*leaves, "zeroinitializer", "zeroinitializer")
        return self._formula(
            table, {0: "zeroinitializer", _ALL: "splat (i64 -1)", **dict(zip(_LEAVES, padded))}
        )

    def _formula(self, table: int, known: dict[int, str]) -> str:
        if table not in known:
            operation, first, second = _last_step(table)
            a, b = self._formula(first, known), self._formula(second, known)
            if operation == "and not":
                operation, b = "and", self._code.op("xor", b, known[_ALL])
            known[table] = self._code.op(operation, a, b)
        return known[table]


@cache
def _last_step(table: int) -> Step:
    return next(steps[table] for length in count(1) if table in (steps := _formulas(length)))


@cache
def _formulas(length: int) -> dict[int, Step]:
    """The tables whose shortest formula has this many of the operations of AVX2 and NEON, with its last."""
    if length == 0:
        return dict.fromkeys([*_LEAVES, _ALL], ("", 0, 0))
    shorter = [list(_formulas(other)) for other in range(length)]
    known = {table for tables in shorter for table in tables}
    steps: dict[int, Step] = {}
    for left, right in zip(shorter, reversed(shorter)):
        for table, step in _combinations(left, right):
            if table not in known:
                steps.setdefault(table, step)
    return steps


def _combinations(left: Sequence[int], right: Sequence[int]) -> Iterator[tuple[int, Step]]:
    for a in left:
        for b in right:
            yield a ^ b, ("xor", a, b)
            yield a & b, ("and", a, b)
            yield a | b, ("or", a, b)
            yield a & ~b, ("and not", a, b)
