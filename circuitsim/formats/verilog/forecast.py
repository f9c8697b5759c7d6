"""Knowing early that a hierarchy flattens to too many gates: instances that are alike cost the same."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyslang import ast

from circuitsim import limits
from circuitsim.errors import Location
from circuitsim.formats.verilog.pending import PendingGates


class Forecast:
    def __init__(self, top: Any, gates: PendingGates, where: Location) -> None:
        self._gates = gates
        self._unmeasured: Counter[tuple[str, ...]] = Counter()
        self._total = self._placed = 0
        widths: list[int] = []
        top.visit(
            lookup_table={
                ast.SymbolKind.Instance: lambda instance: self._unmeasured.update([_variant(instance)]),
                ast.SymbolKind.Net: lambda net: widths.append(net.type.bitstreamWidth),
            }
        )
        # One net that is too wide gets its own message later.
        limits.GATES.check(sum(min(width, limits.BUS_WIDTH.most) for width in widths), where)

    @contextmanager
    def measuring(self, instance: Any, where: Location) -> Iterator[None]:
        """Around the flattening of an instance. The first of each variant counts for all."""
        before = self._gates.total - self._placed
        yield
        own = self._gates.total - self._placed - before
        self._placed += own
        self._total += own * self._unmeasured.pop(_variant(instance), 0)
        limits.GATES.check(self._total, where)


def _variant(instance: Any) -> tuple[str, ...]:
    values = (
        parameter.value if parameter.kind == ast.SymbolKind.Parameter else parameter.targetType.type
        for parameter in instance.body.parameters
    )
    return (instance.definition.name, *map(str, values))
