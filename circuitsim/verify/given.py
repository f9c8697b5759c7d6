"""Reading what `verify` is given: the circuit, and the expectations that its options name."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from circuitsim.circuit.expectations import Expectation, Reference, Table
from circuitsim.circuit.model import Circuit
from circuitsim.errors import CircuitError, Location, Source
from circuitsim.files import PathLike
from circuitsim.formats import FileLoader
from circuitsim.verify.checks import Checks, build_checks
from circuitsim.verify.options import Options


class Given(NamedTuple):
    """If there are any `expectations` or `samples`, they take the place of the circuit's own."""

    circuit: Circuit
    expectations: list[Expectation]
    samples: list[Table]

    @property
    def replaces_own(self) -> bool:
        return bool(self.expectations or self.samples)

    def checks(self, by_position: bool = False, signed: bool = False) -> Checks:
        expectations = self.expectations if self.replaces_own else self.circuit.expectations
        checks = build_checks(self.circuit, expectations, by_position, signed)
        for table in self.samples:
            checks.add_samples(table.samples(self.circuit, by_position=by_position), table.where)
        return checks


class Answers:
    """What `expect` and `data` name, read on first use. The files of a batch share one."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.loader = _loader(options)

    @cached_property
    def expectations(self) -> list[Expectation]:
        return [_expectation(item, self.loader) for item in _each(self._options.expect)]

    @cached_property
    def samples(self) -> list[Table]:
        return list(_samples(_each(self._options.data), self.loader))


def read_given(circuit: Circuit | PathLike, options: Options) -> Given:
    loader, answers = _loader(options), options.answers or Answers(options)
    if not isinstance(circuit, Circuit):
        circuit = loader.circuit(circuit, allow_imports=not options.no_import)
    expectations = list(answers.expectations)
    loader.refuse_unused_options(circuit, answers.loader)
    for text in _each(options.formula):
        from circuitsim.lang import parse_formula

        if not isinstance(text, str):
            raise CircuitError("formula takes text, such as 'p = a * b', or a list of texts")
        expectations.append(parse_formula(text, circuit))
    return Given(circuit, expectations, answers.samples)


def _loader(options: Options) -> FileLoader:
    return FileLoader(options.defines, options.top, options.cut_latches, options.opened)


def _each(option: Any) -> Sequence[Any]:
    """An option that repeats takes a list or a plain tuple, or one value alone."""
    return () if option is None else option if type(option) in (list, tuple) else [option]


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _is_already_read(item: object) -> bool:
    return isinstance(getattr(item, "where", None), Location)


def _expectation(item: Any, loader: FileLoader) -> Expectation:
    if isinstance(item, Circuit):
        return Reference(item, Source(item.file).at())
    if not (_is_path(item) or _is_already_read(item)):
        raise CircuitError(f"expect takes paths and circuits, not {type(item).__name__}")
    return loader.expectation(item) if _is_path(item) else item


def _samples(items: Sequence[Any], loader: FileLoader) -> Iterator[Table]:
    is_one_pair = type(items) is tuple and len(items) == 2 and not any(map(_is_path, items))
    if is_one_pair:
        items = [items]
    for item in items:
        if _is_path(item):
            yield loader.table(item)
        elif _is_already_read(item):
            yield item
        elif isinstance(item, tuple) and len(item) == 2:
            from circuitsim.tables import ArrayTable

            yield ArrayTable(*item)
        else:
            raise CircuitError("data takes a path, a tuple (X, Y), or a list of those")
