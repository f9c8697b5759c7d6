"""circuitsim table"""

import os
import sys
from typing import Any

import click

from circuitsim import limits
from circuitsim.cli.common import circuit_options
from circuitsim.errors import CircuitError, Source
from circuitsim.files import replacing
from circuitsim.formats import load
from circuitsim.report.radixes import RADIXES
from circuitsim.report.table_writers import FORMATS, table_bytes

_FORMAT_OF = {".csv": "csv", ".tsv": "tsv", ".md": "markdown", ".pla": "pla", ".truth": "truth"}


@click.command()
@click.argument("file", type=click.Path())
@click.option("-o", "--output", type=click.Path(), metavar="FILE", help="Write to this file.")
@click.option("--format", type=click.Choice(FORMATS), help="By default from the extension of -o, else text.")
@click.option("--radix", type=click.Choice(list(RADIXES)), default="bin", help="How to write buses.")
@circuit_options
def table(file: str, output: str | None, format: str | None, radix: str, loading: dict[str, Any]) -> None:
    """Write a circuit's truth table.

    Rows ascend, with the first input port most significant. The result reads back with `run --expect`.

    \b
    Examples:
      circuitsim table circuits/full_adder.circ
      circuitsim table circuits/adder.circ -D N=4 -o adder.csv --radix dec
    """
    opened: list[str] = []
    circuit = load(file, opened=opened, **loading)
    format = format or _FORMAT_OF.get(os.path.splitext(output or "")[1].lower(), "text")
    pieces = table_bytes(circuit, format, radix)
    if output is None or output == "-":
        for piece in pieces:
            sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
        return
    where = Source(output).at()
    if os.path.exists(output) and any(os.path.samefile(output, path) for path in opened):
        raise CircuitError("the circuit is read from this file, so its table would replace it", where)
    limits.WRITTEN_ROWS.check(1 << len(circuit.inputs), where)
    with replacing(output) as target:
        target.writelines(pieces)
