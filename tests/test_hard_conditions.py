"""Many threads, forks, small stacks, huge inputs, no memory, Ctrl-C, and inputs that change."""

import contextlib
import ctypes
import functools
import itertools
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import LARGE, UNTOUCHED, assert_same, fenced, key_table, one_key, untouched_like
from messages import REVERSIBLE, SIZED, each, messages, mixed_lengths
from operations import COUNTS, OPERATIONS

import ltbulk
from ltbulk import Keyring, Ragged, Status, _native, _threads

PATIENCE = 300  # seconds; only turns a hang into a failure
AUTHENTICATED = [operation.name for operation in OPERATIONS if operation.mode == "aead"]

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, mprotect or signals")
needs_glibc = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="needs RLIMIT_AS and glibc's allocator"
)


@pytest.fixture(autouse=True)
def _no_thread_is_left():
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before


def in_new_process(function):
    """Run one of this module's functions where it cannot harm the other tests."""
    code = f"import {__name__} as tests; tests.{function.__name__}()"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", code],
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr


def all_digests(**options):
    return [operation.digest(count, **options) for operation in OPERATIONS for count in COUNTS]


# Many threads


def all_at_once(work, count=16):
    barrier, interval = threading.Barrier(count), sys.getswitchinterval()

    def start(number):
        barrier.wait(PATIENCE)
        work(number)

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(start, range(count)))
    finally:
        sys.setswitchinterval(interval)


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


# More than 4 GiB

BORDER = 2**32
HUGE = BORDER + 2**20 + 48
#: Both ends, and the places where 32-bit arithmetic would wrap.
WINDOWS = [slice(at, at + 2**14) for at in (0, 2**31 - 2**13, BORDER - 2**13, HUGE - 2**14)]
KEY = bytes(range(16))


def free_memory():
    """In bytes, within any container's limit."""
    free = int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]) * 1024
    for files in ("memory.{}", "max", "current"), ("memory/memory.{}_in_bytes", "limit", "usage"):
        with contextlib.suppress(OSError, ValueError):
            paths = [Path("/sys/fs/cgroup", files[0].format(name)) for name in files[1:]]
            limit, used = (int(path.read_text()) for path in paths)
            free = min(free, limit - used)
    return free


@pytest.fixture
def huge():
    """Zeros, which take no memory until they are written, with random bytes in the windows."""
    if sys.platform != "linux" or sys.maxsize < HUGE:
        pytest.skip("needs 64-bit Linux, to tell how much memory is free")
    if (free := free_memory()) < HUGE + 2**30:
        pytest.skip(f"needs 5 GiB of free memory, and there are {free / 2**30:.1f}")
    data, rng = np.zeros(HUGE, np.uint8), np.random.default_rng(0)
    for window in WINDOWS:
        data[window] = rng.integers(0, 256, 2**14, np.uint8)
    return data


