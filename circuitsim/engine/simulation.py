"""`simulate`: a circuit's outputs for many rows at once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from circuitsim.circuit.model import Circuit
from circuitsim.engine.control import Control, thread_count


def simulate(circuit: Circuit, X: Any, *, threads: int | None = None) -> Any:
    """The outputs for each row of `X`.

    An array of 0/1 or ±1, rows × `circuit.inputs`, gives an int8 array of 0/1, rows × `circuit.outputs`.
    A dict of integer arrays by input port gives the same by output port.
    """
    from circuitsim.engine import arrays

    run = arrays.by_port if isinstance(X, Mapping) else arrays.by_bit
    return run(circuit, X, Control(thread_count(threads)))
