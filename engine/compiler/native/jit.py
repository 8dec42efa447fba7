"""Turns kernels into machine code, and keeps the recent ones for the next program that needs them."""

import _thread
import atexit
import ctypes
import functools
import importlib
import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NamedTuple

from .kernels import Kernel, Spec
from .layout import Target

# A kernel as Python calls it. ctypes lets go of the interpreter's lock for the call.
ENTRY_POINT = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)

_MOST_KEPT = 128
_MODERN = (16,)  # llvmlite 0.44, which Colab's numba needs, has LLVM 15


class Code(NamedTuple):
    """A kernel's machine code, which stays in memory for as long as `owner` does."""

    address: int
    owner: object


_recent: OrderedDict[tuple[Target, Spec], Code] = OrderedDict()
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
    widest = 512 if features.get("avx512f") else 256 if features.get("avx") else 128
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


def machine_code(target: Target, specs: Iterable[Spec]) -> dict[Spec, Code]:
    """The code of each kernel."""
    keys = [(target, spec) for spec in dict.fromkeys(specs)]
    found = {key: code for key in keys if (code := _recent.get(key))}
    if missing := [key for key in keys if key not in found]:
        found.update(zip(missing, _build(target, [spec for _, spec in missing])))
    with _lock:
        for key in keys:
            _recent[key] = found[key]
            _recent.move_to_end(key)
        while len(_recent) > _MOST_KEPT:
            _recent.popitem(last=False)
    return {key[1]: found[key] for key in keys}


class _Owner:
    """Once nothing refers to it, the next build frees its machine code."""


_libraries: dict[weakref.ref[_Owner], tuple[Any, Any]] = {}  # each one's engine and context


def _load(target: Target, text: str, names: list[str]) -> list[Code]:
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
        _libraries[weakref.ref(owner := _Owner())] = engine, context
        return [Code(engine.get_function_address(name), owner) for name in names]


def _uninterrupted(run: Callable[[], list[Code]]) -> list[Code]:
    """Ctrl-C lands only in the main thread. Inside llvmlite it would leave a part to be freed twice, which crashes."""
    outcome: list[list[Code] | Exception] = []

    def work() -> None:
        try:
            outcome.append(run())
        except Exception as error:
            outcome.append(error)
        finally:
            is_working.release()

    (is_working := threading.Lock()).acquire()
    _thread.start_new_thread(work, ())  # `Thread.start` can turn Ctrl-C into a RuntimeError
    is_working.acquire()
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


@atexit.register
def _wait_for_llvm() -> None:
    """A build that Ctrl-C has left to itself has to end before LLVM is unloaded."""
    with _lock:
        pass


def _build(target: Target, specs: list[Spec]) -> list[Code]:
    # The kernels are written as they should run, so LLVM's optimiser is skipped: it would double the time.
    texts, declarations = [], set()
    for index, (write, settings) in enumerate(specs):
        kernel = Kernel(f"{write.__name__}_{index}", target)
        texts.append(kernel.finish(write(kernel, *settings)))
        declarations |= kernel.declarations
    names = [f"{spec.write.__name__}_{index}" for index, spec in enumerate(specs)]
    return _uninterrupted(functools.partial(_load, target, "\n".join([*texts, *sorted(declarations)]), names))