def ctr_windows(data):
    """What each window becomes in one record whose counter starts at 0."""
    modes = [ltbulk.CTR((window.start // 16).to_bytes(16, "big")) for window in WINDOWS]
    return [
        ltbulk.encrypt("gift128", data[window], KEY, mode=mode)
        for window, mode in zip(WINDOWS, modes, strict=True)
    ]


def assert_windows(result, expected):
    for window, part in zip(WINDOWS, expected, strict=True):
        assert_same(result[window], part, f"(from byte {window.start})")


@pytest.mark.large
def test_huge_array_of_blocks_in_place(huge):
    expected = [ltbulk.decrypt("gift128", huge[window], KEY) for window in WINDOWS]
    blocks = huge.reshape(-1, 16)
    ltbulk.decrypt("gift128", blocks, KEY, out=blocks)
    assert_windows(huge, expected)
    assert blocks[:: 2**8].any(axis=1).all()


@pytest.mark.large
def test_one_huge_ctr_record_in_place(huge):
    expected = ctr_windows(huge)
    ltbulk.encrypt("gift128", huge, KEY, mode=ltbulk.CTR(bytes(16)), out=huge, threads=2)
    assert_windows(huge, expected)


@pytest.mark.large
def test_huge_ragged_result(huge):
    # The record that fails makes the result go through packing.
    offsets = [0, HUGE - 40, HUGE - 30, HUGE]
    mode = ltbulk.CTR(bytes(16))
    result, status = ltbulk.try_decrypt(
        "gift128", Ragged(huge, offsets), KEY, mode=mode, key_index=[0, -1, 0], threads=1
    )
    assert status.tolist() == [Status.OK, Status.UNKNOWN_KEY, Status.OK]
    assert result.offsets.tolist() == [0, HUGE - 40, HUGE - 40, HUGE - 10]
    for window, part in zip(WINDOWS, ctr_windows(huge), strict=True):
        assert_same(result.values[window][: 2**14 - 40], part[:-40])
    assert result[2] == ltbulk.decrypt("gift128", huge[-30:].tobytes(), KEY, mode=mode)


@pytest.mark.large
@each(SIZED)
def test_offsets_on_both_sides_of_four_gibibytes(scheme, huge):
    def across_the_border(records):
        joined = Ragged.from_list(records)
        start = BORDER - len(joined.values) // 2
        values = np.zeros(len(huge), np.uint8)
        values[start : start + len(joined.values)] = joined.values
        return Ragged(values, joined.offsets + start)

    messages(scheme, mixed_lengths(600), "table").check(across_the_border)


# No memory


@contextlib.contextmanager
def address_space(spare):
    import resource

    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    usual = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + spare, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, usual)


def no_room_for_the_result():
    data, block = np.zeros((2**22, 16), np.uint8), bytes(16)
    ragged = Ragged(data.ravel(), [0, data.size])
    ids = np.zeros(2**23, np.int64)
    ring, expected = Keyring([0], [KEY]), all_digests(threads=1)
    calls = [
        lambda: ltbulk.encrypt("gift128", data, KEY),
        lambda: ltbulk.try_decrypt("gift128", ragged, KEY, mode=ltbulk.CTR(block)),
        lambda: ltbulk.cmac("gift128", data, KEY),
        *(functools.partial(ltbulk.seal, name, ragged, KEY, nonce=block) for name in AUTHENTICATED),
        lambda: ring.index(ids),
        lambda: Keyring(ids, data.reshape(len(ids), -1)),
    ]
    with address_space(spare=2**24):
        for call in calls:
            with pytest.raises(MemoryError):
                call()
    assert all_digests(threads=1) == expected


@contextlib.contextmanager
def only_small_allocations():
    """Fills the heap but for holes that are enough for Python, and too small for any scratch."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    pieces = [libc.malloc(1100) for _ in range(8000)]
    holes = sorted(pieces)[::2]
    with address_space(spare=0):
        while libc.malloc(1100):
            pass
        for hole in holes:
            libc.free(hole)
        yield


def no_room_for_scratch():
    data, block = np.zeros((3, 16), np.uint8), bytes(16)
    out, keys = untouched_like(data), np.ones((3, 16), np.uint8)
    calls = [
        *(
            functools.partial(ltbulk.encrypt, "gift128", data, keys, mode=mode, out=out)
            for mode in (None, ltbulk.ECB(), ltbulk.CBC(block), ltbulk.CTR(block))
        ),
        functools.partial(ltbulk.verify_cmac, "gift128", data, keys, block),
        *(functools.partial(ltbulk.try_unseal, n, data, keys, nonce=block) for n in AUTHENTICATED),
    ]
    expected = all_digests(threads=1)
    with only_small_allocations():
        for call in calls:
            with pytest.raises(MemoryError) as caught:
                call()
            assert "working memory" in str(caught.value)
    assert (out == UNTOUCHED).all()
    assert all_digests(threads=1) == expected


def no_room_for_a_thread():
    batch = one_key("gift64", LARGE)
    threading.stack_size(2**28)
    # Room for no thread's stack, and then for just one of the three.
    for spare in (2**27, 2**28 + 2**27):
        with address_space(spare):
            if spare < 2**28:
                with pytest.raises(RuntimeError):
                    threading.Thread().start()
            result = batch.run(threads=4)
        assert_same(result, batch.expected)
        assert threading.active_count() == 1


@needs_glibc
@pytest.mark.parametrize(
    "case", [no_room_for_the_result, no_room_for_scratch, no_room_for_a_thread]
)
def test_failed_allocation(case):
    in_new_process(case)


def test_memory_error_in_a_worker_reaches_the_caller(monkeypatch):
    run, failed = _native.Job.run, threading.Event()

    def failing_run(*arguments):
        if threading.current_thread() is threading.main_thread():
            assert failed.wait(PATIENCE)
            return run(*arguments)
        failed.set()
        raise MemoryError

    monkeypatch.setattr(_native.Job, "run", failing_run)
    with pytest.raises(MemoryError):
        one_key("gift64", LARGE).run(threads=3)


# Ctrl-C. test_threads.py sends it at an arbitrary moment; these choose the moment.


@pytest.fixture
def _ctrl_c_works():
    # A shell starts background jobs with SIGINT ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


def long_calls():
    """Each takes records and their keys, and makes a chain of each record."""
    block = bytes(16)
    yield pytest.param(
        functools.partial(ltbulk.encrypt, "gift128", mode=ltbulk.CBC(block)), id="cbc"
    )
    yield pytest.param(functools.partial(ltbulk.cmac, "gift128"), id="cmac")
    for name in AUTHENTICATED:

        def long_ad(data, keys, name=name, **options):
            return ltbulk.seal(name, data[:, :1], keys, nonce=block, ad=data, **options)

        yield pytest.param(functools.partial(ltbulk.seal, name, nonce=block), id=f"seal-{name}")
        yield pytest.param(functools.partial(ltbulk.unseal, name, nonce=block), id=f"unseal-{name}")
        yield pytest.param(long_ad, id=f"ad-{name}")


@needs_posix
@pytest.mark.usefixtures("_ctrl_c_works")
@pytest.mark.parametrize("call", list(long_calls()))
@pytest.mark.parametrize(
    ("chains", "caller_is_idle"),
    [(1, False), (3, False), (3, True)],
    ids=["alone", "with-workers", "waiting-for-workers"],
)
def test_ctrl_c_stops_every_chain(call, chains, caller_is_idle, monkeypatch):
    run, main, finished = _native.Job.run, threading.main_thread(), []
    press_ctrl_c = functools.partial(signal.pthread_kill, main.ident, signal.SIGINT)
    all_under_way, presses = threading.Barrier(chains, timeout=PATIENCE), itertools.count()

    def held_run(job, part, should_stop):
        def poll():
            """Holds the chain at its first poll, until it is told to stop."""
            all_under_way.wait()
            if next(presses) == 0:
                press_ctrl_c()
            deadline = time.monotonic() + PATIENCE
            while not should_stop() and time.monotonic() < deadline:
                time.sleep(0.001)
            return should_stop()

        if caller_is_idle and threading.current_thread() is main:
            all_under_way.wait()
            return 0
        finished.append(run(job, part, poll))
        return finished[-1]

    monkeypatch.setattr(_native.Job, "run", held_run)
    data, keys = np.zeros((chains, 2**24), np.uint8), np.ones((chains, 16), np.uint8)
    with pytest.raises(KeyboardInterrupt):
        call(data, keys, threads=chains)
    assert not finished


def test_ctrl_c_while_a_thread_is_starting_leaves_none(monkeypatch):
    before = set(threading.enumerate())

    def interrupted_wait(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    # Thread.start() ends by waiting for the new thread, which has no ident until it runs.
    monkeypatch.setattr(threading.Event, "wait", interrupted_wait)
    with pytest.raises(KeyboardInterrupt):
        _threads.run_all([lambda _: 0] * 2, 2)
    assert set(threading.enumerate()) == before


# Inputs that change. Any result or ValueError will do, but a stray access hits a guard page.


@contextlib.contextmanager
def meanwhile(action):
    """Another thread repeats the action."""
    stop, interval = threading.Event(), sys.getswitchinterval()

    def repeat():
        while not stop.is_set():
            action()

    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
            sys.setswitchinterval(interval)
        repeating.result()


def spoiled(good, limit):
    """Versions of an index or of offsets, in which `limit` is the first value out of range."""
    rng = np.random.default_rng(0)
    for wrong in (limit, limit + 64, -1, 2**32, 2**63 - 1, -(2**63), 0, limit - 1):
        for places in (slice(-1, None), slice(1), rng.integers(0, len(good), 9)):
            version = good.copy()
            version[places] = wrong
            yield version
    # These are in range, so they pass every check, but do not fit what was planned.
    yield np.sort(rng.integers(0, limit, len(good)))
    yield np.where(np.arange(len(good)) < len(good) - 1, 0, limit - 1)
    yield good // 2


def survive_changes(call, array, limit, monkeypatch):
    good, empty = array.copy(), np.empty
    versions = list(spoiled(good, limit))
    monkeypatch.setattr(np, "empty", lambda *layout: fenced(empty(*layout), "end"))
    call()

    # First at a chosen moment: after every check and plan, as C is about to read.
    for owner, method in (_native.Job, "run"), (_native.Index, "find"):
        original = getattr(owner, method)
        for version in versions:

            def late_change(*arguments, version=version, original=original):
                array[:] = version
                return original(*arguments)

            with monkeypatch.context() as patch, contextlib.suppress(ValueError):
                patch.setattr(owner, method, late_change)
                call()
            array[:] = good

    # Then while it reads. Mostly the array is good, so that calls get past the checks.
    states = itertools.cycle([state for version in versions for state in (version, *[good] * 5)])
    with meanwhile(lambda: np.copyto(array, next(states))):
        for _ in range(40):
            with contextlib.suppress(ValueError):
                call()
    array[:] = good
    call()


def fenced_ragged(records):
    joined = Ragged.from_list(records)
    return Ragged(fenced(joined.values, "end"), fenced(joined.offsets, "end"))


def fenced_messages(scheme):
    batch = messages(scheme, mixed_lengths(1100), "table")
    batch.keys, batch.iv = fenced(batch.keys, "end"), fenced(batch.iv, "end")
    batch.key_index = fenced(batch.key_index.astype(np.int64), "end")
    batch.plain, batch.secured, batch.ad = map(
        fenced_ragged, (batch.plain, batch.secured, batch.ad)
    )
    return batch


def survive_changed_offsets(call, records, monkeypatch):
    survive_changes(call, records.offsets, len(records.values) + 1, monkeypatch)


@needs_posix
@pytest.mark.parametrize("edge", ["start", "end"])
def test_key_index_of_blocks_changes(sized_name, edge, monkeypatch):
    batch = key_table(sized_name, 5000)
    batch.keys, batch.key_index = fenced(batch.keys, edge), fenced(batch.key_index, edge)
    call = functools.partial(batch.run, out=fenced(batch.data, edge))
    survive_changes(call, batch.key_index, len(batch.keys), monkeypatch)


def test_key_index_that_changes_back_is_not_reported_as_no_failures(monkeypatch):
    batch, run = key_table("gift64", 5), _native.Job.run

    def run_with_a_bad_index(*arguments):
        batch.key_index[0] = -1
        failures = run(*arguments)
        batch.key_index[0] = 0
        return failures

    monkeypatch.setattr(_native.Job, "run", run_with_a_bad_index)
    with pytest.raises(ValueError, match="key_index changed"):
        batch.run(out=batch.data)


@needs_posix
@each(SIZED)
def test_key_index_of_messages_changes(scheme, monkeypatch):
    batch = fenced_messages(scheme)
    call = functools.partial(batch.secure, batch.plain)
    if scheme in REVERSIBLE:
        call = functools.partial(batch.try_open, batch.secured)
    survive_changes(call, batch.key_index, len(batch.keys), monkeypatch)


@needs_posix
@each(SIZED)
def test_offsets_of_plaintext_change(scheme, monkeypatch):
    batch = fenced_messages(scheme)
    survive_changed_offsets(lambda: batch.secure(batch.plain), batch.plain, monkeypatch)


@needs_posix
@pytest.mark.usefixtures("eager_threads")
@each(SIZED)
def test_offsets_of_ciphertext_or_tags_change(scheme, monkeypatch):
    batch = fenced_messages(scheme)
    call = functools.partial(batch.verify, batch.plain, batch.secured, threads=2)
    if scheme in REVERSIBLE:
        call = functools.partial(batch.try_open, batch.secured, threads=2)
    survive_changed_offsets(call, batch.secured, monkeypatch)


@needs_posix
@pytest.mark.parametrize("name", AUTHENTICATED)
def test_offsets_of_ad_change(name, monkeypatch):
    ad = fenced_ragged(map(bytes, mixed_lengths(1100)))
    rows = fenced(np.zeros((len(ad), 16), np.uint8), "end")
    survive_changed_offsets(
        lambda: ltbulk.seal(name, rows, rows, nonce=rows, ad=ad), ad, monkeypatch
    )


@needs_posix
def test_looked_up_ids_change(monkeypatch):
    names = [b"device-%d" % number for number in range(3000)]
    ring = Keyring((names, range(3000)), np.ones((3000, 10), np.uint8))
    text, numbers = fenced_ragged(names), fenced(np.arange(3000, dtype=np.int64), "end")

    def call():
        rows = ring.index((text, numbers))
        assert ((rows >= -1) & (rows < len(ring))).all()

    survive_changed_offsets(call, text, monkeypatch)
    survive_changes(call, numbers, 3000, monkeypatch)
    survive_changes(call, text.values[len(text.values) % 8 :].view(np.int64), 2**62, monkeypatch)
