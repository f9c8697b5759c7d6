"""Reports of a batch of files for other programs: a CSV gradebook and JUnit XML."""

import csv
import io
from collections.abc import Sequence
from xml.etree import ElementTree

from circuitsim.phrases import printable
from circuitsim.report.text import report_text, summary
from circuitsim.verify.scores import COUNTS, RATIOS, Failure, Outcome, OutputScore


def gradebook(outcomes: Sequence[Outcome]) -> str:
    """One line for each file. Counts are added over its outputs, and the ratios are those of the sums."""
    text = io.StringIO()
    sheet = csv.DictWriter(text, ["file", "verdict", "outputs", "right", *COUNTS, *RATIOS, "message"])
    sheet.writeheader()
    for outcome in outcomes:
        line: dict[str, object] = {"file": _as_text(outcome.file), "verdict": outcome.verdict}
        if isinstance(outcome, Failure):
            place = f"{outcome.error.where}: " if outcome.error.line else ""
            line["message"] = _as_text(place + outcome.error.message)
        else:
            line |= _totals(outcome.outputs) | {"message": _as_text(summary(outcome))}
        sheet.writerow(line)
    return text.getvalue()


def _totals(scores: Sequence[OutputScore]) -> dict[str, object]:
    totals: dict[str, object] = {
        "outputs": len(scores),
        "right": sum(score.is_right is True for score in scores),
    }
    if scores and all(score.exact and score.tp is not None for score in scores):
        tp, fp, fn, tn = (sum(getattr(score, name) for score in scores) for name in COUNTS)
        pooled = OutputScore("", "", "", True, tp, fp, fn, tn)
        totals |= {name: getattr(pooled, name) for name in (*COUNTS, *RATIOS)}
    elif scores and all(score.is_right for score in scores):
        totals |= {"fp": 0, "fn": 0, "accuracy": 1.0}
    return totals


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def junit(outcomes: Sequence[Outcome]) -> str:
    """One test case for each file. `unproven` is a failure, since its exit code is not 0."""
    suite = ElementTree.Element("testsuite", name="circuitsim", tests=str(len(outcomes)))
    for outcome in outcomes:
        case = ElementTree.SubElement(suite, "testcase", classname="circuitsim", name=printable(outcome.file))
        if isinstance(outcome, Failure):
            problem = ElementTree.SubElement(case, "error", message=printable(outcome.error.message))
            problem.text = str(outcome.error)
        elif outcome.verdict == "unchecked":
            ElementTree.SubElement(case, "skipped", message=summary(outcome))
        elif outcome.verdict != "pass":
            problem = ElementTree.SubElement(
                case, "failure", message=printable(summary(outcome)), type=outcome.verdict
            )
            problem.text = report_text(outcome)
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
