"""The child's side of `run_solver`, run as a script: read one request, and stream its answers back."""

import contextlib
import ctypes
import gc
import importlib
import os
import pickle
import signal
import sys
import threading
import types

_PR_SET_PDEATHSIG = 1
_STACK_BYTES = 1 << 28
"""BDD operations recurse once for each variable."""


def main() -> None:
    gc.disable()  # The solvers make many objects and no cycles.
    if sys.platform == "linux":
        # Unlike the watch on standard input below, this works while a solver holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")  # When memory runs out, this process goes first.
    sys.path[:], packages = pickle.load(sys.stdin.buffer)
    for name, folders in packages.items():
        # Skipping these packages' own imports takes the start from 0.15 s to 0.02 s.
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = folders
    request = pickle.load(sys.stdin.buffer)
    os.environ.setdefault("OXIDD_STACK_SIZE", str(_STACK_BYTES))
    threading.stack_size(_STACK_BYTES)
    threading.Thread(target=_answer, args=request, daemon=True).start()
    sys.stdin.buffer.read()  # It ends when the parent does.
    os._exit(1)


def _answer(solver: str, arguments: tuple[object, ...]) -> None:
    """Each message is a pair: whether it is the last, and an answer or else what went wrong."""
    trouble: str | None = None
    try:
        with os.fdopen(os.dup(1), "wb") as channel:
            os.dup2(2, 1)  # What a library prints must stay out of the channel.
            try:
                module = importlib.import_module(f"circuitsim.verify.solvers.{solver}")
                for answer in module.solve(*arguments):
                    pickle.dump((False, answer), channel)
                    channel.flush()
            except MemoryError:
                trouble = "ran out of memory"
            except BaseException as error:
                trouble = f"failed ({type(error).__name__}: {error})"
            pickle.dump((True, trouble), channel)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
