"""`verify`: load, lower, score and judge."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

from circuitsim import formats
from circuitsim.circuit.builder import collector_paused
from circuitsim.circuit.defines import SharedDefines, refuse_unused
from circuitsim.circuit.expectations import Expectation, Reference, Table
from circuitsim.circuit.model import Circuit
from circuitsim.engine.control import Control, thread_count
from circuitsim.engine.timeout import TimeUp, interrupted_at
from circuitsim.errors import CircuitError, Source
from circuitsim.files import PathLike
from circuitsim.verify.checks import Checks, build_checks
from circuitsim.verify.job import Job
from circuitsim.verify.listed import score_listed
from circuitsim.verify.options import Options
from circuitsim.verify.remarks import circuit_notes, forbidden_gates
from circuitsim.verify.scores import Report
from circuitsim.verify.verdicts import judge

_GRACE_SECONDS = 0.5
"""Methods watch the clock and hand in what they have. One that overruns by this much is interrupted."""


def verify(circuit: Circuit | PathLike, **keywords: Any) -> Report:
    """Check a circuit, or the file at a path, and score each output.

    The keywords are the options of `circuitsim run`, such as `expect=`, `formula=`, `data=`, `errors=True`
    and `min_accuracy=`; `Options` lists them all.
    """
    options = Options.from_keywords(keywords)
    if options.defines and not isinstance(options.defines, SharedDefines):
        options = replace(options, defines=SharedDefines(options.defines))
    deadline = time.monotonic() + float(options.timeout or math.inf)
    control = Control(thread_count(options.threads), deadline, backend=options.backend)
    if options.progress:
        control = replace(control, progress=options.progress)
    job = None
    try:
        with interrupted_at(deadline), collector_paused():
            if not isinstance(circuit, Circuit):
                circuit = formats.load(circuit, allow_imports=not options.no_import, **_loading(options))
            job = Job(lower_checks(circuit, options), options, control)
            for listed in job.checks.listed:
                score_listed(job, listed)
    except TimeUp:
        if job and job.scores:
            return _cut_short(job)
        loaded, file = (circuit, circuit.file) if isinstance(circuit, Circuit) else (None, os.fspath(circuit))
        return Report(file, "unproven", loaded, notes=("time ran out before any row was checked",))
    _score(job)
    return _report(job)


def _cut_short(job: Job) -> Report:
    """Time ran out after some of the tables. Those can show a failure, but not a pass."""
    circuit, scores, errors = job.checks.circuit, tuple(job.scores.values()), tuple(job.errors.values())
    verdict, breaches = judge(scores, errors, job.options, circuit.output_ports)
    return Report(
        circuit.file,
        "fail" if verdict == "fail" else "unproven",
        circuit,
        scores,
        errors=errors if job.options.wants_errors else None,
        breaches=tuple(breaches),
        notes=("time ran out before every expectation was checked",),
    )


def _loading(options: Options) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("defines", "top", "cut_latches", "opened")}


def lower_checks(circuit: Circuit, options: Options) -> Checks:
    expectations = [_expectation(given, options) for given in _each(options.expect)]
    if isinstance(options.defines, SharedDefines):
        refuse_unused(options.defines.unused, circuit.constants, Source(circuit.file).at())
    if formulas := _each(options.formula):
        from circuitsim.lang import parse_formula

        if not all(isinstance(text, str) for text in formulas):
            raise CircuitError("formula takes text, such as 'p = a * b', or a list of texts")
        expectations += [parse_formula(text, circuit) for text in formulas]
    samples = _samples(options)
    by_position = options.match == "position"
    checks = build_checks(
        circuit,
        expectations if expectations or samples else circuit.expectations,
        by_position,
        options.signed,
    )
    for table in samples:
        checks.add_samples(table.samples(circuit, by_position=by_position), table.where)
    return checks


def _each(given: Any) -> Sequence[Any]:
    """An option that repeats takes a list or a plain tuple, or one value alone."""
    return () if given is None else given if type(given) in (list, tuple) else [given]


def _expectation(given: Any, options: Options) -> Expectation:
    if isinstance(given, Circuit):
        return Reference(given, Source(given.file).at())
    if isinstance(given, str | os.PathLike):
        return formats.load_expectation(given, **_loading(options))
    if not hasattr(given, "where") or callable(given.where):
        raise CircuitError(f"expect takes paths and circuits, not {type(given).__name__}")
    expectation: Expectation = given
    return expectation


def _samples(options: Options) -> list[Table]:
    given = _each(options.data)
    if not given:
        return []
    from circuitsim.tables import array_table, read_table

    if (
        type(given) is tuple
        and len(given) == 2
        and not any(isinstance(part, str | os.PathLike) for part in given)
    ):
        given = [given]
    tables = []
    for item in given:
        if isinstance(item, str | os.PathLike):
            if options.opened is not None:
                options.opened.append(os.fspath(item))
            tables.append(read_table(item))
        elif isinstance(item, tuple) and len(item) == 2:
            tables.append(array_table(*item))
        else:
            raise CircuitError("data takes a path, a tuple (X, Y), or a list of those")
    return tables


def _score(job: Job) -> None:
    options, checks = job.options, job.checks
    todo = [*checks.bits, *(checks.words if options.wants_errors else ())]
    method = import_module(f"circuitsim.verify.methods.{options.method}")
    with ExitStack() as stack:
        if options.scheduler is not None:
            from circuitsim.engine.cluster import connected

            job.cluster = stack.enter_context(connected(options.scheduler, job.control))
        with suppress(TimeUp), interrupted_at(job.control.deadline + _GRACE_SECONDS):
            method.score(job, todo)
    job.leave_open(todo, "none" if options.method == "auto" else options.method)


def _report(job: Job) -> Report:
    checks, options, circuit = job.checks, job.options, job.checks.circuit
    bits = sorted([*checks.bits, *_beyond(job.scores, checks.bits)], key=lambda check: check.expectation)
    scores = tuple(job.scores[check] for check in bits)
    scoring = {check.expectation for check, score in zip(bits, scores) if not score.scores_nothing}
    for number, where in enumerate(checks.places):
        if number not in scoring:
            raise CircuitError("this expectation scores no row at all", where)
    errors = None
    if options.wants_errors:
        buses = sorted([*checks.words, *_beyond(job.errors, checks.words)], key=lambda bus: bus.expectation)
        errors = tuple(job.errors[bus] for bus in buses)
        if scores and options.maximums and not errors:
            raise CircuitError(
                "a bound on mae or wce needs a checked bus, and only single bits are checked",
                Source(circuit.file).at(),
            )
    verdict, breaches = judge(scores, errors or (), options, circuit.output_ports)
    if options.only is not None and (forbidden := forbidden_gates(circuit, options.only)):
        verdict, breaches = "fail", forbidden + breaches
    checked = {score.name for score in scores if not score.scores_nothing}
    unchecked = tuple(wire for wire in circuit.outputs if wire not in checked)
    notes = dict.fromkeys([*circuit_notes(circuit), *checks.notes, *job.notes])
    return Report(
        circuit.file, verdict, circuit, scores, unchecked, errors, tuple(breaches), tuple(notes), checks
    )


def _beyond(found: Any, known: Sequence[Any]) -> list[Any]:
    """The checks that were made from listed rows."""
    logical = set(known)
    return [check for check in found if check not in logical]
