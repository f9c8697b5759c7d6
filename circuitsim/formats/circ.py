"""The .circ language, as a format among the others."""

from circuitsim.lang import parse_circuit as read
from circuitsim.lang import write_circ as write

__all__ = ["read", "write"]
