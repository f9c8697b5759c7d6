"""The .circ language: parsing, elaboration and writing."""

from circuitsim.lang.elaborate import parse_circuit, parse_expectation, parse_formula
from circuitsim.lang.loading import Loader
from circuitsim.lang.writer import write_circ

__all__ = ["Loader", "parse_circuit", "parse_expectation", "parse_formula", "write_circ"]
