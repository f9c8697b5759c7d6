"""`circuitsim convert`."""

from typing import Any

import click

from circuitsim.cli.common import circuit_options, load_apart_from
from circuitsim.formats import save
from circuitsim.formats.registry import format_of


@click.command()
@click.argument("source", metavar="IN", type=click.Path())
@click.argument("target", metavar="OUT", type=click.Path())
@circuit_options
def convert(source: str, target: str, loading: dict[str, Any]) -> None:
    """Write a circuit in another format: .circ .bench .blif .aig .aag .v .th or .pla.

    The extensions pick the formats. Weights survive in .circ and .th; the others get equal logic.

    \b
    Example:
      circuitsim convert circuits/adder.circ adder.blif -D N=16
    """
    format_of(target)  # A mistyped extension is refused before a long load.
    save(load_apart_from(target, source, loading), target)
