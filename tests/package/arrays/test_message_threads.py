"""Threads share out records, or slices of a few long ones, without changing any answer."""

import numpy as np
import pytest
from helpers import as_rows
from messages import (
    AEADS,
    REVERSIBLE,
    SIZED,
    assert_records,
    each,
    flipped,
    messages,
    mixed_lengths,
    schemes,
)

import ltbulk
from ltbulk import Ragged, Status
from ltbulk._arrays import threads as _threads

pytestmark = pytest.mark.usefixtures("eager_threads")

LONG = 17_001  # each of two slices spans a tile
SAME_SIZE = schemes(["present80", "gift128"], ["ecb", "cbc", "ctr"])


@each(SIZED)
def test_many_records(scheme, backend):
    options = {"threads": 3, "backend": backend}
    messages(scheme, mixed_lengths(1100), "table").check(**options)
    messages(scheme, [21] * 1100).check(as_rows, **options)


@each(schemes(["present80", "gift128"], ["ecb-pkcs7", "cbc", "ctr", "aead"]))
@pytest.mark.parametrize("threads", [2, 7])
def test_a_few_long_records(scheme, threads, backend):
    options = {"threads": threads, "backend": backend}
    messages(scheme, [LONG]).check(as_rows, **options)
    messages(scheme, [5, LONG, 0, 16, 300, 33], "table").check(**options)


@each(REVERSIBLE)
def test_slices_of_short_records(scheme):
    for length in (16, 17, 24, 32, 47, 48, 64, 65, 96):
        batch = messages(scheme, [length] * 2)
        batch.check(note=f"({length})", threads=3)
        batch.check(as_rows, f"({length})", threads=4)


@each(SAME_SIZE)
def test_one_record_is_shared_out(scheme, monkeypatch):
    run_all, counts = _threads.run_all, []

    def counted(tasks, threads):
        counts.append(len(tasks))
        return run_all(tasks, threads)

    batch = messages(scheme, [LONG])
    monkeypatch.setattr(_threads, "run_all", counted)
    assert batch.open(batch.secured[0], threads=3) == batch.plain[0]
    assert counts == [3]


@each(SAME_SIZE)
@pytest.mark.parametrize(("width", "n"), [(LONG, 1), (300, 3), (21, 1100)])
def test_in_place(scheme, width, n):
    batch = messages(scheme, [width] * n)
    data = as_rows(batch.plain)
    assert_records(batch.secure(data, out=data, threads=3), batch.secured)
    assert_records(batch.open(data, out=data, threads=3), batch.plain)


@each(REVERSIBLE)
@pytest.mark.parametrize("pack", [as_rows, Ragged.from_list])
@pytest.mark.parametrize("n", [3, 200])
def test_unknown_key(scheme, pack, n):
    batch = messages(scheme, [300] * n, "table")
    batch.key_index[n - 2] = -1
    result, status = batch.try_open(pack(batch.secured), threads=3)
    assert status.tolist() == [Status.OK] * (n - 2) + [Status.UNKNOWN_KEY, Status.OK]
    batch.plain[n - 2] = bytes(result.shape[1]) if isinstance(result, np.ndarray) else b""
    assert_records(result, batch.plain)


@each(AEADS)
def test_forgeries_in_every_thread(scheme):
    batch = messages(scheme, mixed_lengths(1100))
    for row in range(0, 1100, 7):
        batch.secured[row], batch.plain[row] = flipped(batch.secured[row], -1), b""
    assert_records(batch.try_open(batch.secured, threads=4).data, batch.plain)
    with pytest.raises(ltbulk.AuthenticationError) as caught:
        batch.open(batch.secured, threads=4)
    assert caught.value.rows.tolist() == list(range(0, 1100, 7))
