"""Inputs of more than 4 GiB."""

import contextlib
import sys
from pathlib import Path

import numpy as np
import pytest
from conditions import KEY
from helpers import assert_same
from messages import SIZED, each, messages, mixed_lengths

import ltbulk
from ltbulk import Ragged, Status

pytestmark = pytest.mark.usefixtures("no_thread_is_left")


BORDER = 2**32
HUGE = BORDER + 2**20 + 48
#: Both ends, and the places where 32-bit arithmetic would wrap.
WINDOWS = [slice(at, at + 2**14) for at in (0, 2**31 - 2**13, BORDER - 2**13, HUGE - 2**14)]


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
