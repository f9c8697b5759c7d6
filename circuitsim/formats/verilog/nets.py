"""The circuit's wires for each Verilog net or variable."""

import re
from typing import Any

from circuitsim import limits
from circuitsim.errors import CircuitError
from circuitsim.formats.netlist import Netlist
from circuitsim.formats.verilog.design import Design
from circuitsim.formats.verilog.pending import PendingGates

_ESCAPED = re.compile(r"\\(\S+) ")


def labels(kind: Any) -> range:
    """The indices of a vector or array, from the right of its range, which is its low end."""
    bounds = kind.fixedRange
    step = 1 if bounds.left >= bounds.right else -1
    return range(bounds.right, bounds.left + step, step)


class Nets:
    def __init__(self, design: Design, netlist: Netlist) -> None:
        self.design = design
        self.netlist = netlist
        self.pending = PendingGates(netlist)
        self._wires: dict[str, list[str]] = {}
        self._prefix = len(design.top.hierarchicalPath) + 1
        self._count = 0

    def of(self, symbol: Any) -> list[str]:
        """The symbol's wires, lowest bit first."""
        path = symbol.hierarchicalPath
        if path not in self._wires:
            kind = symbol.type
            if not kind.isScalar:
                where = self.design.locate(symbol.location)
                if not kind.isIntegral and not (kind.isUnpackedArray and kind.isFixedSize):
                    raise CircuitError(f"the type of '{symbol.name}', {kind}, is not supported", where)
                limits.BUS_WIDTH.check(kind.bitstreamWidth, where)
                self._count += kind.bitstreamWidth
                limits.GATES.check(self._count, where)
            self._wires[path] = [self.netlist.fresh(name) for name in _bit_names(self.name(symbol), kind)]
        return self._wires[path]

    def name(self, symbol: Any) -> str:
        path = symbol.hierarchicalPath
        return _ESCAPED.sub(r"\1", path[self._prefix :] or path)


def _bit_names(name: str, kind: Any) -> list[str]:
    kind = kind.canonicalType
    if kind.isScalar:
        return [name]
    if not kind.isArray:
        return [f"{name}[{place}]" for place in range(kind.bitstreamWidth)]
    element = kind.arrayElementType
    return [bit for label in labels(kind) for bit in _bit_names(f"{name}[{label}]", element)]
