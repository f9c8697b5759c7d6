"""Circuit files: one module for each format, and one table that finds them by extension."""

from circuitsim.formats.loading import FileLoader, load, parse, save

__all__ = ["FileLoader", "load", "parse", "save"]
