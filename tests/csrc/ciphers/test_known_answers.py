"""Published vectors and the answers of public implementations, on every back end."""

import numpy as np
from helpers import as_rows, assert_same
from known_answers import BLOCKS

import ltbulk


def test_single_blocks(name, backend):
    for key, plaintext, ciphertext in BLOCKS[name]:
        assert ltbulk.encrypt(name, plaintext, key, backend=backend) == ciphertext
        assert ltbulk.decrypt(name, ciphertext, key, backend=backend) == plaintext


def test_every_vector_in_every_lane(name, backend):
    # Short calls may take a narrow kernel, so the vectors are repeated to fill the widest tile.
    columns = [as_rows(column) for column in zip(*BLOCKS[name], strict=True)]
    count = len(BLOCKS[name])
    for shift in range(count):
        picks = (np.arange(512) + shift) % count
        keys, plain, encrypted = (column[picks] for column in columns)
        assert_same(ltbulk.encrypt(name, plain, keys, backend=backend), encrypted)
        assert_same(ltbulk.decrypt(name, encrypted, keys, backend=backend), plain)


def test_full_tiles_under_one_key(name, backend):
    for key, plaintext, ciphertext in BLOCKS[name]:
        assert ltbulk.encrypt(name, plaintext * 513, key, backend=backend) == ciphertext * 513
        assert ltbulk.decrypt(name, ciphertext * 513, key, backend=backend) == plaintext * 513
