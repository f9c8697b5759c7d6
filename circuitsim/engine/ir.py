"""Writing LLVM IR as text, which is many times quicker than building it from objects."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class Function:
    """One function, written top to bottom. `vector` is the type that its bit operations work on."""

    def __init__(self, name: str, parameters: str, vector_bytes: int = 64) -> None:
        self.lanes = vector_bytes // 8
        self.vector = f"<{self.lanes} x i64>"
        self._lines = [f"define void @{name}({parameters}) nounwind {{", "entry:"]
        self._block = "entry"

    def text(self) -> str:
        return "\n".join([*self._lines, "ret void", "}", ""])

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def let(self, instruction: str) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def block(self, label: str) -> None:
        self._lines.append(f"{label}:")
        self._block = label

    @contextmanager
    def loop(self, start: object, stop: object, step: int = 1) -> Iterator[str]:
        """Repeat the body for a 64-bit counter from `start` while below `stop`. It always runs once."""
        label, before = f"loop{len(self._lines)}", self._block
        self.do(f"br label %{label}")
        self.block(label)
        counter = self.let(f"phi i64 [{start}, %{before}], [%{label}.next, %{label}.latch]")
        yield counter
        self.do(f"br label %{label}.latch")
        self.block(f"{label}.latch")
        self.do(f"%{label}.next = add i64 {counter}, {step}")
        more = self.let(f"icmp ult i64 %{label}.next, {stop}")
        self.do(f"br i1 {more}, label %{label}, label %{label}.done")
        self.block(f"{label}.done")

    def at(self, base: str, offset: object) -> str:
        return self.let(f"getelementptr i8, ptr {base}, i64 {offset}") if offset else base

    def word(self, base: str, index: int = 0) -> str:
        """The `index`-th 64-bit integer at `base`."""
        return self.let(f"load i64, ptr {self.at(base, 8 * index)}")

    def load(self, base: str, offset: object = 0, kind: str | None = None) -> str:
        return self.let(f"load {kind or self.vector}, ptr {self.at(base, offset)}, align 8")

    def store(self, value: str, base: str, offset: object = 0, kind: str | None = None) -> None:
        self.do(f"store {kind or self.vector} {value}, ptr {self.at(base, offset)}, align 8")

    def op(self, name: str, a: str, b: str) -> str:
        return self.let(f"{name} {self.vector} {a}, {b}")

    def majority(self, a: str, b: str, c: str) -> str:
        return self.op("or", self.op("and", a, b), self.op("and", c, self.op("or", a, b)))

    def popcount(self, value: str) -> str:
        return self.let(f"call {self.vector} @llvm.ctpop.v{self.lanes}i64({self.vector} {value})")

    def total(self, value: str) -> str:
        return self.let(f"call i64 @llvm.vector.reduce.add.v{self.lanes}i64({self.vector} {value})")

    def spread_bit(self, number: str, place: object) -> str:
        """A vector of 1s if that bit of `number` is set, else of 0s."""
        bit = self.let(f"and i64 {self.let(f'lshr i64 {number}, {place}')}, 1")
        first = self.let(f"insertelement {self.vector} poison, i64 {self.let(f'sub i64 0, {bit}')}, i64 0")
        return self.let(
            f"shufflevector {self.vector} {first}, {self.vector} poison, <{self.lanes} x i32> zeroinitializer"
        )

    def operand(self, state: str, code: str) -> tuple[str, str]:
        """The address and negation mask of an operand: an offset into `state`, plus 1 if it is negated."""
        return self.at(state, self.let(f"and i64 {code}, -2")), self.spread_bit(code, 0)
