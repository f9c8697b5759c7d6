"""LLVM IR for a scheduled loop nest: a function for each chunk, and the counter that drives them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from circuitsim.engine.deviation import deviation_ir
from circuitsim.engine.ir import Function
from circuitsim.engine.jit import VECTOR_BYTES, Processor
from circuitsim.engine.lookup_ir import LookupWriter
from circuitsim.engine.schedule import LEVEL_STARTS, OUTERMOST, Schedule, Step

_CHUNKS_IN_MODULE = 12


def nest_ir(
    processor: Processor,
    schedule: Schedule,
    loop_inputs: Sequence[int],
    deviations: Sequence[tuple[int, int]],
    batch: int,
) -> list[str]:
    """Modules, the last of which defines @run(states, first pass, stop pass, descriptions, results).

    There are `batch` states in a row, and each chunk runs on all of them while its code is in cache.
    A deviation is the offset of its description and that of its results.
    """
    functions = [
        _chunk(f"chunk{number}", processor, schedule, chunk.steps)
        for number, chunk in enumerate(schedule.chunks)
    ]
    outer = max(len(functions) - _CHUNKS_IN_MODULE, 0)
    modules = [
        functions[first : min(first + _CHUNKS_IN_MODULE, outer)]
        for first in range(0, outer, _CHUNKS_IN_MODULE)
    ]
    declarations = [f"declare void @chunk{number}(ptr)\n" for number in range(outer)]
    driver = _Driver(processor, schedule, batch).write(loop_inputs, deviations)
    modules.append([*declarations, *functions[outer:], driver, deviation_ir() if deviations else ""])
    return ["".join([*parts, "!0 = !{}\n"]) for parts in modules]


def _chunk(name: str, processor: Processor, schedule: Schedule, steps: Sequence[Step]) -> str:
    width, size = processor.vector_bytes, (schedule.slot_count - 1) * VECTOR_BYTES + processor.vector_bytes
    code = Function(name, f"ptr align {width} dereferenceable({size}) %state", width)
    writer = LookupWriter(code, processor)
    values: dict[int, str] = {}

    def value(node: int) -> str:
        if node not in values:
            # The slots that a chunk reads do not change under it, so LLVM may read again and not spill.
            address = code.at("%state", schedule.slots[node] * VECTOR_BYTES)
            values[node] = code.let(f"load {code.vector}, ptr {address}, !invariant.load !0")
        return values[node]

    for step in steps:
        if isinstance(step, int):
            leaves, table = schedule.lookups[step]
            values[step] = writer.lookup(table, [value(leaf) for leaf in leaves])
            if step in schedule.slots:
                code.store(values[step], "%state", schedule.slots[step] * VECTOR_BYTES)
        else:
            at = code.at("%state", step.total * VECTOR_BYTES)
            ones = [code.popcount(value(node)) for node in step.nodes]
            code.store(reduce(lambda a, b: code.op("add", a, b), [*ones, code.load(at)]), at)
    return code.text()


class _Driver:
    def __init__(self, processor: Processor, schedule: Schedule, batch: int) -> None:
        self._code = Function("run", "ptr %states, i64 %first, i64 %stop, ptr %descriptions, ptr %results")
        self._schedule = schedule
        self._states = [part * schedule.slot_count * VECTOR_BYTES for part in range(batch)]
        self._parts = range(0, VECTOR_BYTES, processor.vector_bytes)

    def write(self, loop_inputs: Sequence[int], deviations: Sequence[tuple[int, int]]) -> str:
        code = self._code
        with code.loop("%first", "%stop") as counter:
            # Counted from the first pass, which so runs every level.
            done = code.let(f"sub i64 {counter}, %first")
            for level in range(OUTERMOST):
                low_bits = code.let(f"and i64 {done}, {(1 << LEVEL_STARTS[level + 1]) - 1}")
                stays_inside = code.let(f"icmp ne i64 {low_bits}, 0")
                code.do(f"br i1 {stays_inside}, label %level{level}, label %above{level}")
                code.block(f"above{level}")
            for level in range(OUTERMOST, -1, -1):
                self._level(level, counter, loop_inputs)
            for description_at, results_at in deviations:
                description, results = (
                    code.at("%descriptions", description_at),
                    code.at("%results", results_at),
                )
                for state in self._states:
                    rows = code.at("%states", state)
                    code.do(f"call void @deviation(ptr {rows}, ptr {description}, ptr {results})")
        if self._schedule.totals:
            self._move_totals_to_results()
        return code.text()

    def _level(self, level: int, counter: str, loop_inputs: Sequence[int]) -> None:
        code, slots = self._code, self._schedule.slots
        code.do(f"br label %level{level}")
        code.block(f"level{level}")
        stop = LEVEL_STARTS[level + 1] if level < OUTERMOST else None
        for bit, signal in list(enumerate(loop_inputs))[LEVEL_STARTS[level] : stop]:
            value = code.spread_bit(counter, bit)
            for state in self._states:
                code.store(value, "%states", state + slots[signal >> 1] * VECTOR_BYTES)
        for number, chunk in enumerate(self._schedule.chunks):
            if chunk.level == level:
                for offset in (state + part for state in self._states for part in self._parts):
                    code.do(f"call void @chunk{number}(ptr {code.at('%states', offset)})")

    def _move_totals_to_results(self) -> None:
        code = self._code
        with code.loop(0, 8 * self._schedule.totals, 8) as offset:
            at = code.at("%states", code.let(f"mul i64 {offset}, {VECTOR_BYTES // 8}"))
            lanes = reduce(
                lambda a, b: code.op("add", a, b), [code.load(at, state) for state in self._states]
            )
            code.store(code.total(lanes), "%results", offset, "i64")
            for state in self._states:
                code.store("zeroinitializer", at, state)
