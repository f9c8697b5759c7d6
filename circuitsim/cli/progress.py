"""Telling the user how a long job is going, on standard error."""

from __future__ import annotations

import sys
import time
from typing import Any

import click

from circuitsim.cli.common import despite_closed_pipes

_QUIET_SECONDS = 0.7
_ANNOUNCED_SECONDS = 10


class ProgressBar:
    """Shows on a terminal only, and only once a job has lasted long enough to repay importing rich."""

    def __init__(self) -> None:
        self._shows_at = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        self._bar: Any = None

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, task: str, share: float, seconds: float | None) -> None:
        if seconds is not None and seconds >= _ANNOUNCED_SECONDS:
            with despite_closed_pipes():
                click.echo(f"{task}: this will take about {duration_text(seconds)}", err=True)
        if self._bar is None and time.monotonic() >= self._shows_at:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._bar.add_task(task, total=1)
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], description=task, completed=share)


def duration_text(seconds: float) -> str:
    for unit, size in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
