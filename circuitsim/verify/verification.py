"""`verify`: load, lower, score and judge."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any, TypeVar

from circuitsim.circuit.collector import collector_paused
from circuitsim.circuit.model import Circuit
from circuitsim.engine.control import Control, thread_count
from circuitsim.engine.timeout import TimeUp, interrupted_at
from circuitsim.errors import CircuitError, Source
from circuitsim.files import PathLike
from circuitsim.verify.checks import AnyCheck
from circuitsim.verify.given import read_given
from circuitsim.verify.job import Job
from circuitsim.verify.listed import score_listed
from circuitsim.verify.options import Options
from circuitsim.verify.remarks import circuit_notes, forbidden_gates
from circuitsim.verify.scores import Report
from circuitsim.verify.verdicts import judge

_Check = TypeVar("_Check", bound=AnyCheck)
_GRACE_SECONDS = 0.5
"""Methods watch the clock and hand in what they have. One that overruns by this much is interrupted."""


def verify(circuit: Circuit | PathLike, **keywords: Any) -> Report:
    """Check a circuit, or the file at a path, and score each output.

    The keywords are the options of `circuitsim run`, such as `expect=`, `formula=`, `data=`, `errors=True`
    and `min_accuracy=`; `Options` lists them all.
    """
    options = Options.from_keywords(keywords)
    deadline = time.monotonic() + options.seconds
    control = Control(thread_count(options.threads), deadline, backend=options.backend)
    if options.progress:
        control = replace(control, progress=options.progress)
    job = None
    try:
        with interrupted_at(deadline), collector_paused():
            given = read_given(circuit, options)
            circuit = given.circuit
            job = Job(given.checks(options.match == "position", options.signed), options, control)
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
    bits = _in_given_order(checks.bits, job.scores)
    scores = tuple(job.scores[check] for check in bits)
    scoring = {check.expectation for check, score in zip(bits, scores) if not score.scores_nothing}
    for number, where in enumerate(checks.places):
        if number not in scoring:
            raise CircuitError("this expectation scores no row at all", where)
    errors = None
    if options.wants_errors:
        errors = tuple(job.errors[bus] for bus in _in_given_order(checks.words, job.errors))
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


def _in_given_order(lowered: Sequence[_Check], scored: Iterable[_Check]) -> list[_Check]:
    """The checks that were lowered, and those that scoring made from listed rows."""
    known = set(lowered)
    listed = [check for check in scored if check not in known]
    return sorted([*lowered, *listed], key=lambda check: check.expectation)
