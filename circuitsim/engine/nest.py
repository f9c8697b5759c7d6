"""The back end for long jobs: a program compiled to straight-line vector code in a loop nest."""

from __future__ import annotations

import bisect
import threading
from array import array
from collections import Counter
from collections.abc import Sequence

from circuitsim.engine import deviation, jit
from circuitsim.engine.jit import VECTOR_BYTES, Memory
from circuitsim.engine.nest_kernel import LEVEL_STARTS, Count, Level, NestKernel
from circuitsim.engine.query import Query, Spread, Tally
from circuitsim.logic.bits import counting_columns
from circuitsim.logic.mapping import Lookup, map_to_lookups
from circuitsim.logic.program import Program
from circuitsim.logic.rewrite import cofactors

LANE_BITS = 9


class Nest:
    """The query's first nine inputs are lanes, the next `unrolled` are constants, and the rest are loops."""

    def __init__(self, query: Query, unrolled: int = 0) -> None:
        self._query = query
        self._unrolled = unrolled
        self.block_bits = LANE_BITS + unrolled
        program, copies = cofactors(query.program, query.roots, range(LANE_BITS, self.block_bits))
        renames = [dict(zip(query.roots, copy)).__getitem__ for copy in copies]
        loop_inputs = [signal >> 1 for signal in program.inputs[LANE_BITS:]]
        self._level_of = _levels(program, loop_inputs)
        self._counts: dict[Count, int] = {}
        self._terms = [self._count_terms([rename(signal) for rename in renames]) for signal in query.signals]

        weights = [2.0 ** -LEVEL_STARTS[level] for level in self._level_of]
        lookups = map_to_lookups(program, [signal for copy in copies for signal in copy], weights)
        self._results_at = deviation.result_offsets(query.deviations, 8 * len(self._counts))
        deviations = [
            (pair.renamed(rename), offset)
            for pair, offset in zip(query.deviations, self._results_at)
            for rename in renames
        ]
        kept = [bit >> 1 for pair, _ in deviations for word in pair for bit in word]
        levels = self._schedule(lookups, kept)
        self.kernel = NestKernel(
            jit.host(), levels, lookups, program.inputs[:LANE_BITS], loop_inputs, deviations
        )
        self._descriptions = array("q", [0, *self.kernel.descriptions])
        self._run = jit.compile_function(self.kernel.ir, "run", 5, jit.host())
        self._local = threading.local()

    def _count_terms(self, signals: Sequence[int]) -> list[tuple[int, int, int]]:
        """A signal's count over its copies, as terms of (index of a Count, its level, its sign)."""
        groups: dict[tuple[int, int, int], list[int]] = {}
        for signal, times in Counter(signals).items():
            groups.setdefault((self._level_of[signal >> 1], signal & 1, times), []).append(signal >> 1)
        terms = []
        for (level, negated, times), nodes in groups.items():
            if real := tuple(sorted(node for node in nodes if node)):
                index = self._counts.setdefault(Count(real), len(self._counts))
                terms.append((index, level, -times if negated else times))
            if negated:
                terms.append((-1, len(LEVEL_STARTS) - 1, times * len(nodes)))
        return terms

    def _schedule(self, lookups: dict[int, Lookup], kept: Sequence[int]) -> list[Level]:
        """Each level's work, depth first from what is counted, which keeps few values alive at once."""
        levels: list[Level] = [[] for _ in LEVEL_STARTS]
        placed: set[int] = set()

        def place(roots: Sequence[int]) -> None:
            pending = [node for node in reversed(roots) if node in lookups]
            while pending:
                node = pending[-1]
                waiting = [leaf for leaf in lookups[node].leaves if leaf in lookups and leaf not in placed]
                if waiting:
                    pending += waiting
                    continue
                if pending.pop() not in placed:
                    placed.add(node)
                    levels[self._level_of[node]].append(node)

        for count, index in self._counts.items():
            place(count.nodes)
            levels[self._level_of[count.nodes[0]]].append((count, index))
        place(kept)
        return levels

    def tally(self, start: int, bits: int) -> Tally:
        first, passes = start >> self.block_bits, 1 << bits - self.block_bits
        results = Memory(self._results_at[-1])
        descriptions = self._descriptions.buffer_info()[0] + 8
        self._run(self._state().address, first, first + passes, descriptions, results.address)
        # An outer level is counted once for all the passes inside it. Index -1 stands for every lane.
        repeats = [min(1 << depth, passes) for depth in LEVEL_STARTS]
        totals = [*results.view[: self._results_at[0]].cast("q"), (passes << LANE_BITS) // repeats[-1]]
        counts = [
            sum([totals[index] * repeats[level] * sign for index, level, sign in terms])
            for terms in self._terms
        ]
        spreads: list[Spread] = deviation.read_spreads(results, self._results_at)
        return Tally(1 << bits, counts, spreads)

    def _state(self) -> Memory:
        state: Memory | None = getattr(self._local, "state", None)
        if state is None:
            state = self._local.state = Memory(self.kernel.state_bytes)
            for slot, column in zip(self.kernel.lane_slots, counting_columns(LANE_BITS)):
                state.put(slot, VECTOR_BYTES, column)
        return state


def _levels(program: Program, loop_inputs: Sequence[int]) -> list[int]:
    """For each node, the innermost level that holds an input it depends on."""
    levels = [len(LEVEL_STARTS) - 1] * len(program)
    for depth, node in enumerate(loop_inputs):
        levels[node] = bisect.bisect_right(LEVEL_STARTS, depth) - 1
    for node, operands in enumerate(program.operands):
        if operands:
            levels[node] = min([levels[operand >> 1] for operand in operands])
    return levels
