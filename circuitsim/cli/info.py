"""`circuitsim info`."""

from typing import Any

import click

from circuitsim.circuit.summary import info as summarise
from circuitsim.cli.common import circuit_options, echo, emit_json, json_option
from circuitsim.formats import load
from circuitsim.report.inspection import summary_text


@click.command()
@click.argument("file", type=click.Path())
@circuit_options
@json_option
def info(file: str, loading: dict[str, Any], as_json: bool) -> None:
    """Show a circuit's ports, gates, depth, largest fan-in and largest weight.

    \b
    Example:
      circuitsim info circuits/adder.circ -D N=16
    """
    summary = summarise(load(file, **loading))
    if as_json:
        emit_json(summary.to_dict())
    else:
        echo(summary_text(summary))
