"""The table of netlist formats. A format's module is imported when one of its files is met."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from circuitsim.errors import CircuitError, Source
from circuitsim.files import extension_of


class Format(NamedTuple):
    """`reader` and `writer` are `module.function`, within circuitsim.

    A reader takes a Source, and the keywords in `options`. A `binary` one takes the file's name and bytes.
    A writer takes a Circuit and gives text or bytes.
    """

    reader: str
    writer: str
    options: tuple[str, ...] = ()
    binary: bool = False


_VERILOG = Format(
    "formats.verilog.reader.read", "formats.verilog.writer.write", ("defines", "top", "cut_latches", "loader")
)

FORMATS = {
    ".circ": Format("lang.parse_circuit", "lang.write_circ", ("defines", "loader")),
    ".bench": Format("formats.bench.read", "formats.bench.write", ("cut_latches",)),
    ".blif": Format("formats.blif.reader.read", "formats.blif.writer.write", ("top", "cut_latches")),
    ".aig": Format(
        "formats.aiger.reader.read", "formats.aiger.writer.write_binary", ("cut_latches",), binary=True
    ),
    ".aag": Format(
        "formats.aiger.reader.read", "formats.aiger.writer.write_ascii", ("cut_latches",), binary=True
    ),
    ".v": _VERILOG,
    ".sv": _VERILOG,
    ".th": Format("formats.th.read", "formats.th.write"),
    ".pla": Format("formats.pla.read", "formats.pla.write"),
}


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
    found: Callable[..., Any] = getattr(import_module(f"circuitsim.{module}"), function)
    return found
