"""A table of keys with key_index, and the RecordError for an unknown key."""

import pickle

import numpy as np
import pytest
from helpers import (
    LARGE,
    UNTOUCHED,
    assert_same,
    key_per_block,
    key_table,
    one_key,
    refused,
    untouched_like,
)

import ltbulk

UNKNOWN_KEY = 3
INDEX_DTYPES = ["i1", "u1"] + [
    f"{order}{kind}{size}" for size in (2, 4, 8) for kind in "iu" for order in "<>"
]


def assert_unknown(batch, rows, **changes):
    """Assert that the call raises for exactly these rows, and return the error."""
    with pytest.raises(ltbulk.RecordError) as caught:
        batch.run(**changes)
    assert caught.value.rows.tolist() == rows
    assert caught.value.status.tolist() == [UNKNOWN_KEY] * len(rows)
    return caught.value


@pytest.mark.parametrize("dtype", INDEX_DTYPES)
@pytest.mark.parametrize("n", [3, 1300])
def test_integer_dtypes(dtype, n, direction):
    # For uint8 the table is long enough that an index read as signed goes wrong.
    batch = key_table("present80", n, direction, table_size=min(np.iinfo(dtype).max + 1, 1000))
    assert_same(batch.run(key_index=batch.key_index.astype(dtype)), batch.expected)


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<i4", ">u4", "<i8", ">i8"])
def test_indices_beyond_two_bytes(dtype):
    batch = key_per_block("present80", 600)
    size = min(np.iinfo(dtype).max + 1, 70_000)
    index = np.arange(size - 600, size)
    table = np.zeros((size, 10), np.uint8)
    table[index] = batch.keys
    assert_same(batch.run(keys=table, key_index=index.astype(dtype)), batch.expected)


def test_table_as_long_as_the_data_is_still_indexed(sized_name):
    batch = key_table(sized_name, 100, table_size=100)
    assert_same(batch.run(), batch.expected)


@pytest.mark.parametrize("container", [np.asarray, np.ravel, np.ndarray.tobytes])
def test_table_of_one_key(container):
    batch = one_key("present80", 100)
    table = container(batch.keys)
    index = np.zeros(100, np.int64)
    assert_same(batch.run(keys=table, key_index=index), batch.expected)
    index[7] = 1
    assert_unknown(batch, [7], keys=table, key_index=index)


def test_empty_table():
    batch = key_table("present80", 3)
    assert_unknown(batch, [0, 1, 2], keys=batch.keys[:0], key_index=np.zeros(3, np.int64))


def test_empty_table_for_no_records():
    batch = key_table("present80", 0)
    assert_same(batch.run(keys=batch.keys[:0]), batch.expected)


@pytest.mark.parametrize("dtype", INDEX_DTYPES)
def test_unknown_keys(dtype, direction):
    limits = np.iinfo(dtype)
    # Several of these would be valid if they wrapped around, lost their upper bits or overflowed
    # when multiplied by the key size.
    candidates = [100, limits.max, -1, -100, limits.min, 2**8, 2**16, 2**32, -(2**32), 2**60, 2**63]
    for value in candidates:
        if value != 0 and limits.min <= value <= limits.max:
            batch = key_table("gift128", 600, direction, table_size=100)
            index = batch.key_index.astype(dtype)
            index[555] = value
            assert_unknown(batch, [555], key_index=index)


@pytest.mark.parametrize(("dtype", "table_size"), [("i1", 300), ("<i2", 70_000), (">i2", 70_000)])
def test_negative_index_is_not_read_as_unsigned(dtype, table_size):
    batch = key_table("present80", 3)
    table = np.zeros((table_size, 10), np.uint8)
    assert_unknown(batch, [1], keys=table, key_index=np.array([0, -1, 1], dtype))


@pytest.mark.parametrize(
    ("n", "rows"),
    [
        (1, [0]),
        (5, [1, 4]),
        (1100, [0, 511, 512, 1099]),
        (1100, list(range(1100))),
        (LARGE, [LARGE - 1]),
        (LARGE, [5, LARGE // 2, LARGE - 2]),
    ],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_all_unknown_keys_are_reported_before_anything_is_written(n, rows, threads):
    batch = key_table("present80", n)
    batch.key_index[rows] = -1
    out = untouched_like(batch.data)
    assert_unknown(batch, rows, out=out, threads=threads)
    assert (out == UNTOUCHED).all()

    before = batch.data.copy()
    assert_unknown(batch, rows, out=batch.data, threads=threads)
    assert_same(batch.data, before)


def test_record_error_is_a_value_error_that_pickles():
    batch = key_table("present80", 40)
    batch.key_index[[3, 39]] = -1
    error = assert_unknown(batch, [3, 39])
    assert isinstance(error, ValueError)

    copy = pickle.loads(pickle.dumps(error))
    assert type(copy) is type(error) is ltbulk.RecordError
    assert str(copy) == str(error)
    assert_same(copy.rows, error.rows)
    assert_same(copy.status, error.status)


@pytest.mark.parametrize(
    "index",
    [
        pytest.param(np.zeros(7, bool), id="bool"),
        pytest.param(np.zeros(7, np.float64), id="float"),
        pytest.param(np.zeros(7, "m8[s]"), id="timedelta"),
        pytest.param(np.zeros(7, object), id="object"),
        pytest.param(np.array(["0"] * 7), id="text"),
        pytest.param(np.zeros((7, 1), np.int64), id="column"),
        pytest.param(np.array(0), id="0-d"),
        pytest.param(0, id="int"),
        pytest.param(np.ma.array(np.zeros(7, np.int64), mask=True), id="masked"),
    ],
)
def test_index_of_the_wrong_kind(index):
    with refused("key_index"):
        key_table("present80", 7).run(key_index=index)


@pytest.mark.parametrize("count", [0, 1, 6, 9])
def test_index_of_the_wrong_length(count):
    with refused("key_index", 7, count):
        key_table("present80", 7).run(key_index=np.zeros(count, np.int64))
