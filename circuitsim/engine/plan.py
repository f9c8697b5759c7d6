"""How to go through the rows of a query, and the back ends that can offer a way."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from circuitsim.engine.query import Query, Runner

COMPILED_BACKENDS = {"tape": "tape", "nest": "nesting"}
"""For each, the module of `engine` that has its `plan`. Those that are quicker to plan come first."""
BACKENDS = ("interpreter", *COMPILED_BACKENDS)
# Short, so that Ctrl-C acts at once and the last shard leaves no core idle for long.
_SHARD_SECONDS = 0.004


@dataclass(frozen=True)
class Plan:
    """How to enumerate. It holds nothing of this machine, so another can start it and get the same shards."""

    query: Query
    """Its program has only the inputs that matter, in the order that they are counted through."""
    places: Sequence[int]
    """For each of those inputs, its place among the inputs of the program first asked about."""
    make_runner: Callable[[Query], Runner]
    row_seconds: float
    start_seconds: float
    threaded: bool = True

    def seconds(self, threads: int) -> float:
        return self.start_seconds + self.row_seconds * 2.0 ** len(self.places) / (
            threads if self.threaded else 1
        )

    def start(self) -> Runner:
        return self.make_runner(self.query)

    def shard_bits(self, runner: Runner) -> int:
        return min(
            len(self.places), max(runner.block_bits, int(math.log2(_SHARD_SECONDS / self.row_seconds)))
        )
