"""The Ragged container, and offsets that cannot be right."""

import pickle

import numpy as np
import pytest
from helpers import refused
from messages import COFB, SIZED, Scheme, each, messages

import ltbulk
from ltbulk import Ragged

RECORDS = [b"ab", b"", b"c\0", b"defg"]


def test_layout_is_arrows():
    ragged = Ragged.from_list(RECORDS)
    assert (ragged.values.dtype, ragged.values.tobytes()) == (np.uint8, b"abc\0defg")
    assert ragged.offsets.tolist() == [0, 2, 2, 4, 8]
    assert len(ragged) == 4
    assert ragged.tolist() == list(ragged) == RECORDS


def test_indexing():
    ragged = Ragged(b"..abc\0defg..", [2, 4, 4, 6, 10])
    assert [ragged[i] for i in range(-4, 4)] == RECORDS * 2
    for index in (4, -5):
        with pytest.raises(IndexError):
            ragged[index]
    for part in np.s_[:, 1:3, 3:1, 9:, -2:, ::2, ::-1]:
        assert ragged[part].tolist() == RECORDS[part]


def test_no_records():
    assert Ragged.from_list([]).tolist() == Ragged(b"abc", [3]).tolist() == []


def test_contiguous_arrays_are_not_copied():
    values, offsets = np.zeros(8, np.uint8), np.array([0, 8], np.int64)
    ragged = Ragged(values, offsets)
    assert np.shares_memory(ragged.values, values)
    assert np.shares_memory(ragged.offsets, offsets)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", ">i8", "u8"])
def test_any_integer_offsets_and_strided_arrays(dtype):
    batch = messages(Scheme("gift128", "ctr"), [3, 0, 20])

    def pack(records):
        ragged = Ragged.from_list(records)
        return Ragged(ragged.values.repeat(2)[::2], ragged.offsets.astype(dtype).repeat(2)[::2])

    batch.check(pack)


def test_pickle_holds_only_the_records():
    pickled = pickle.dumps(Ragged.from_list([b"hidden", b"shown", b"hidden"])[1:2])
    assert pickle.loads(pickled).tolist() == [b"shown"]
    assert b"hidden" not in pickled


@pytest.mark.parametrize(
    "offsets",
    [
        [],
        [0, 9],
        [9],
        [-1, 4],
        [0, 5, 4, 8],
        [0, 2**40, 8],
        [[0, 8]],
        [0.0, 8.0],
        [False, True],
        np.array([0, 5, 4], np.uint8),
        np.array([0, 2**64 - 1], np.uint64),
        np.array([0, 2**63 - 1, -(2**63), 0]),
        8,
    ],
    ids=str,
)
def test_bad_offsets(offsets):
    with refused("offsets"):
        Ragged(bytes(8), offsets)


@pytest.mark.parametrize("values", ["ab", 2, np.zeros(2, np.int32), np.zeros((2, 1), np.uint8)])
def test_bad_values(values):
    with refused("values"):
        Ragged(values, [0, 2])


@pytest.mark.parametrize("records", [b"ab", "ab", ["ab"], [b"a", None], [3], [[1, 2]]], ids=repr)
def test_bad_records(records):
    with pytest.raises(TypeError):
        Ragged.from_list(records)


def spoiled(records):
    """The records, with offsets that were changed after they were checked."""
    n = len(records)
    for position, value in [(0, -1), (n, 2**40), (n, -1), (n // 2, 2**62), (n // 2, -(2**63))]:
        ragged = Ragged.from_list(records)
        ragged.offsets[position] = value
        yield ragged
    ragged = Ragged.from_list(records)
    ragged.offsets[n] += 1
    yield ragged


@each(SIZED)
@pytest.mark.parametrize("n", [1, 3, 600])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.usefixtures("eager_threads")
def test_offsets_of_data_changed_later(scheme, n, threads):
    batch = messages(scheme, [32] * n)
    for data in spoiled(batch.plain):
        with refused("offsets"):
            batch.secure(data, threads=threads)
        if scheme.mode == "cmac":
            with refused("offsets"):
                batch.verify(data, batch.secured, threads=threads)
        else:
            with refused("offsets"):
                batch.try_open(data, threads=threads)


@pytest.mark.parametrize("n", [1, 3, 600])
@pytest.mark.parametrize("argument", ["ad", "iv", "keys", "tags"])
def test_offsets_of_other_arguments_changed_later(argument, n):
    batch = messages(Scheme("gift128", "cmac") if argument == "tags" else COFB, [32] * n)

    def call(value):
        if argument == "tags":
            return batch.verify(batch.plain, value)
        return batch.try_open(batch.secured, **{argument: value})

    records = batch.secured if argument == "tags" else getattr(batch, argument)
    for value in spoiled(list(records)):
        with refused("(offsets|keys|nonce)"):
            call(value)


def test_negative_offsets_of_keys_do_not_wrap_around():
    keys = Ragged(bytes(range(64)), np.array([0, 16, 32]))
    keys.offsets[:] -= 48
    with refused("(offsets|keys)"):
        ltbulk.encrypt("gift128", bytes(32), keys)
