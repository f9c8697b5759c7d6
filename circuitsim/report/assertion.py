"""Checking a circuit from a test suite."""

from typing import Any

from circuitsim.circuit.model import Circuit
from circuitsim.files import PathLike
from circuitsim.report.text import report_text
from circuitsim.verify import verify
from circuitsim.verify.scores import Report


def assert_passes(circuit: Circuit | PathLike, **options: Any) -> Report:
    """`verify`, but any verdict other than `pass` raises an AssertionError that shows the wrong rows."""
    __tracebackhide__ = True  # pytest then points at the caller.
    report = verify(circuit, **options)
    if report.verdict != "pass":
        raise AssertionError(f"{report.file}: {report.verdict}\n\n{report_text(report)}")
    return report
