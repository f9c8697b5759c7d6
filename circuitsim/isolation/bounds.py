"""Bounds that a child puts on itself, for library code that counts nothing that we could limit."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

OUT_OF_MEMORY = "ran out of memory"
OUT_OF_TIME = "ran out of processor time"


@contextmanager
def bounded(memory_bytes: int, seconds: float) -> Iterator[None]:
    """Allocations fail once the body has added `memory_bytes`, and the process dies after `seconds` of work.

    Only Linux gets these bounds.
    """
    if sys.platform != "linux":
        yield
        return
    import resource

    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[5]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or soft > used + memory_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (used + memory_bytes, hard))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def describe_death(status: int) -> str:
    if sys.platform == "linux" and status == -signal.SIGPROF:
        return OUT_OF_TIME
    return f"crashed (exit status {status})"
