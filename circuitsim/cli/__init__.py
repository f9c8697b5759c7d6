"""The `circuitsim` command. Each subcommand is a module, imported only when it is used."""

import gc
import importlib
import io
import sys
from typing import Any

import click

from circuitsim.cli.common import report_error
from circuitsim.errors import CircuitError

_MODULES = {
    "run": "run",
    "table": "table",
    "eval": "evaluate",
    "info": "info",
    "convert": "convert",
    "explain": "explain",
    "draw": "draw",
    "fit": "fit",
    "synth": "synth",
    "tolerance": "tolerance",
}
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"{__name__}.{_MODULES[cmd_name]}")
        return next(value for value in vars(module).values() if isinstance(value, click.Command))

    def invoke(self, ctx: click.Context) -> Any:
        # Counts and bus values can have far more digits than Python prints by default.
        sys.set_int_max_str_digits(1_000_000)
        try:
            return super().invoke(ctx)
        except CircuitError as error:
            report_error(error)
        except MemoryError:
            report_error(CircuitError("there is not enough memory for this"))
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(_INTERRUPTED)
        ctx.exit(2)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="circuitsim", prog_name="circuitsim")
def commands() -> None:
    """Simulate and check logic circuits whose gates are perceptrons.

    \b
    Example:
      circuitsim run circuits/full_adder.circ
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Modules live to the end, so the collector need not scan them, now or on the way out.
    gc.freeze()
    try:
        commands(prog_name="circuitsim")
    except OSError as error:
        click.echo(f"error: {error.strerror or error}", err=True)
        sys.exit(2)
    finally:
        if "pyslang" not in sys.modules:  # It would report its frozen objects as leaks.
            gc.freeze()
