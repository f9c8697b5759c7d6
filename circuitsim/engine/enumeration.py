"""Tallying a query over every row: choosing a back end, sharing out shards, and finding example rows."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from circuitsim.circuit.builder import collector_paused
from circuitsim.engine.control import Control, run_shards
from circuitsim.engine.costs import Estimate, prefers_tape
from circuitsim.engine.interpreter import InterpretedRunner, Interpreter
from circuitsim.engine.query import Query, Runner, Tally
from circuitsim.engine.timeout import TimeUp, interrupted_at
from circuitsim.logic.bits import block_columns, set_bits

EXAMPLES = 3
"""How many rows are named for each signal."""
MOST_INPUTS = 62

# Short, so that Ctrl-C acts at once and the last shard leaves no core idle for long.
_SHARD_SECONDS = 0.004
_FIRST_ROWS_BITS = 12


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


class Findings:
    """The sum of the shards done so far, and the first shards in which each wanted signal is ever 1."""

    def __init__(self, query: Query, wanted: Sequence[int]) -> None:
        self.tally = query.empty_tally()
        self.shards: dict[int, list[int]] = {index: [] for index in wanted}

    def absorb(self, shard: int, tally: Tally) -> None:
        self.tally = self.tally.merged(tally)
        for index, shards in self.shards.items():
            if tally.counts[index] and (len(shards) < EXAMPLES or shard < shards[-1]):
                bisect.insort(shards, shard)
                del shards[EXAMPLES:]


def plan_enumeration(query: Query, support: int, control: Control) -> Plan:
    """The quickest way through the rows of the inputs in `support`, a mask over the program's inputs."""
    places = list(set_bits(support))
    if len(places) < len(query.program.inputs):
        query = query.over([query.program.inputs[place] for place in places])
    estimate, rows = Estimate(query), 1 << len(places)
    plan = Plan(query, places, InterpretedRunner, estimate.interpreter_row(), estimate.interpreter(0), False)
    if not prefers_tape(estimate, rows, control):
        return plan
    from circuitsim.engine.nesting import least_start_seconds, plan_nest
    from circuitsim.engine.tape import Tape

    plan = Plan(query, places, Tape, estimate.tape_row(), estimate.tape(0, 1))
    worth_planning = plan.seconds(control.threads) > least_start_seconds(estimate)
    if control.backend == "nest" or (worth_planning and not control.backend):
        nest = plan_nest(query, control.threads)
        nested = Plan(nest.query, [places[i] for i in nest.order], nest.make_runner, *nest.seconds)
        if control.backend or nested.seconds(control.threads) < plan.seconds(control.threads):
            return nested
    return plan


def enumerate_rows(plan: Plan, wanted: Sequence[int], control: Control) -> tuple[Tally, dict[int, list[int]]]:
    """The tally, and rows that make each signal 1 whose index is `wanted`.

    If the deadline passes, the tally covers fewer than all rows.
    """
    task = f"checking 2^{len(plan.places)} rows"
    control.progress(task, 0, plan.seconds(control.threads))
    try:
        with interrupted_at(control.deadline), collector_paused():
            runner = plan.start()
    except TimeUp:
        return plan.query.empty_tally(), {}
    if len(plan.places) < runner.block_bits:
        runner = _Repeated(runner, len(plan.places))
    bits, findings = plan.shard_bits(runner), Findings(plan.query, wanted)
    run_shards(
        1 << len(plan.places) - bits,
        lambda shard: runner.tally(shard << bits, bits),
        findings.absorb,
        control if plan.threaded else replace(control, threads=1),
        task,
    )
    return findings.tally, example_rows(plan, runner, bits, findings)


class _Repeated:
    """A runner whose block holds every row several times over."""

    def __init__(self, runner: Runner, input_count: int) -> None:
        self._runner = runner
        self.block_bits = input_count

    def tally(self, start: int, bits: int) -> Tally:
        tally = self._runner.tally(0, self._runner.block_bits)
        times = tally.rows >> bits
        spreads = [spread._replace(ratio_sum=spread.ratio_sum / times) for spread in tally.spreads]
        return Tally(1 << bits, [count // times for count in tally.counts], spreads)


def example_rows(plan: Plan, runner: Runner, shard_bits: int, findings: Findings) -> dict[int, list[int]]:
    """Up to `EXAMPLES` rows for each wanted signal, numbered over the inputs of the original program.

    They are the lowest rows, unless the plan has reordered the inputs and the first 4,096 have too few.
    """
    query, places = plan.query, plan.places
    found: dict[int, set[int]] = {index: set() for index, shards in findings.shards.items() if shards}
    if not found:
        return {}
    interpreter = Interpreter(query.program, [query.signals[index] for index in found])

    def short_of_rows(indexes: Sequence[int]) -> list[int]:
        return [index for index in indexes if len(found[index]) < min(EXAMPLES, findings.tally.counts[index])]

    def look(start: int, bits: int, order: Sequence[int]) -> None:
        """Evaluate a block of rows in which bit i of the row number is the original input `order[i]`."""
        column_of = dict(zip(order, block_columns(len(order), start, bits)))
        columns = interpreter.evaluate([column_of[place] for place in places], 1 << bits)
        for rows, column in zip(found.values(), columns):
            for row in set_bits(column):
                if len(rows) >= EXAMPLES:
                    break
                rows.add(sum(1 << order[bit] for bit in set_bits(start + row)))

    def search(start: int, bits: int, indexes: Sequence[int]) -> None:
        if bits <= runner.block_bits:
            look(start, bits, places)
            return
        # Widening steps find common errors at once, and rare ones in twice the time of a shard.
        for first, size in (
            (0, runner.block_bits),
            *((1 << size, size) for size in range(runner.block_bits, bits)),
        ):
            if indexes := short_of_rows(indexes):
                counts = runner.tally(start + first, size).counts
                if present := [index for index in indexes if counts[index]]:
                    search(start + first, size, present)

    look(0, min(len(places), _FIRST_ROWS_BITS), sorted(places))
    for shard in sorted({shard for shards in findings.shards.values() for shard in shards}):
        if indexes := short_of_rows([index for index in found if shard in findings.shards[index]]):
            search(shard << shard_bits, shard_bits, indexes)
    return {index: sorted(rows) for index, rows in found.items()}
