"""CMAC's tags: their sizes, and checking them."""

import numpy as np
import pytest
from helpers import as_rows, assert_same, refused
from messages import each, flipped, messages, mixed_lengths, schemes

from ltbulk import Ragged

pytestmark = each(schemes(["present80", "gift128"], ["cmac"]))


@pytest.mark.parametrize("pack", [as_rows, list])
def test_every_tag_size(scheme, pack, backend):
    batch = messages(scheme, [19] * 70 if pack is as_rows else mixed_lengths(70))
    for size in range(4, scheme.block + 1):
        options = {"tag_size": size, "backend": backend}
        tags = as_rows(batch.secured)[:, :size].copy()
        assert_same(batch.secure(pack(batch.plain), **options), tags)
        tags[::3, -1] ^= 1
        assert_same(batch.verify(pack(batch.plain), tags, **options), np.arange(70) % 3 != 0)


@pytest.mark.parametrize("pack", [as_rows, Ragged.from_list])
def test_every_flipped_bit_is_caught(scheme, pack, backend):
    batch = messages(scheme, [21])
    data, tag = batch.plain[0], batch.secured[0]
    forged = [(flipped(data, bit), tag) for bit in range(8 * len(data))]
    forged += [(data, flipped(tag, bit)) for bit in range(8 * len(tag))]
    cases = [case for forgery in forged for case in (forgery, (data, tag))]
    verdicts = batch.verify(*map(pack, zip(*cases, strict=True)), backend=backend)
    assert verdicts.tolist() == [False, True] * len(forged)


@pytest.mark.parametrize("pack", [list, Ragged.from_list])
@pytest.mark.parametrize("tag_size", [None, 4])
def test_a_tag_of_the_wrong_size_is_false(scheme, pack, tag_size):
    batch = messages(scheme, [21])
    tags = [(batch.secured[0] + bytes(3))[:size] for size in range(scheme.block + 3)]
    expected = [len(tag) == (tag_size or scheme.block) for tag in tags]
    assert batch.verify(batch.plain * len(tags), pack(tags), tag_size=tag_size).tolist() == expected
    alone = [batch.verify(batch.plain, pack([tag]), tag_size=tag_size)[0] for tag in tags]
    assert alone == expected


def test_tag_size_is_never_taken_from_the_tags(scheme):
    batch = messages(scheme, [21])
    for tags in (as_rows(batch.secured)[:, :4], batch.secured[0][:4]):
        with refused("tags", scheme.block, 4):
            batch.verify(batch.plain, tags)


def test_one_tag_for_all(scheme):
    batch = messages(scheme, [21])
    data = [batch.plain[0], b"other", batch.plain[0]]
    assert batch.verify(data, batch.secured[0]).tolist() == [True, False, True]
    with refused("tags", 2, 3):
        batch.verify(data, batch.secured * 2)


def test_flat_data_is_one_record(scheme):
    batch = messages(scheme, [32])
    assert batch.secure(batch.plain[0]) == batch.secured[0]
    assert_same(batch.secure(as_rows(batch.plain)[0]), as_rows(batch.secured))
    assert_same(batch.verify(batch.plain[0], batch.secured[0]), np.array([True]))


def test_impossible_tag_size(scheme):
    batch = messages(scheme, [21])
    for size in (-1, 0, 3, scheme.block + 1, 4.0, "4"):
        with refused("tag_size"):
            batch.secure(batch.plain, tag_size=size)
        with refused("tag_size"):
            batch.verify(batch.plain, batch.secured, tag_size=size)
