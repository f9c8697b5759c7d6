"""Loading and saving circuits by file name, and opening the files that they refer to."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from circuitsim import limits
from circuitsim.circuit.builder import collector_paused
from circuitsim.circuit.defines import SharedDefines, refuse_unused
from circuitsim.circuit.expectations import Expectation, Reference
from circuitsim.circuit.model import Circuit
from circuitsim.errors import CircuitError, Source
from circuitsim.files import PathLike, read_bytes, read_source, replacing, text_source
from circuitsim.formats.netlist import UnknownTopError
from circuitsim.formats.registry import FORMATS, Format, extension_of, format_of, imported

Defines = Mapping[str, object]
Loaded = TypeVar("Loaded", Circuit, Expectation)


def load(
    path: PathLike,
    *,
    defines: Defines | None = None,
    top: str | None = None,
    cut_latches: bool = False,
    allow_imports: bool = True,
    opened: list[str] | None = None,
) -> Circuit:
    """The circuit in a file of any readable format, which its extension names.

    `defines` overrides constants and Verilog parameters, and `top` picks a module or model. Without
    `allow_imports` no other file is opened. Every path that is tried is added to `opened`.
    """
    name = os.fspath(path)
    return _using_all(
        defines,
        name,
        lambda shared: FileLoader(shared, cut_latches, allow_imports, opened).circuit(name, shared, top),
    )


def parse(text: str, *, defines: Defines | None = None, format: str = "circ") -> Circuit:
    """The circuit that `text` describes. The files that it imports are found from the working folder."""
    name = "<text>"
    kind = format_of(name, f".{format.lower().removeprefix('.')}")
    text = text.removeprefix("\ufeff")
    content = (name, text.encode(errors="backslashreplace")) if kind.binary else (text_source(name, text),)
    return _using_all(defines, name, lambda shared: FileLoader(shared).read(kind, content, shared, None))


def save(circuit: Circuit, path: PathLike) -> None:
    """Write `circuit` in the format that the extension of `path` names."""
    with collector_paused():
        content = imported(format_of(os.fspath(path)).writer)(circuit)
    with replacing(path) as file:
        file.write(content if isinstance(content, bytes) else content.encode(errors="backslashreplace"))


def load_expectation(
    path: PathLike,
    *,
    defines: Defines | None = None,
    top: str | None = None,
    cut_latches: bool = False,
    opened: list[str] | None = None,
) -> Expectation:
    """A table, a netlist as the reference, or a .circ file of ports and `expect` lines.

    `top` is chosen for the circuit under test, so it applies only if this file has that name too.
    """
    name = os.fspath(path)
    return _using_all(
        defines, name, lambda shared: FileLoader(shared, cut_latches, True, opened).expectation(name, top)
    )


def _using_all(defines: Defines | None, name: str, read: Callable[[Defines | None], Loaded]) -> Loaded:
    """Refuse a name that `read` does not take, unless the caller shares the values with further files."""
    if not defines or isinstance(defines, SharedDefines):
        return read(defines)
    shared = SharedDefines(defines)
    loaded = read(shared)
    refuse_unused(
        shared.unused, getattr(getattr(loaded, "circuit", loaded), "constants", ()), Source(name).at()
    )
    return loaded


class FileLoader:
    """Opens a file, and on a reader's behalf each file that it leads to."""

    def __init__(
        self,
        defines: Defines | None = None,
        cut_latches: bool = False,
        allow_imports: bool = True,
        opened: list[str] | None = None,
    ) -> None:
        self._defines = defines or {}
        self._cut_latches = cut_latches
        self._allow_imports = allow_imports
        self._opened = [] if opened is None else opened
        self._unfinished: dict[str, str] = {}
        # Kept so that files which each name the next one twice take linear time.
        self._netlists: dict[str, Circuit] = {}
        self._expectations: dict[str, Expectation] = {}

    def source(self, path: str) -> Source:
        self._opened.append(path)
        return read_source(path)

    def netlist(self, path: str) -> Circuit:
        key = _identity(path)
        if key not in self._netlists:
            self._netlists[key] = self.circuit(path, None, None)
        return self._netlists[key]

    def expectation(self, path: str, top: str | None = None) -> Expectation:
        key = _identity(path)
        if key not in self._expectations:
            self._expectations[key] = self._read_expectation(path, top)
        return self._expectations[key]

    def circuit(self, path: str, defines: Defines | None, top: str | None) -> Circuit:
        kind = format_of(path)
        with self._reading(path):
            content = (path, read_bytes(path)) if kind.binary else (read_source(path),)
            return self.read(kind, content, defines, top)

    def read(
        self, kind: Format, content: tuple[Any, ...], defines: Defines | None, top: str | None
    ) -> Circuit:
        options = {
            "defines": defines or {},
            "top": top,
            "cut_latches": self._cut_latches,
            "loader": self if self._allow_imports else None,
        }
        with collector_paused():
            circuit: Circuit = imported(kind.reader)(
                *content, **{name: options[name] for name in kind.options}
            )
        return circuit

    def _read_expectation(self, path: str, top: str | None) -> Expectation:
        from circuitsim import tables

        extension = extension_of(path)
        if extension in tables.TABLE_EXTENSIONS:
            self._opened.append(path)
            return tables.read_table(path)
        if extension not in FORMATS:
            raise CircuitError(
                "this file's extension names neither a table nor a circuit",
                Source(path).at(),
                f"tables: {' '.join(tables.TABLE_EXTENSIONS)}; circuits: {' '.join(FORMATS)}",
            )
        if extension == ".circ":
            from circuitsim.lang import parse_expectation

            with self._reading(path):
                return parse_expectation(read_source(path), defines=self._defines, loader=self)
        try:
            circuit = self.circuit(path, self._defines, top)
        except UnknownTopError:
            circuit = self.circuit(path, self._defines, None)
        return Reference(circuit, Source(path).at())

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        key = _identity(path)
        if key in self._unfinished:
            cycle = list(self._unfinished.values())[list(self._unfinished).index(key) :]
            raise CircuitError(f"these files form an import cycle: {' -> '.join([*cycle, path])}")
        limits.IMPORT_DEPTH.check(len(self._unfinished), Source(path).at())
        self._opened.append(path)
        self._unfinished[key] = path
        try:
            yield
        finally:
            del self._unfinished[key]


def _identity(path: str) -> str:
    """The same text for every path to one file. A path that no file can have is refused when it is read."""
    try:
        return os.path.realpath(path)
    except ValueError:
        return path
