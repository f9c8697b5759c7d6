"""Timing whole processes and calls, and the rows of the results table."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).parent.parent / "circuits"


class Row(NamedTuple):
    job: str
    peer: str
    peer_seconds: float
    seconds: float
    remark: str = ""

    def __str__(self):
        times = f"{_time(self.peer_seconds)} | {_time(self.seconds)}"
        ratio = self.peer_seconds / self.seconds
        remark = f" ({self.remark})" if self.remark else ""
        return f"| {self.job} | {self.peer}{remark} | {times} | {ratio:,.{2 if ratio < 10 else 0}f}x |"


HEADER = "| Job | Peer | Peer's time | circuitsim | Ratio |\n|---|---|--:|--:|--:|"


def _time(seconds):
    if seconds < 0.1:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def best_of(call, repeats=5, enough=6.0):
    """The least time of a few calls, fewer once they have taken `enough` seconds, and the last result."""
    times = []
    while len(times) < repeats and sum(times) < enough:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def process(*command, allowed=(0,), **options):
    """The standard output of a command, which must end with an allowed exit code."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode not in allowed:
        raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def python(code):
    return process(sys.executable, "-c", code)


def circuitsim(*arguments):
    return process(sys.executable, "-m", "circuitsim", *arguments, allowed=(0, 1))


def timed_run(*arguments):
    """The time of `circuitsim run` as a whole process, and its report."""
    seconds, output = best_of(lambda: circuitsim("run", *arguments, "--json"))
    return seconds, json.loads(output)


def agree(ours, theirs, what):
    if ours != theirs:
        raise SystemExit(f"{what} disagrees with circuitsim:\n  circuitsim: {ours}\n  peer: {theirs}")
