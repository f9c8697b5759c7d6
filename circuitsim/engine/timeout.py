"""Stopping Python code that cannot watch the clock itself, such as a parser."""

import ctypes
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class TimeUp(BaseException):
    """Not an Exception, so that no library on the way mistakes it for a failure of its own."""


@contextmanager
def interrupted_at(deadline: float) -> Iterator[None]:
    """Raise TimeUp in the body if it still runs at `deadline`. Unlike a signal, this suits any thread."""
    if deadline == math.inf:
        yield
        return
    thread = ctypes.c_ulong(threading.get_ident())
    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    finished = threading.Event()

    def watch() -> None:
        if not finished.wait(min(deadline - time.monotonic(), threading.TIMEOUT_MAX)):
            raise_in(thread, ctypes.py_object(TimeUp))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
