"""Inputs chosen by Hypothesis, against the reference, on every back end."""

import numpy as np
import pytest
from helpers import BLOCK_CIPHERS, DIRECTIONS, KEYINGS, Batch, as_rows, assert_same
from hypothesis import given
from hypothesis import strategies as st
from reference import CIPHERS

import ltbulk

pytestmark = pytest.mark.parametrize("name", BLOCK_CIPHERS)

directions = st.sampled_from(DIRECTIONS)
counts = st.integers(1, 40) | st.integers(41, 1500)


def binary(size):
    return st.binary(min_size=size, max_size=size)


@given(draws=st.data(), direction=directions, n=counts)
def test_any_keys_and_blocks(name, draws, direction, n):
    cipher = CIPHERS[name]
    pair = st.tuples(binary(cipher.key_size), binary(cipher.block_size))
    pairs = draws.draw(st.lists(pair, min_size=1, max_size=4))
    answers = [getattr(cipher, direction)(key, block) for key, block in pairs]

    # The reference is slow, so a few pairs are scattered over all the rows.
    picks = np.random.default_rng(n).integers(0, len(pairs), n)
    keys, data = (as_rows(column)[picks] for column in zip(*pairs, strict=True))
    batch = Batch(name, direction, data, keys, as_rows(answers)[picks])
    for backend in ltbulk.backends():
        assert_same(batch.run(backend=backend), batch.expected, backend)


@given(keying=st.sampled_from(KEYINGS), direction=directions, n=counts, in_place=st.booleans())
def test_any_number_of_blocks(name, keying, direction, n, in_place):
    batch = keying(name, n, direction)
    for backend in ltbulk.backends():
        data = batch.data.copy()
        result = batch.run(data=data, out=data if in_place else None, backend=backend)
        assert_same(result, batch.expected, backend)
