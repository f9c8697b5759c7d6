"""LLVM IR for a loop nest.

The loops are one counter. When it ends in j zero bits, every level that starts at or below bit j runs,
outermost first. A level is cut into small functions, since LLVM's time grows faster than a block's length;
values that pass between functions live in slots of the state.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from circuitsim.engine import deviation
from circuitsim.engine.ir import Function
from circuitsim.engine.jit import VECTOR_BYTES, Processor
from circuitsim.engine.lookup_ir import LookupWriter
from circuitsim.engine.query import Deviation
from circuitsim.logic.mapping import Lookup

LEVEL_STARTS = (0, 1, 2, 3, 4, 6, 9)
"""The lowest bit of the counter that each level holds, innermost first."""

_CHUNK_STEPS = int(os.environ.get("CHUNK", 400))


class Count(NamedTuple):
    """Nodes of one level whose 1s are added into one total."""

    nodes: tuple[int, ...]


Level = list[int | tuple[Count, int]]
"""Steps in order: a node to compute, or a Count with its index."""


class NestKernel:
    """Defines @run(state, first pass, stop pass, descriptions, results)."""

    def __init__(
        self,
        processor: Processor,
        levels: Sequence[Level],
        lookups: Mapping[int, Lookup],
        lane_inputs: Sequence[int],
        loop_inputs: Sequence[int],
        deviations: Sequence[tuple[Deviation, int]],
    ) -> None:
        self._processor = processor
        self._lookups = lookups
        self._count_total = sum(not isinstance(step, int) for level in levels for step in level)
        # The state holds a vector of running counts for each Count, then the slots.
        self.state_bytes = self._count_total * VECTOR_BYTES
        self._slots: dict[int, int] = {}
        for node in (0, *(signal >> 1 for signal in lane_inputs), *loop_inputs):
            self._slots[node] = self._new_slot()
        self.lane_slots = [self._slots[signal >> 1] for signal in lane_inputs]

        chunks = [
            (depth, level[first : first + _CHUNK_STEPS])
            for depth, level in reversed(list(enumerate(levels)))
            for first in range(0, len(level), _CHUNK_STEPS)
        ]
        self._assign_slots(chunks, {bit >> 1 for pair, _ in deviations for word in pair for bit in word})
        self.descriptions: list[int] = []
        functions = [self._chunk(number, steps) for number, (_, steps) in enumerate(chunks)]
        functions.append(self._driver([depth for depth, _ in chunks], loop_inputs, deviations))
        self.ir = "".join(functions) + (deviation.deviation_ir() if deviations else "") + "!0 = !{}\n"

    def _new_slot(self) -> int:
        self.state_bytes += VECTOR_BYTES
        return self.state_bytes - VECTOR_BYTES

    def _reads(self, step: int | tuple[Count, int]) -> tuple[int, ...]:
        return self._lookups[step].leaves if isinstance(step, int) else step[0].nodes

    def _assign_slots(self, chunks: Sequence[tuple[int, Level]], kept: set[int]) -> None:
        """A value read only within its own level gives up its slot after the last function that reads it."""
        last_reader = {
            node: number
            for number, (_, steps) in enumerate(chunks)
            for step in steps
            for node in self._reads(step)
        }
        free: list[int] = []
        released: dict[int, list[int]] = {}
        for number, (depth, steps) in enumerate(chunks):
            for node in steps:
                if not isinstance(node, int):
                    continue
                last = last_reader.get(node, number)
                if node in kept or chunks[last][0] != depth:
                    self._slots[node] = self._new_slot()
                elif last != number:
                    self._slots[node] = free.pop() if free else self._new_slot()
                    released.setdefault(last, []).append(self._slots[node])
            free += released.pop(number, ())

    def _chunk(self, number: int, steps: Level) -> str:
        width = self._processor.vector_bytes
        code = Function(
            f"chunk{number}", f"ptr align {width} dereferenceable({self.state_bytes}) %state", width
        )
        writer = LookupWriter(code, self._processor)
        values: dict[int, str] = {}

        def value(node: int) -> str:
            if node not in values:
                # No slot that a function reads changes while it runs, so LLVM may read it again, not spill it.
                address = code.at("%state", self._slots[node])
                values[node] = code.let(f"load {code.vector}, ptr {address}, !invariant.load !0")
            return values[node]

        for step in steps:
            if isinstance(step, int):
                leaves, table = self._lookups[step]
                values[step] = writer.lookup(table, [value(leaf) for leaf in leaves])
                if step in self._slots:
                    code.store(values[step], "%state", self._slots[step])
            else:
                count, index = step
                total = reduce(
                    lambda a, b: code.op("add", a, b), (code.popcount(value(node)) for node in count.nodes)
                )
                at = code.at("%state", index * VECTOR_BYTES)
                code.store(code.op("add", code.load(at), total), at)
        return code.text()

    def _driver(
        self, depths: Sequence[int], loop_inputs: Sequence[int], deviations: Sequence[tuple[Deviation, int]]
    ) -> str:
        code = Function("run", "ptr %state, i64 %first, i64 %stop, ptr %descriptions, ptr %results")
        outermost = len(LEVEL_STARTS) - 1
        with code.loop("%first", "%stop") as counter:
            # Counted from the first pass, which so runs every level.
            done = code.let(f"sub i64 {counter}, %first")
            for depth in range(outermost):
                inner_bits = code.let(f"and i64 {done}, {(1 << LEVEL_STARTS[depth + 1]) - 1}")
                code.do(
                    f"br i1 {code.let(f'icmp ne i64 {inner_bits}, 0')}, label %level{depth}, label %above{depth}"
                )
                code.block(f"above{depth}")
            for depth in range(outermost, -1, -1):
                code.do(f"br label %level{depth}")
                code.block(f"level{depth}")
                stop = LEVEL_STARTS[depth + 1] if depth < outermost else None
                for bit, node in list(enumerate(loop_inputs))[LEVEL_STARTS[depth] : stop]:
                    code.store(code.spread_bit(counter, bit), "%state", self._slots[node])
                for part in range(0, VECTOR_BYTES, self._processor.vector_bytes):
                    for number in (number for number, own in enumerate(depths) if own == depth):
                        code.do(f"call void @chunk{number}(ptr {code.at('%state', part)})")
            for pair, offset in deviations:
                description = code.at("%descriptions", 8 * len(self.descriptions))
                self.descriptions += deviation.describe(
                    pair, lambda signal: self._slots[signal >> 1] | signal & 1
                )
                code.do(
                    f"call void @deviation(ptr %state, ptr {description}, ptr {code.at('%results', offset)})"
                )
        if self._count_total:
            with code.loop(0, 8 * self._count_total, 8) as offset:
                at = code.at("%state", code.let(f"mul i64 {offset}, {VECTOR_BYTES // 8}"))
                code.store(code.total(code.load(at)), "%results", offset, "i64")
                code.store("zeroinitializer", at)
        return code.text()
