"""The steps from a .circ source to a Circuit, or to an expectation."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from circuitsim.circuit.builder import CircuitBuilder
from circuitsim.circuit.expectations import Expectation, Formula, Reference, Specification
from circuitsim.circuit.model import Circuit
from circuitsim.circuit.ports import Ports
from circuitsim.errors import CircuitError, Source, did_you_mean
from circuitsim.files import text_source
from circuitsim.lang import syntax
from circuitsim.lang.declarations import declare
from circuitsim.lang.evaluator import Scope
from circuitsim.lang.expectations import FormulaReader, names_checked, table_or_reference
from circuitsim.lang.loading import Loader, job_for
from circuitsim.lang.module import Module
from circuitsim.lang.parser import parse_formula_line
from circuitsim.lang.unroll import unroll
from circuitsim.lang.wires import Wires
from circuitsim.lang.wiring import Wiring

_Pending = tuple[Expectation | syntax.ExpectFormula, Scope]
"""A formula stays as syntax until the ports are known."""


def parse_circuit(
    source: Source, *, defines: Mapping[str, object] | None = None, loader: Loader | None = None
) -> Circuit:
    """The circuit that a .circ source describes. With no `loader`, it may open no other file."""
    with job_for(source) as job:
        module = Module(source, defines or {}, loader, job)
        for name in defines or {}:
            if name not in module.constants:
                hint = did_you_mean(str(name), module.constants)
                raise CircuitError(f"cannot set '{name}': this file has no such const", source.at(), hint)
        return _TopLevel(module).circuit(keep_expectations=True)


def parse_expectation(
    source: Source, *, defines: Mapping[str, object] | None = None, loader: Loader | None = None
) -> Reference | Specification:
    """A .circ source as the expectation: a reference if it has gates, else its `expect` lines."""
    with job_for(source) as job:
        top = _TopLevel(Module(source, defines or {}, loader, job))
        if top.assignments or not top.expects:
            return Reference(top.circuit(keep_expectations=False), source.at())
        return top.specification()


def parse_formula(text: str, circuit: Circuit) -> Formula:
    """A formula such as `p = a * b`, over the circuit's ports and its file's constants."""
    source = text_source("<formula>", re.sub(r"^expect\s+(?=[^\s=\[])", "", text.strip()))
    with job_for(source) as job:
        reader = FormulaReader(
            circuit.input_ports, circuit.output_ports, circuit.graph, circuit.constants, job.budget
        )
        return reader.formula(parse_formula_line(source), {})


class _TopLevel:
    def __init__(self, module: Module) -> None:
        self.assignments: list[tuple[syntax.Assignment, Scope]] = []
        self.expects: list[tuple[syntax.Expect, Scope]] = []
        self._module = module
        self._source = module.file.source
        declared: dict[str, list[tuple[syntax.Declaration, Scope]]] = {}
        for statement, scope in unroll(module.statements, {}, module.evaluator):
            if isinstance(statement, syntax.Assignment):
                self.assignments.append((statement, scope))
            elif isinstance(statement, syntax.PortLine):
                declared.setdefault(statement.at.value, []).extend(
                    (port, scope) for port in statement.declarations
                )
            elif isinstance(statement, syntax.Expect):
                self.expects.append((statement, scope))
        self._inputs, self._outputs = (
            declare(side, declared[side], module.evaluator) if side in declared else None
            for side in ("input", "output")
        )

    def circuit(self, *, keep_expectations: bool) -> Circuit:
        self._refuse_if_no_circuit()
        wiring = Wiring(self._module, self._inputs, self._outputs)
        wiring.connect(self.assignments)
        if self._outputs:
            wiring.wires.check_driven(self._outputs)
        pending = self._open_expectations() if keep_expectations or not self._outputs else []
        inputs = (
            self._inputs.ports if self._inputs else Ports.from_bits(wiring.wires.inferred_inputs, "inferred")
        )
        outputs = self._outputs.ports if self._outputs else self._inferred_outputs(wiring.wires, pending)
        expectations = (
            self._expectations(pending, inputs, outputs, wiring.wires.known) if keep_expectations else ()
        )
        builder = CircuitBuilder(self._source.name, [*self._module.file.quoted_names, *wiring.made_up])
        wiring.body.unfold(builder)
        circuit = builder.build(inputs, outputs, expectations=expectations, constants=self._module.constants)
        if not self._outputs and not outputs:
            raise CircuitError(
                "this circuit has no outputs", self._source.at(), "name them in an 'output' line"
            )
        return circuit

    def specification(self) -> Specification:
        if not (self._inputs and self._outputs):
            hint = "declare them with 'input' and 'output' lines"
            raise CircuitError("a file of expectations needs its ports", self._source.at(), hint)
        inputs, outputs = self._inputs.ports, self._outputs.ports
        expectations = self._expectations(self._open_expectations(), inputs, outputs, {})
        return Specification(inputs, outputs, expectations, self._source.at())

    def _refuse_if_no_circuit(self) -> None:
        if self.assignments:
            return
        if not self._outputs:
            hint = "a file that only defines circuits is for 'import'; to run one, add a line such as y = name(a, b)"
            raise CircuitError("this file drives no wire", self._source.at(), hint)
        if self.expects and set(self._outputs.ports.bits).isdisjoint(
            self._inputs.ports.bits if self._inputs else ()
        ):
            hint = "a file of ports and 'expect' lines checks another circuit: give it to --expect"
            raise CircuitError("this file drives no wire", self._source.at(), hint)

    def _open_expectations(self) -> list[_Pending]:
        return [
            (
                statement
                if isinstance(statement, syntax.ExpectFormula)
                else table_or_reference(statement, self._module),
                scope,
            )
            for statement, scope in self.expects
        ]

    def _inferred_outputs(self, wires: Wires, pending: Sequence[_Pending]) -> Ports:
        checked = {name.casefold() for expectation, _ in pending for name in names_checked(expectation)}
        checked |= {name.partition("[")[0] for name in checked}
        names = dict.fromkeys(at.value for at in wires.drivers.values())
        outputs = [name for name in names if name not in wires.names_read or name.casefold() in checked]
        return Ports.from_bits([wire for name in outputs for wire in wires.driven(name)], "inferred")

    def _expectations(
        self, pending: Sequence[_Pending], inputs: Ports, outputs: Ports, inner: Mapping[str, object]
    ) -> tuple[Expectation, ...]:
        reader = FormulaReader(inputs, outputs, inner, self._module.constants, self._module.job.budget)
        return tuple(
            [
                reader.formula(item, scope) if isinstance(item, syntax.ExpectFormula) else item
                for item, scope in pending
            ]
        )
