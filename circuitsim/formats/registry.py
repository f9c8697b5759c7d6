"""The table of netlist formats. A format's module is imported when one of its files is met."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from circuitsim.errors import CircuitError, Source


class Format(NamedTuple):
    """`reader` and `writer` are `module.function`, within this package.

    A reader takes a Source, and the keywords in `options`. A `binary` one takes the file's name and bytes.
    A writer takes a Circuit and gives text or bytes.
    """

    reader: str
    writer: str
    options: tuple[str, ...] = ()
    binary: bool = False


_VERILOG = Format("verilog.reader.read", "verilog.writer.write", ("defines", "top", "cut_latches", "loader"))

FORMATS = {
    ".circ": Format("circ.read", "circ.write", ("defines", "loader")),
    ".bench": Format("bench.read", "bench.write", ("cut_latches",)),
    ".blif": Format("blif.reader.read", "blif.writer.write", ("top", "cut_latches")),
    ".aig": Format("aiger.reader.read", "aiger.writer.write_binary", ("cut_latches",), binary=True),
    ".aag": Format("aiger.reader.read", "aiger.writer.write_ascii", ("cut_latches",), binary=True),
    ".v": _VERILOG,
    ".sv": _VERILOG,
    ".th": Format("th.read", "th.write"),
    ".pla": Format("pla.read", "pla.write"),
}


def extension_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def format_of(path: str, extension: str | None = None) -> Format:
    extension = extension or extension_of(path)
    if extension not in FORMATS:
        raise CircuitError(
            f"'{extension}' is not a circuit format" if extension else "this name has no extension",
            Source(path).at(),
            f"the extension picks the format: {' '.join(FORMATS)}",
        )
    return FORMATS[extension]


def imported(name: str) -> Callable[..., Any]:
    module, _, function = name.rpartition(".")
    found: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), function)
    return found
