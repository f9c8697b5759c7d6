"""The function that `fit` or `synth` is asked to build: its ports, and what is expected of each output."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from circuitsim import lang, tables
from circuitsim.circuit.builder import CircuitBuilder
from circuitsim.circuit.expectations import Expectation, Formula, Reference, Rows, Specification
from circuitsim.circuit.model import Circuit
from circuitsim.circuit.ports import Ports
from circuitsim.errors import CircuitError, Source
from circuitsim.files import PathLike, text_source
from circuitsim.formats import FileLoader
from circuitsim.lang.names import RESERVED, SOFT_KEYWORDS
from circuitsim.tables.base import Sides
from circuitsim.verify.checks import Checks, build_checks

_COMMENT = re.compile(r"(`[^`]*`)|#.*")
_VARIABLE = re.compile(r"(?<![\w`])[^\W\d]\w*+(?!\s*\()|`[^`]*`")
_BUS_USE = re.compile(r"\[|\b(popcount|signed)\s*\(\s*\w+\s*\)")
_NOT_VARIABLES = RESERVED | SOFT_KEYWORDS | {"True", "False", "true", "false"}


@dataclass(frozen=True)
class Target:
    file: str
    input_ports: Ports
    output_ports: Ports
    expectation: Expectation
    samples: Rows | None = None
    """The table's lines, if they are labelled samples and not a specification."""
    opened: tuple[str, ...] = ()
    """The files that were read. Empty if the target came from Python."""
    has_options: bool = False
    """Whether the file reads differently without the -D, --top or --cut-latches that were given."""

    @property
    def netlist(self) -> Circuit | None:
        return self.expectation.circuit if isinstance(self.expectation, Reference) else None

    @property
    def is_circ_netlist(self) -> bool:
        """Whether the file may have expect lines that its gates do not meet. The gates are what is built."""
        return self.netlist is not None and self.file.lower().endswith(".circ")

    @cached_property
    def checks(self) -> Checks:
        """The expectation against a circuit with these ports and no logic.

        `bits` holds the outputs that are given as signals, and `listed` those given as rows.
        """
        builder, inputs = CircuitBuilder(self.file), set(self.input_ports.bits)
        for wire in self.output_ports.bits:
            if wire not in inputs:
                builder.constant(wire, 0)
        blank = builder.build(self.input_ports, self.output_ports)
        checks = build_checks(blank, [self.expectation] if self.samples is None else [])
        if self.samples is not None:
            checks.add_samples(self.samples, self.expectation.where)
        return checks


def load_target(
    source: PathLike | Circuit | tuple[Any, Any] | None,
    *,
    formula: str | Sequence[str] = (),
    inputs: str | None = None,
    outputs: str | Sequence[str] | None = None,
    as_samples: bool = False,
    defines: Mapping[str, object] | None = None,
    top: str | None = None,
    cut_latches: bool = False,
) -> Target:
    """From a table, a netlist, a .circ file of ports and `expect` lines, arrays (X, Y), or else formulas.

    `outputs` names a table's output columns. With formulas, it and `inputs` declare the ports.
    """
    names = [name.strip() for name in outputs.split(",")] if isinstance(outputs, str) else outputs
    loader = FileLoader(defines, top, cut_latches)
    expectation: Expectation
    if bool(formula) == (source is not None):
        raise CircuitError("give either a file or a formula")
    has_options = bool(defines or top or cut_latches)
    if source is None:
        if has_options:
            raise CircuitError("-D, --top and --cut-latches say how to read a file, and a formula has none")
        expectation = _of_formulas([formula] if isinstance(formula, str) else formula, inputs, names)
    elif inputs:
        raise CircuitError("--inputs declares the inputs of a formula, and a file has its own")
    elif isinstance(source, Circuit):
        expectation = Reference(source, Source(source.file).at())
    elif isinstance(source, tuple):
        expectation = tables.ArrayTable(*source)
    else:
        expectation = loader.expectation(source)
        loader.refuse_unused_options(expectation)
    where, samples = expectation.where, None
    if isinstance(expectation, Reference | Specification):
        if as_samples or (names and source is not None):
            raise CircuitError(
                f"{'--data' if as_samples else '--outputs'} is for tables, and this is not one", where
            )
        own = expectation.circuit if isinstance(expectation, Reference) else expectation
        sides = Sides(own.input_ports, own.output_ports)
    else:
        assert not isinstance(expectation, Formula)
        sides = Sides(*tables.table_ports(expectation, names))
        samples = expectation.samples(sides, by_position=False) if as_samples else None
    return Target(where.source.name, *sides, expectation, samples, tuple(loader.opened), has_options)


def _of_formulas(formulas: Sequence[str], inputs: str | None, outputs: Sequence[str] | None) -> Expectation:
    """Ports that are not declared are single wires, in order of first use."""
    formulas = [_COMMENT.sub(r"\1", text).strip() for text in formulas]
    lefts, rights = (" ".join(side) for side in zip(*(text.partition("=")[::2] for text in formulas)))
    for declared, text, option in ((inputs, rights, "--inputs"), (outputs, lefts, "--outputs")):
        if not declared and _BUS_USE.search(re.sub("`[^`]*`", "_", text)):
            raise CircuitError(
                "this formula uses a bus, whose width is not known", hint=f"add {option} 'x[8], ...'"
            )
    driven = _variables(lefts)
    read = [name for name in _variables(rights) if name not in driven]
    # The formulas come first, so that an error's line number says which of them it is in.
    lines = [
        *(f"expect {text}" for text in formulas),
        f"input {inputs or ', '.join(read)}",
        f"output {', '.join(outputs or driven)}",
    ]
    return lang.parse_expectation(text_source("<formula>", "\n".join(lines)))


def _variables(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_VARIABLE.findall(text)) if word not in _NOT_VARIABLES]
