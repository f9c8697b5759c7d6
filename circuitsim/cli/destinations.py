"""Keeping the reports of `run` from replacing a file by mistake."""

import os
from collections.abc import Iterable, Mapping

from circuitsim.errors import CircuitError, Source
from circuitsim.files import extension_of, is_device, read_source
from circuitsim.formats.registry import FORMATS


def check_destinations(destinations: Mapping[str, str]) -> None:
    """`--csv *.circ` would take the first circuit for the report's name."""
    kinds: dict[str, str] = {}
    for kind, path in destinations.items():
        if extension_of(path) in FORMATS:
            raise CircuitError(
                "a report cannot have the extension of a circuit",
                Source(path).at(),
                f"the name that follows --{kind} is the report's",
            )
        if not is_device(path) and (other := kinds.setdefault(os.path.realpath(path), kind)) != kind:
            raise CircuitError(f"--{other} and --{kind} name the same file", Source(path).at())


def refuse_tables(paths: Iterable[str]) -> None:
    """For when a file did not load, and any table might be one that it names."""
    for path in filter(os.path.isfile, paths):
        if _is_table(path):
            raise CircuitError(
                "this file is a table, perhaps an input, and writing here would destroy it",
                Source(path).at(),
                "choose another name",
            )


def _is_table(path: str) -> bool:
    from circuitsim.tables import read_table

    try:
        read_table(path)
    except CircuitError:
        return False
    is_gradebook = "verdict" in read_source(path).line(1)
    return not is_gradebook
