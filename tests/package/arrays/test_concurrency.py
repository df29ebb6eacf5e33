"""Calls from many threads at once, in forked children, and on small stacks."""

import ctypes
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conditions import (
    PATIENCE,
    all_digests,
    in_new_process,
    meanwhile,
    needs_posix,
    switching_threads_every,
)
from helpers import assert_same, key_table, one_key
from operations import OPERATIONS

import ltbulk
from ltbulk import Keyring
from ltbulk._arrays import threads as _threads

pytestmark = pytest.mark.usefixtures("no_thread_is_left")

# Many threads


def all_at_once(work, count=16):
    barrier = threading.Barrier(count)

    def start(number):
        barrier.wait(PATIENCE)
        work(number)

    with switching_threads_every(1e-5), ThreadPoolExecutor(count) as pool:
        list(pool.map(start, range(count)))


@pytest.mark.usefixtures("eager_threads")
def test_many_threads_run_every_operation():
    expected = {operation: operation.digest(600, threads=1) for operation in OPERATIONS}
    backends = ltbulk.backends()

    def work(number):
        options = {"threads": 1 + number % 3, "backend": backends[number % len(backends)]}
        for operation in OPERATIONS[number % 4 :: 4]:
            assert operation.digest(600, **options) == expected[operation], operation

    all_at_once(work)


@pytest.mark.parametrize("as_id", [int, "device-{}".format], ids=["integers", "text"])
def test_many_threads_share_a_keyring(as_id):
    batch = key_table("gift64", 5000)
    ring = Keyring([as_id(row) for row in range(len(batch.keys))], batch.keys)
    ids = np.array([as_id(row) for row in batch.key_index.tolist()])

    def work(number):
        own = slice(100 * number, None)
        for _ in range(10):
            result = batch.run(data=batch.data[own], keys=ring.keys, key_index=ring.index(ids[own]))
            assert_same(result, batch.expected[own])

    all_at_once(work)


# Forks


def fork_after_and_during_threaded_calls():
    _threads.BLOCKS_PER_THREAD = 1
    batch, ring = one_key("gift64", 50_000), Keyring(["a", "b"], [b"1", b"2"])

    def work():
        assert_same(batch.run(threads=3), batch.expected)
        assert ring.index(["b", "c"]).tolist() == [1, -1]

    def work_in_child():
        if child := os.fork():
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
            return
        try:
            signal.alarm(PATIENCE // 2)
            work()
            os._exit(0)
        finally:
            os._exit(1)

    work()
    work_in_child()
    with meanwhile(work):
        for _ in range(3):
            work_in_child()


@needs_posix
@pytest.mark.real_kernel
def test_forked_children_can_use_threads():
    in_new_process(fork_after_and_during_threaded_calls)


# Small stacks

SMALL_STACK = 128 * 1024  # musl's default


def own_stack_size():
    libc, attributes, size = ctypes.CDLL(None), (ctypes.c_uint64 * 32)(), ctypes.c_size_t()
    assert libc.pthread_getattr_np(ctypes.c_ulong(threading.get_ident()), attributes) == 0
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    libc.pthread_attr_destroy(attributes)
    return size.value


@pytest.mark.usefixtures("eager_threads")
def test_small_stack(backend):
    def work():
        if sys.platform == "linux":
            assert own_stack_size() < 1.1 * SMALL_STACK
        assert Keyring(["a", "b"], [b"1", b"2"]).index(["b"]).tolist() == [1]
        return all_digests(backend=backend, threads=2)

    expected = all_digests(threads=1)
    usual = threading.stack_size(SMALL_STACK)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(work).result() == expected
    finally:
        threading.stack_size(usual)
