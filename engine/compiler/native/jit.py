"""Compiles kernels to machine code with LLVM, and caches the recent ones for the next program that needs them.

The kernels of one call are compiled together as one library. It is freed when neither the cache nor any program holds
one of its kernels.
"""

import _thread
import atexit
import ctypes
import functools
import importlib
import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterable
from queue import SimpleQueue
from types import ModuleType
from typing import Any

from . import kernels
from .kernel_writer import Kernel, Spec
from .layout import Target

# A kernel as Python calls it. ctypes lets go of the interpreter's lock for the call.
_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)

_MOST_KEPT = 128
_MODERN = (16,)  # llvmlite 0.44, which Colab's numba needs, has LLVM 15


class MachineCode:
    """A compiled kernel, which stays in memory for as long as `owner` does. `call(table, shared, local)` runs it."""

    def __init__(self, address: int, owner: object) -> None:
        self.address, self.owner, self.call = address, owner, _SIGNATURE(address)


_recent: OrderedDict[tuple[Target, Spec], MachineCode] = OrderedDict()
_lock = threading.Lock()  # over all use of LLVM, its import included, so that no fork happens in the middle
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@functools.cache
def _llvm() -> ModuleType:
    """LLVM takes a tenth of a second to load, so it waits until it is needed."""
    llvm = importlib.import_module("llvmlite.binding")
    if llvm.llvm_version_info < _MODERN:
        llvm.initialize()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@functools.cache
def find_target(vector_bits: int | None = None) -> Target:
    """This machine's processor, or one that has only the narrower vectors asked for."""
    with _lock:
        llvm = _llvm()
        cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features()
    widest = 128
    if features.get("avx"):
        widest = 512 if features.get("avx512f") else 256
    if vector_bits not in (None, 128, 256, 512) or (vector_bits or widest) > widest:
        raise ValueError(
            f"vector_bits must be 128, 256 or 512, and at most {widest} on this processor, not {vector_bits}"
        )
    bits = vector_bits or widest
    switched_off = {512: (), 256: ("avx512", "avx10"), 128: ("avx", "fma", "f16c", "vaes", "vpclmul")}[bits]
    for name in features:
        features[name] = features[name] and not name.startswith(switched_off)
    has_32_registers = bits == 512 or "sse2" not in features
    return Target(cpu, features.flatten(), bits // 64, 32 if has_32_registers else 16)


def machine_code(target: Target, specs: Iterable[Spec]) -> dict[Spec, MachineCode]:
    """The machine code of each kernel, from the cache if it is there."""
    specs = dict.fromkeys(specs)
    found = {spec: code for spec in specs if (code := _recent.get((target, spec)))}
    if missing := [spec for spec in specs if spec not in found]:
        found.update(zip(missing, _build(target, missing)))
    with _lock:
        for spec, code in found.items():
            _recent[target, spec] = code
            _recent.move_to_end((target, spec))
        while len(_recent) > _MOST_KEPT:
            _recent.popitem(last=False)
    return found


def compile_kernel(target: Target, spec: Spec) -> MachineCode:
    """The machine code of one kernel."""
    return machine_code(target, [spec])[spec]


@functools.cache
def entry_point() -> MachineCode:
    """The kernel through which Python runs any segment of tape."""
    return compile_kernel(find_target(), Spec(kernels.run))


class _Owner:
    """Once nothing refers to it, the next build frees its machine code."""


_libraries: dict[weakref.ref[_Owner], tuple[Any, Any]] = {}  # each one's engine and context


def _load(target: Target, text: str, names: list[str]) -> list[MachineCode]:
    """Compile a module of LLVM IR, and give its functions of these names."""
    with _lock:
        llvm = _llvm()
        for unused in [reference for reference in _libraries if reference() is None]:
            for part in _libraries.pop(unused):  # in the order that LLVM requires
                part.close()
        # A context of its own, because one never frees its constants. LLVM 15 has to be asked for plain `ptr`s.
        is_modern = llvm.llvm_version_info >= _MODERN
        context = llvm.create_context() if is_modern else llvm.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))
        machine = llvm.Target.from_default_triple().create_target_machine(target.cpu, target.features, opt=1, jit=True)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text, context), machine)
        engine.finalize_object()
        owner = _Owner()
        _libraries[weakref.ref(owner)] = engine, context
        return [MachineCode(engine.get_function_address(name), owner) for name in names]


@atexit.register
def _wait_for_llvm() -> None:
    """A build that Ctrl-C has left to itself has to end before LLVM is unloaded."""
    with _lock:
        pass


def _build(target: Target, specs: list[Spec]) -> list[MachineCode]:
    # The kernels are written as they should run, so LLVM's optimiser is skipped: it would double the time.
    names, texts, declarations = [], [], set()
    for index, (write, settings) in enumerate(specs):
        names.append(f"{write.__name__}_{index}")
        kernel = Kernel(names[-1], target)
        write(kernel, *settings)
        texts.append(kernel.finish(kernel.table))
        declarations |= kernel.declarations

    # Ctrl-C inside llvmlite would leave an object to be freed twice, which crashes. It reaches only the main thread,
    # so another thread does the work.
    outcomes: SimpleQueue[list[MachineCode] | Exception] = SimpleQueue()

    def work() -> None:
        try:
            outcomes.put(_load(target, "\n".join([*texts, *sorted(declarations)]), names))
        except Exception as error:
            outcomes.put(error)

    _thread.start_new_thread(work, ())  # `Thread.start` can turn Ctrl-C into a RuntimeError
    outcome = outcomes.get()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
