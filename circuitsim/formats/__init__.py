"""Circuit files: one module for each format, and one table that finds them by extension."""

from circuitsim.formats.loading import load, load_expectation, parse, save

__all__ = ["load", "load_expectation", "parse", "save"]
