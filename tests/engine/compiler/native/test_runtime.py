import gc
import math
import multiprocessing
import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.compiler.backends import choose_backend
from cleargrad.engine.compiler.native import cores, jit, runtime
from cleargrad.engine.compiler.native.jit import find_target


def test_the_layout_for_512_bit_vectors_on_any_processor(monkeypatch, assert_close, eagerly, draws):
    # LLVM splits vectors that are wider than the processor's, so the tiles and tables are those of AVX-512.
    monkeypatch.setattr(runtime, "find_target", lambda _: find_target()._replace(lanes=8, registers=32))
    model = nn.MLP(13, [37, 21, 3], activation=["tanh", "relu"], seed=0)
    X, y = draws.normal(size=(45, 13)), draws.integers(3, size=45)

    def row_loss(x, y):
        return nn.cross_entropy(model(x), y)

    expected = eagerly(row_loss, model.parameters(), X, y)
    assert_close(cg.compile(row_loss, model.parameters()).value_and_grad(cg.data(model.parameters()), X, y), expected)


@pytest.fixture(scope="module")
def wide_job():
    draws = np.random.default_rng(0)
    model = nn.MLP(4, [16, 16, 1], activation="tanh", seed=0)
    return (
        lambda x, y: nn.mse(model(x), y),
        model.parameters(),
        draws.normal(size=(30_000, 4)),
        draws.normal(size=30_000),
    )


def bits(result):
    return result[0], result[1].tobytes()


def test_thread_counts_do_not_change_a_bit(wide_job):
    row_loss, parameters, X, y = wide_job
    runs = [cg.compile(row_loss, parameters, threads=count) for count in (1, 2, 5)]
    assert len({bits(fast.value_and_grad(cg.data(parameters), X, y)) for fast in runs * 5}) == 1


def test_calls_from_several_threads_at_once(wide_job):
    row_loss, parameters, X, y = wide_job
    jobs = [(cg.data(parameters) * (1 + i / 10), X[: 10 + 900 * i], y[: 10 + 900 * i]) for i in range(30)]
    alone, together = cg.compile(row_loss, parameters), cg.compile(row_loss, parameters)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda job: bits(together.value_and_grad(*job)), jobs))
    assert results == [bits(alone.value_and_grad(*job)) for job in jobs]


@pytest.mark.skipif(sys.platform != "linux", reason="fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_compiling_work_in_a_forked_child(wide_job):
    row_loss, parameters, X, y = wide_job
    fast = cg.compile(row_loss, parameters, threads=2)
    expected = fast.backward(X, y)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put((fast.backward(X, y), cg.compile(cg.sin)([0.0]).item())))
    child.start()
    assert queue.get(timeout=60) == (expected, 0)
    child.join()


def test_machine_code_is_freed_once_it_is_old_and_unused():
    def compile_one(number):
        def chain(x):
            for digit in f"{number:09b}":
                x = x * x if digit == "1" else -x
            return x

        cg.compile(chain)([1.0])

    jit._recent.clear()
    compile_one(0)
    newest = weakref.ref(next(code.owner for key, code in reversed(jit._recent.items()) if "NEG" in str(key)))
    jit._recent.clear()
    for number in range(1, 150):
        compile_one(number)
    gc.collect()
    assert newest() is None and len(jit._recent) <= 128


@pytest.mark.skipif(sys.platform != "linux", reason="fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("stage", ["tracing", "differentiating"])
def test_a_fork_while_another_thread_compiles(stage):
    parent, has_begun, may_go_on = os.getpid(), threading.Event(), threading.Event()

    def pause(x, now):
        if now == stage and os.getpid() == parent:
            has_begun.set()
            may_go_on.wait(60)
        return x

    w, model = cg.Value(3), nn.Neuron(1, seed=0)
    slow = cg.op(lambda x: pause(x * x, "tracing"), lambda x: pause(2 * x, "differentiating"))
    fast = cg.compile(lambda x: slow(w * x), [w])
    thread = threading.Thread(target=fast.backward, args=[[1.0]])
    thread.start()
    has_begun.wait(60)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put((model.predict([0]).item(), fast.backward([2]), gc.isenabled())))
    child.start()
    may_go_on.set()
    assert queue.get(timeout=60) == (0, 36, True)
    child.join(), thread.join()
    assert gc.isenabled()


@pytest.mark.parametrize(
    "groups, files, expected",
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/pod/box", {"pod/cpu.max": "200000 100000", "pod/box/cpu.max": "max 100000"}, 2),
        (
            "4:memory:/a\n3:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            0.5,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_threads_follow_a_containers_quota(groups, files, expected, tmp_path, monkeypatch):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{name}": files[name] for name in files}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cores.quota(tmp_path) == expected
    monkeypatch.setattr(cores, "quota", lambda: expected)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert cores.available() == {1.5: 1, 2: 2, 0.5: 1, math.inf: 64}[expected]


@pytest.mark.parametrize("length", [5, 40_003, 65_536])
@pytest.mark.parametrize("threads", [1, 3])
def test_an_update_in_place_matches_numpy_with_any_count_of_threads(length, threads, draws):
    arrays, gradient = draws.normal(size=(2, length)), draws.normal(size=length)
    in_place = choose_backend("native", threads).in_place(nn.SGD.update, arrays)
    in_place.apply(gradient, (0.1, 0.5, 0.0))
    velocity = 0.5 * arrays[1] + gradient
    np.testing.assert_array_equal(in_place.arrays, [arrays[0] - 0.1 * velocity, velocity])
