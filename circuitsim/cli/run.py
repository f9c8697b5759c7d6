"""`circuitsim run`."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import click

from circuitsim.cli.common import circuit_options, emit_json, json_option, report_error
from circuitsim.cli.progress import ProgressBar
from circuitsim.errors import CircuitError, Source
from circuitsim.files import refuse_overwrite, write_file
from circuitsim.phrases import printable
from circuitsim.report.text import report_text
from circuitsim.verify import verify
from circuitsim.verify.options import METHODS, Options
from circuitsim.verify.scores import WORST_FIRST, Failure, Outcome, Report

_EXIT_CODES = {"error": 2, "fail": 1, "unproven": 3, "pass": 0, "unchecked": 0}
_WATCH_SECONDS = 0.2
_FILE = click.Path()


@click.command()
@click.argument("files", nargs=-1, required=True, type=_FILE, metavar="FILE...")
@click.option(
    "--expect", multiple=True, type=_FILE, help="A table, a reference netlist or a .circ of expect lines."
)
@click.option("--formula", multiple=True, metavar="'p = a*b'", help="A formula that outputs should equal.")
@click.option("--data", multiple=True, type=_FILE, help="A table of labelled samples: every line counts.")
@click.option(
    "--match", type=click.Choice(["name", "position"]), default="name", help="How ports are paired."
)
@circuit_options
@click.option("--errors", is_flag=True, help="Also score each bus as a number: ep, mae, wce, mse, mre, wcre.")
@click.option("--signed", is_flag=True, help="Read those buses as two's complement.")
@click.option("--min-accuracy", metavar="R", help="Pass if every output's accuracy is at least R.")
@click.option("--min-precision", metavar="R", help="The same for precision.")
@click.option("--min-recall", metavar="R", help="The same for recall.")
@click.option("--max-mae", metavar="E", help="Pass if every bus's mean absolute error is at most E.")
@click.option("--max-wce", metavar="E", help="The same for the worst-case error.")
@click.option("--only", metavar="NAND,...", help="Fail a circuit that calls any other gate.")
@click.option("--no-import", is_flag=True, help="The circuit may open no other file.")
@click.option("--method", type=click.Choice(METHODS), default="auto", help="By default, the cheapest.")
@click.option("--seed", type=int, default=0, metavar="N", help="Picks the random rows.")
@click.option("--samples", type=int, metavar="N", help="Sample at least N rows, where rows are sampled.")
@click.option("--scheduler", metavar="ADDRESS", help="Enumerate and sample on a Dask cluster.")
@click.option("--threads", type=click.IntRange(1), metavar="N", help="By default, one for each core.")
@click.option("--timeout", type=float, metavar="S", help="Seconds for each file, loading included.")
@json_option
@click.option("--all", "every_output", is_flag=True, help="List every output, however many there are.")
@click.option("--csv", type=_FILE, help="Write a gradebook, one line for each file.")
@click.option("--junit", type=_FILE, help="Write JUnit XML, one test for each file.")
@click.option("--html", type=_FILE, help="Write a page with tables and pictures.")
@click.option("--watch", is_flag=True, help="Check again whenever a file is saved.")
def run(
    files: tuple[str, ...],
    loading: dict[str, Any],
    as_json: bool,
    every_output: bool,
    watch: bool,
    **options: Any,
) -> None:
    """Check circuits on every input row, and score each output.

    --expect, --formula and --data may repeat, and replace a file's own expectations.
    Exit codes: 0 pass or unchecked, 1 fail, 2 error, 3 unproven.

    \b
    Examples:
      circuitsim run circuits/full_adder.circ
      circuitsim run multiplier.v --formula 'p = a * b' --errors
      circuitsim run submissions/*.circ --expect answer.csv --csv grades.csv
    """
    destinations = {kind: path for kind in ("csv", "junit", "html") if (path := options.pop(kind))}
    Options(**options)  # A bad option is reported once, not for each file.
    while True:
        started = time.time_ns()
        opened = [*files, *options["expect"], *options["data"]]
        refuse_overwrite(destinations.values(), opened)
        verdicts: Counter[str] = Counter()
        kept = []
        for file in files:
            outcome = _check(file, {**options, **loading, "opened": opened})
            _show(outcome, as_json, every_output, is_first=not verdicts)
            verdicts[outcome.verdict] += 1
            if destinations:
                kept.append(outcome)
        if len(files) > 1 and not as_json:
            shares = ", ".join(f"{count:,} {name}" for name, count in verdicts.items())
            click.echo(f"\n{len(files):,} files: {shares}")
        refuse_overwrite(destinations.values(), opened)
        for kind, path in destinations.items():
            _write(kind, path, kept)
        if not watch:
            raise SystemExit(_EXIT_CODES[min(verdicts, key=WORST_FIRST.index)])
        click.echo("\nWatching for changes; Ctrl-C stops.\n", err=True)
        _wait_for_change(set(opened), started)


def _check(file: str, options: dict[str, Any]) -> Outcome:
    """No failure of one file, of whatever kind, may stop the rest."""
    try:
        with ProgressBar() as progress:
            return verify(file, progress=progress, **options)
    except CircuitError as error:
        return Failure(file, error)
    except MemoryError:
        message, hint = "there is not enough memory to check this", None
    except Exception as error:
        message = f"circuitsim failed on this file ({type(error).__name__}: {error})"
        hint = "this is a fault in circuitsim; please report it with the file"
    return Failure(file, CircuitError(message, Source(file).at(), hint))


def _show(outcome: Outcome, as_json: bool, every_output: bool, is_first: bool) -> None:
    if not is_first and not as_json:
        click.echo()
    if isinstance(outcome, Failure):
        if outcome.error.file != outcome.file:
            click.echo(f"while checking {printable(outcome.file)}:", err=True)
        report_error(outcome.error, outcome.file)
    elif as_json:
        emit_json(outcome.to_dict())
    else:
        click.echo(report_text(outcome, every_output=every_output, paint=_paint))


def _paint(text: str, colour: str) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=colour, bold=True)


def _write(kind: str, path: str, outcomes: Sequence[Outcome]) -> None:
    if kind == "html":
        from circuitsim.report.html.page import write_html

        failures = [(outcome.file, outcome.error) for outcome in outcomes if isinstance(outcome, Failure)]
        write_html([outcome for outcome in outcomes if isinstance(outcome, Report)], path, failures)
    else:
        from circuitsim.report.grading import gradebook, junit

        write_file(path, gradebook(outcomes) if kind == "csv" else junit(outcomes))


def _wait_for_change(paths: Iterable[str], since: int) -> None:
    """Return once a file differs, or at once if one was saved while the last check ran."""

    def stamps() -> list[int]:
        found = []
        for path in paths:
            try:
                found.append(os.stat(path).st_mtime_ns)
            except OSError:
                found.append(0)
        return found

    before, now = stamps(), time.time_ns()
    while stamps() == before and not any(since < stamp <= now for stamp in before):
        time.sleep(_WATCH_SECONDS)
    time.sleep(_WATCH_SECONDS)  # Editors save in several steps.
