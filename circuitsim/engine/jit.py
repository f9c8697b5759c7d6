"""Turning LLVM IR into callable machine code for this processor."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

VECTOR_BYTES = 64
"""Kernels lay rows out in units of 512, whatever the processor's own vectors hold."""

_compiling = threading.Lock()


class Processor(NamedTuple):
    triple: str
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def vector_bytes(self) -> int:
        return 64 if self.has("avx512f") else 32 if self.has("avx2") else 16


@cache
def is_available() -> bool:
    """llvmlite has no build for some platforms; the interpreter serves there."""
    try:
        import llvmlite.binding  # noqa: F401
    except (ImportError, OSError):
        return False
    return True


@cache
def host() -> Processor:
    import llvmlite.binding as llvm

    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""  # LLVM cannot tell on some systems; the processor's name then implies them.
    return Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def target_machine(processor: Processor) -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(processor.triple)
    return target.create_target_machine(
        processor.name, processor.features, opt=1, codemodel="small", reloc="pic", jit=True
    )


def compile_function(
    modules: Sequence[str], name: str, argument_count: int, processor: Processor
) -> Callable[..., None]:
    """The function `name` of some modules of IR. Each argument is an address or a 64-bit integer.

    The IR is already in its final shape, so LLVM only generates code. A call releases the GIL.
    Ctrl-C and timeouts can act between one module and the next.
    """
    import llvmlite.binding as llvm

    with _compiling:
        engine: Any = None
        for ir in modules:
            module = llvm.parse_assembly(ir)
            module.triple = processor.triple
            if engine is None:
                engine = llvm.create_mcjit_compiler(module, target_machine(processor))
            else:
                engine.add_module(module)
            engine.finalize_object()
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * argument_count)(engine.get_function_address(name))
    function.engine = engine  # type: ignore[attr-defined]  # The code lives as long as its engine.
    return function


class Memory:
    """Zeroed bytes for a kernel, aligned for its vectors."""

    def __init__(self, size: int) -> None:
        buffer = bytearray(size + VECTOR_BYTES)
        address = ctypes.addressof(ctypes.c_char.from_buffer(buffer))
        self.address = address + -address % VECTOR_BYTES
        self.view = memoryview(buffer)[self.address - address :][:size]

    @classmethod
    def holding(cls, content: bytes) -> Memory:
        memory = cls(len(content))
        memory.view[:] = content
        return memory

    def put(self, offset: int, size: int, column: int) -> None:
        self.view[offset : offset + size] = column.to_bytes(size, "little")
