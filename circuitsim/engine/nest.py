"""The back end for long jobs: a program compiled to straight-line vector code in a loop nest."""

from __future__ import annotations

import threading
from array import array
from collections import Counter
from collections.abc import Sequence

from circuitsim.engine import deviation, jit
from circuitsim.engine.jit import VECTOR_BYTES, Memory
from circuitsim.engine.nest_kernel import nest_ir
from circuitsim.engine.query import Query, Tally
from circuitsim.engine.schedule import LEVEL_STARTS, OUTERMOST, Count, Schedule, node_levels
from circuitsim.logic.bits import block_columns
from circuitsim.logic.mapping import map_to_lookups
from circuitsim.logic.rewrite import cofactors

LANE_BITS = 9
_EVERY_ROW = -1


class Nest:
    """The query's inputs, in order: nine across a vector's lanes, `batch_bits` across a batch of vectors,
    `unrolled` that are constants in copies of the code, and the loops from the inside out.
    """

    def __init__(self, query: Query, unrolled: int = 0, batch_bits: int = 0) -> None:
        self._batch = 1 << batch_bits
        self._spread_bits = spread = LANE_BITS + batch_bits
        self.block_bits = spread + unrolled
        lateness = [OUTERMOST - level for level in node_levels(query.program, query.program.inputs[spread:])]
        program, copies = cofactors(query.program, query.roots, range(spread, self.block_bits), lateness)
        self._levels = node_levels(program, program.inputs[spread:])
        weights = [2.0 ** -LEVEL_STARTS[level] for level in self._levels]
        lookups, roots = map_to_lookups(program, [signal for copy in copies for signal in copy], weights)

        mapped = iter(roots)
        renames = [dict(zip(query.roots, mapped)).__getitem__ for _ in copies]
        self._counts: dict[tuple[int, ...], Count] = {}
        self._terms = [self._count_terms([rename(signal) for rename in renames]) for signal in query.signals]
        self._results_at = deviation.result_offsets(query.deviations, 8 * len(self._counts))
        deviations = [
            (pair.renamed(rename), offset)
            for pair, offset in zip(query.deviations, self._results_at)
            for rename in renames
        ]
        kept = [bit >> 1 for pair, _ in deviations for word in pair for bit in word]
        inputs = [signal >> 1 for signal in program.inputs]
        schedule = Schedule(lookups, self._levels, list(self._counts.values()), inputs, kept)

        self._descriptions, calls = array("q"), []
        for pair, offset in deviations:
            calls.append((8 * len(self._descriptions), offset))
            self._descriptions.extend(
                deviation.describe(
                    pair, lambda signal: schedule.slots[signal >> 1] * VECTOR_BYTES | signal & 1
                )
            )
        self._state_bytes = schedule.slot_count * VECTOR_BYTES
        self._spread_at = [schedule.slots[node] * VECTOR_BYTES for node in inputs[:spread]]
        modules = nest_ir(jit.host(), schedule, program.inputs[spread:], calls, self._batch)
        self._run = jit.compile_function(modules, "run", 5, jit.host())
        self._local = threading.local()

    def _count_terms(self, signals: Sequence[int]) -> list[tuple[int, int, int]]:
        """A signal's count over its copies, as terms of (which total, its level, a factor)."""
        groups: dict[tuple[int, int, int], list[int]] = {}
        for signal, times in Counter(signals).items():
            groups.setdefault((self._levels[signal >> 1], signal & 1, times), []).append(signal >> 1)
        terms = []
        for (level, negated, times), nodes in groups.items():
            if varying := tuple(sorted(filter(None, nodes))):
                count = self._counts.setdefault(varying, Count(len(self._counts), varying))
                terms.append((count.total, level, -times if negated else times))
            if negated:
                terms.append((_EVERY_ROW, 0, times * len(nodes)))
        return terms

    def tally(self, start: int, bits: int) -> Tally:
        first, passes = start >> self.block_bits, 1 << bits - self.block_bits
        results = Memory(self._results_at[-1])
        descriptions = self._descriptions.buffer_info()[0]
        self._run(self._states().address, first, first + passes, descriptions, results.address)
        totals = [*results.view[: self._results_at[0]].cast("q"), passes << self._spread_bits]
        # An outer level is counted once for all the passes inside it.
        repeats = [min(1 << bit, passes) for bit in LEVEL_STARTS]
        counts = [
            sum([totals[total] * repeats[level] * factor for total, level, factor in terms])
            for terms in self._terms
        ]
        return Tally(1 << bits, counts, deviation.read_spreads(results, self._results_at))

    def _states(self) -> Memory:
        states: Memory | None = getattr(self._local, "states", None)
        if states is None:
            states = self._local.states = Memory(self._batch * self._state_bytes)
            for part in range(self._batch):
                columns = block_columns(self._spread_bits, part << LANE_BITS, LANE_BITS)
                for offset, column in zip(self._spread_at, columns):
                    states.put(part * self._state_bytes + offset, VECTOR_BYTES, column)
        return states
