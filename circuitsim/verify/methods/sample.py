"""Estimates from seeded random rows. They can show that a circuit is wrong, never that it is right."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from circuitsim.engine.columns import ColumnEvaluator
from circuitsim.engine.costs import Estimate, prefers_compiling
from circuitsim.engine.enumeration import EXAMPLES, Findings, Rows
from circuitsim.engine.interpreter import Interpreter, tally_values
from circuitsim.engine.plan import Plan
from circuitsim.engine.query import Query, Runner, Tally
from circuitsim.engine.tape_kernel import BLOCK_BITS, SLOT_BYTES
from circuitsim.logic.bits import row_at, set_bits
from circuitsim.verify.checks import AnyCheck, Check
from circuitsim.verify.intervals import CONFIDENCE, ratio_intervals
from circuitsim.verify.job import Job
from circuitsim.verify.scores import OutputScore

_USUAL_BITS = 24
_USUAL_SECONDS = 1.0
_DRAW_SECONDS = 2e-11
"""For one input on one row."""
_DRAWN_BYTES = 1 << 20


def score(job: Job, todo: Sequence[AnyCheck]) -> None:
    if not todo:
        return
    program, questions = job.checks.program, job.questions(todo)
    inputs = program.inputs_behind(questions.query.roots)
    plan, places = _plan(job, questions.query.over(inputs)), list(map(program.place_of, inputs))
    wanted = {check: questions.wrong_index(check) for check in todo if isinstance(check, Check)}
    tally, found = job.tally(plan, list(wanted.values()), "sampling", sampled_rows)
    if not tally.rows:
        return
    rows = {
        check: [sum([1 << places[bit] for bit in set_bits(row)]) for row in found.get(index, ())]
        for check, index in wanted.items()
    }
    has_estimates = False
    for check, examples in job.wrong_rows(rows).items():
        known = job.scores.get(check)
        if known and known.counterexamples and not examples:
            continue  # Its wrong rows are too rare to sample, and an estimate would call it perfect.
        counts = questions.confusion(check, tally)
        unscored, intervals = tally.rows - sum(counts), ratio_intervals(counts)
        job.scores[check] = OutputScore(
            check.name, check.source, "sample", False, *counts, unscored, examples, intervals
        )
        has_estimates = True
    for bus in todo:
        if not isinstance(bus, Check):
            seen = job.errors[bus].wce or 0 if bus in job.errors else 0
            estimates = questions.word_errors(bus, tally, exact=False)
            if estimates.wce or not seen:
                job.errors[bus] = estimates
                job.record_worst(bus, seen)
                has_estimates = True
    drawn = f"{tally.rows:,} random rows (seed {job.options.seed})"
    job.notes.append(
        f"estimates are from {drawn}{_margin(job)}"
        if has_estimates
        else f"some wrong rows are too rare to show in {drawn}"
    )


def _margin(job: Job) -> str:
    spans = [span for score in job.scores.values() if (span := score.intervals.get("accuracy"))]
    if not spans:
        return ""
    widest = max(high - low for low, high in spans)
    return f"; the widest {CONFIDENCE} interval of an accuracy spans {widest:.2g}, and --json has them all"


def _plan(job: Job, query: Query) -> Plan:
    """Sampling is planned as the enumeration of the draws' numbers, so that it is sharded in the same way."""
    estimate, samples = Estimate(query), job.options.samples
    most_bits = max((int(samples) - 1).bit_length(), BLOCK_BITS) if samples else _USUAL_BITS
    compiled = prefers_compiling(estimate, 1 << most_bits, job.control)
    row_seconds = estimate.tape_row() if compiled else estimate.interpreter_row()
    row_seconds += _DRAW_SECONDS * len(query.program.inputs)
    bits = (
        most_bits
        if samples
        else max(min(int(math.log2(_USUAL_SECONDS / row_seconds)), most_bits), BLOCK_BITS)
    )
    make_runner = partial(Sampler, seed=int(job.options.seed), compiled=compiled)
    return Plan(query, range(bits), make_runner, row_seconds, estimate.tape(0, 1), compiled)


class Sampler:
    """A runner whose row r is draw r of the seed's stream, whichever back end, thread or machine takes it."""

    block_bits = BLOCK_BITS

    def __init__(self, query: Query, seed: int, compiled: bool) -> None:
        self._query, self._seed = query, seed
        self._block_bytes = SLOT_BYTES * len(query.program.inputs)
        if compiled:
            from circuitsim.engine.tape import Tape

            self._backend: Tape | Interpreter = Tape(query, given_rows=True)
        else:
            self._backend = Interpreter(query.program, query.roots)

    def tally(self, start: int, bits: int) -> Tally:
        total, stop = self._query.empty_tally(), start + (1 << bits) >> BLOCK_BITS
        step = 1 if isinstance(self._backend, Interpreter) else _DRAWN_BYTES // (self._block_bytes + 1) + 1
        for block in range(start >> BLOCK_BITS, stop, step):
            if isinstance(self._backend, Interpreter):
                values = self._backend.evaluate(self.columns(block), 1 << BLOCK_BITS)
                total = total.merged(tally_values(self._query, values, 1 << BLOCK_BITS))
            else:
                drawn = self._words(block, blocks := min(step, stop - block))
                total = total.merged(self._backend.run(blocks, inputs=drawn.ctypes.data))
        return total

    def columns(self, block: int) -> list[int]:
        drawn = self._words(block, 1).tobytes()
        return [
            int.from_bytes(drawn[at : at + SLOT_BYTES], "little") for at in range(0, len(drawn), SLOT_BYTES)
        ]

    def _words(self, first_block: int, blocks: int) -> NDArray[np.uint64]:
        stream = np.random.PCG64(self._seed)
        stream.advance(first_block * self._block_bytes // 8)
        return stream.random_raw(blocks * self._block_bytes // 8)


def sampled_rows(plan: Plan, runner: Runner, shard_bits: int, findings: Findings) -> Rows:
    """For each wanted signal, the first few rows drawn that make it 1, numbered over the query's inputs."""
    assert isinstance(runner, Sampler)
    found: Rows = {index: [] for index, shards in findings.shards.items() if shards}
    if not found:
        return {}
    evaluate = ColumnEvaluator(
        plan.query.program, [plan.query.signals[index] for index in found], 1 << BLOCK_BITS
    )

    def search(start: int, bits: int, indexes: Sequence[int]) -> None:
        if not (indexes := [index for index in indexes if len(found[index]) < EXAMPLES]):
            return
        counts = runner.tally(start, bits).counts
        if not (indexes := [index for index in indexes if counts[index]]):
            return
        if bits > BLOCK_BITS:
            search(start, bits - 1, indexes)
            search(start + (1 << bits - 1), bits - 1, indexes)
            return
        inputs = runner.columns(start >> BLOCK_BITS)
        for rows, column in zip(found.values(), evaluate(inputs, 1 << BLOCK_BITS)):
            for line in islice(set_bits(column), EXAMPLES - len(rows)):
                row = row_at(inputs, line)
                rows += [row] * (row not in rows)

    for shard in sorted({shard for shards in findings.shards.values() for shard in shards}):
        search(shard << shard_bits, shard_bits, [index for index in found if shard in findings.shards[index]])
    return found
