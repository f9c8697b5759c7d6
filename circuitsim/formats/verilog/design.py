"""Verilog text, elaborated by pyslang into the instance of one top module."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

import pyslang
from pyslang import ast, parsing, syntax

from circuitsim import limits
from circuitsim.circuit.numbers import exact, spell
from circuitsim.errors import CircuitError, Location, Source
from circuitsim.formats.netlist import unknown_top
from circuitsim.lang import Loader

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_INCLUDE = re.compile(rf'{_COMMENT.pattern}|(`include\b)\s*(?:"([^"\n]*)")?', re.DOTALL)
_OPERATOR = re.compile(r"[-+*/%&|^<>=]+")
_FLAGS = (
    ast.CompilationFlags.AllowUseBeforeDeclare
    | ast.CompilationFlags.AllowMergingAnsiPorts
    | ast.CompilationFlags.DisableInstanceCaching
)


class Design:
    """Owns the compilation, which `top` and every symbol under it point into."""

    _manager: Any

    def __init__(
        self, source: Source, top: str | None, defines: Mapping[str, object], loader: Loader | None
    ) -> None:
        self._source = source
        self._included: dict[str, Source] = {}
        self._read_includes(source, loader, 0)
        for file in (source, *self._included.values()):
            _refuse_long_chains(file)
        self._tree = self._parse("", loader is not None)
        if any(diagnostic.isError() for diagnostic in self._tree.diagnostics):
            # Words such as `bit` are plain names in Verilog, and reserved only in SystemVerilog.
            first = self._manager, self._tree
            self._tree = self._parse('`begin_keywords "1364-2005" ', loader is not None)
            if any(diagnostic.isError() for diagnostic in self._tree.diagnostics):
                self._manager, self._tree = first
                self._refuse_errors(self._tree.diagnostics)
        self.top = self._elaborate(top, defines)

    def locate(self, place: Any) -> Location:
        place = self._manager.getFullyExpandedLoc(place)
        source = self._source
        if self._included and self._manager.isIncludedFileLoc(place):
            source = self._included.get(os.path.realpath(self._manager.getFullPath(place.buffer)), source)
        return Location(source, self._manager.getLineNumber(place) or None)

    def _read_includes(self, source: Source, loader: Loader | None, depth: int) -> None:
        """pyslang opens included files itself, so each is first put to the loader."""
        for match in _INCLUDE.finditer(source.text) if "`include" in source.text else ():
            if not match[1]:
                continue
            where = source.at(source.text.count("\n", 0, match.start()) + 1)
            if loader is None:
                raise CircuitError("`include opens another file, which --no-import forbids", where)
            if match[2] is None:
                raise CircuitError("`include needs a file name in double quotes", where)
            limits.IMPORT_DEPTH.check(depth + 1, where)
            included = loader.source(os.path.join(os.path.dirname(source.name), match[2]))
            if self._included.setdefault(os.path.realpath(included.name), included) is included:
                self._read_includes(included, loader, depth + 1)

    def _parse(self, prefix: str, may_include: bool) -> Any:
        self._manager = pyslang.SourceManager()
        options = parsing.PreprocessorOptions()
        if not (may_include and self._included):
            # pyslang then opens nothing, even for a directive that macros piece together.
            options.maxIncludeDepth = 0
        text, path = (
            part.encode(errors="replace").decode() for part in (prefix + self._source.text, self._source.name)
        )
        return syntax.SyntaxTree.fromText(text, self._manager, path, path, pyslang.Bag([options]))

    def _elaborate(self, top: str | None, defines: Mapping[str, object]) -> Any:
        self._compile(None, [])
        modules = [definition.name for definition in self._compilation.getDefinitions()]
        if top is not None and top not in modules:
            raise unknown_top(top, modules, self._source.at())
        if top is not None or len(self._compilation.getRoot().topInstances) != 1:
            top = top or self._default_top()
            self._compile(top, [])
        instance = self._only_top()
        settable = {parameter.name for parameter in instance.body.parameters if not parameter.isLocalParam}
        if overrides := [f"{name}={spell(exact(defines[name]))}" for name in defines if name in settable]:
            self._compile(instance.name, overrides)
            instance = self._only_top()
        self._refuse_errors(self._compilation.getAllDiagnostics())
        return instance

    def _only_top(self) -> Any:
        for instance in self._compilation.getRoot().topInstances:
            return instance
        self._refuse_errors(self._compilation.getAllDiagnostics())
        raise CircuitError("this file has no module that can be the top", self._source.at())

    def _default_top(self) -> str | None:
        names = [instance.name for instance in self._compilation.getRoot().topInstances]
        stem = os.path.splitext(os.path.basename(self._source.name))[0]
        if names and stem not in names:
            raise CircuitError(
                f"several modules could be the top: {', '.join(names[:20])}",
                self._source.at(),
                "choose one with --top",
            )
        return stem if names else None

    def _compile(self, top: str | None, overrides: list[str]) -> None:
        # pyslang keeps a view of the top's name, not a copy.
        self._top_names = {top} if top else set()
        options: Any = ast.CompilationOptions()
        options.flags = _FLAGS
        options.topModules = self._top_names
        options.paramOverrides = overrides
        options.defaultTimeScale = pyslang.TimeScale()
        self._options = options
        self._compilation: Any = ast.Compilation(pyslang.Bag([options]))
        self._compilation.addSyntaxTree(self._tree)

    def _refuse_errors(self, diagnostics: Any) -> None:
        for diagnostic in diagnostics:
            if diagnostic.isError():
                message = pyslang.DiagnosticEngine(self._manager).formatMessage(diagnostic)
                raise CircuitError(
                    message.replace("unknown module", "undefined cell"), self.locate(diagnostic.location)
                )


def _refuse_long_chains(source: Source) -> None:
    """pyslang recurses once for each operator of a chain, and a long enough one overflows its stack."""
    limit, line = limits.VERILOG_OPERATORS, 1
    for statement in _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source.text).split(";"):
        line += statement.count("\n")
        if len(statement) > limit.most:
            limit.check(len(_OPERATOR.findall(statement)), source.at(line))
