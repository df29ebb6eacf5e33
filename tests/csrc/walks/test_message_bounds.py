"""The modes move bytes in wide bursts, none of which may leave the caller's buffers."""

import os

import numpy as np
import pytest
from helpers import as_rows, fenced
from messages import SIZED, assert_records, each, messages, schemes

from ltbulk import Ragged

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs mprotect"),
    pytest.mark.parametrize("edge", ["start", "end"]),
]


def check_fenced(batch, edge, ragged, backend):
    def pack(records):
        if not ragged:
            return fenced(as_rows(records), edge)
        joined = Ragged.from_list(records)
        return Ragged(fenced(joined.values, edge), fenced(joined.offsets, edge))

    others = {"keys": fenced(batch.keys, edge), "iv": fenced(batch.iv, edge)}
    if batch.key_index is not None:
        others["key_index"] = fenced(batch.key_index, edge)
    batch.check(pack, f"(last has {len(batch.plain[-1])} bytes)", **others, backend=backend)


@each(SIZED)
def test_every_tail_length(scheme, edge):
    # The code that reads tails is the same for all back ends. Bursts are up to 64 bytes long.
    for length in sorted({scheme.fit(length) for length in range(82)}):
        ads = [length] * 2 if scheme.authenticated else None
        check_fenced(messages(scheme, [70, length], ad_lengths=ads), edge, True, None)
        if length < 34:
            check_fenced(messages(scheme, [length] * 2, ad_lengths=ads), edge, False, None)


@each(SIZED)
def test_whole_tiles(scheme, edge, backend):
    for keying, n in (("each", 512), ("table", 515)):
        for ragged in (False, True):
            check_fenced(messages(scheme, [5] * n, keying), edge, ragged, backend)


@each(schemes(["present80", "gift128"], ["ecb", "cbc", "ctr"]))
def test_out(scheme, edge, backend):
    for length in sorted({scheme.fit(length) for length in range(1, 34)}):
        batch = messages(scheme, [length] * 3)
        out = fenced(np.zeros((3, length), np.uint8), edge)
        assert_records(batch.secure(as_rows(batch.plain), out=out, backend=backend), batch.secured)
        assert_records(batch.open(out, out=out, backend=backend), batch.plain)


@each(schemes(["present80", "gift128"], ["cmac"]))
def test_short_tags(scheme, edge):
    batch = messages(scheme, [5] * 3)
    for size in range(4, scheme.block + 1):
        tags = fenced(as_rows(batch.secured)[:, :size], edge)
        assert batch.verify(batch.plain, tags, tag_size=size).all()


@each(SIZED)
def test_results_that_the_package_allocates(scheme, edge, monkeypatch):
    empty, fences = np.empty, []

    def fenced_empty(*arguments):
        fences.append(fenced(empty(*arguments), edge))
        return fences[-1]

    batches = [messages(scheme, [70, length]) for length in range(0, 82, 3)]
    fixed = [messages(scheme, [length] * 3) for length in range(1, 18)]
    monkeypatch.setattr(np, "empty", fenced_empty)
    for batch in batches:
        batch.check()
    for batch in fixed:
        batch.check(as_rows)
    assert fences
