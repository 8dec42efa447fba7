"""Ctrl-C always arrives, and leaves nothing half done."""

import contextvars
import functools
import gc
import random
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.core.tracers import tracers


class Remembering(nn.Module):
    def __init__(self):
        self.inner, self.last = nn.MLP(2, [3, 1], seed=0), Value(0) * 0

    def __call__(self, x):
        self.last = self.inner(x) + cg.grad(cg.sin)(x[0])
        return self.last


@pytest.mark.skipif(sys.platform == "win32", reason="setitimer")
def test_at_any_moment(request):
    contextvars.copy_context().run(interrupt_again_and_again, request)  # so that later tests inherit no variable


def interrupt_again_and_again(request):
    request.addfinalizer(functools.partial(gc.callbacks.extend, gc.callbacks[:]))
    gc.callbacks.clear()  # Hypothesis has one, in which Python would ignore the interrupt
    X, model, delays, slot = np.ones((9, 2)), Remembering(), random.Random(0), Value.grad

    def work():
        cg.compile(lambda x: model.inner(x) * 2, model.inner.parameters()).backward(X)
        model.predict(X)
        nn.fit(model, X, X[:, 0], epochs=2, optimizer=nn.SGD(model.parameters(), 0), callback=lambda _: None)

    work()
    expected, earlier = model.predict(X), signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(300):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, delays.uniform(1e-4, 1e-2))
                for _ in range(1000):
                    work()
            assert gc.isenabled() and not tracers and type(model.last.data) is float
            assert Value.grad is slot and model.training
    finally:
        signal.signal(signal.SIGVTALRM, earlier)
    assert (model.predict(X) == expected).all()


@pytest.mark.skipif(sys.platform == "win32", reason="setitimer")
def test_while_machine_code_is_built():
    code = """
        import random, signal, sys
        import cleargrad as cg
        from cleargrad.engine.compiler import cache
        from cleargrad.engine.compiler.native import jit

        def build():
            jit._recent.clear(), cache.recent.clear()
            return cg.compile(lambda x: x * x + 1)([1, 2]).tolist()

        build()
        sys.unraisablehook = id
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-4, 1e-2))
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    build()
                build()
            except KeyboardInterrupt as interrupt:
                interrupt.itself = interrupt  # so that the collector frees what was half built, in any order
        print(build())
    """
    assert subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], text=True) == "[2.0, 5.0]\n"
