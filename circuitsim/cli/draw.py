"""`circuitsim draw`."""

from typing import Any

import click

from circuitsim.cli.common import circuit_options, input_values, load_apart_from
from circuitsim.report.diagrams import drawing


@click.command()
@click.argument("file", type=click.Path())
@click.argument("values", nargs=-1, metavar="[NAME=VALUE]...")
@click.option(
    "-o", "path", required=True, type=click.Path(), help="The picture to write: .svg, .png or .dot."
)
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="NAME",
    help="Draw only what this output or wire depends on.",
)
@click.option("--flat", is_flag=True, help="Open every subcircuit.")
@click.option("--depth", type=click.IntRange(0), default=0, metavar="N", help="Open N levels of subcircuits.")
@circuit_options
def draw(file: str, values: tuple[str, ...], path: str, loading: dict[str, Any], **view: Any) -> None:
    """Draw the circuit. With a value for each input, trace that row through it.

    \b
    Examples:
      circuitsim draw circuits/xor.circ a=1 b=0 --flat -o xor.svg
      circuitsim draw circuits/adder.circ --output 's[1]' --depth 1 -o adder.png
    """
    circuit = load_apart_from(path, file, loading)
    drawing.draw(circuit, path, row=input_values(values) if values else None, **view)
