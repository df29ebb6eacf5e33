"""What whole messages cost on one thread, mostly in units of one block's time in a bulk call.

python -m benchmarks.messages [SECTION ...] [--backend NAME]
"""

import functools
import tracemalloc
from typing import Any

import numpy as np

import ltbulk
from ltbulk import _native
from ltbulk._arrays.cipher import find_cipher

from .report import report, row
from .suite.workloads import BLOCK_CIPHERS, bulk_call, ragged, rows, short_sizes
from .timing import Call, in_turns, ratio

RECORDS = 200_000


def _call(function: Any, name: str, data: Any, backend: str, **options: Any) -> Call:
    keys = rows(len(data), ltbulk.Cipher(name).key_size)
    return functools.partial(function, name, data, keys, threads=1, backend=backend, **options)


def _unseal(data: Any, backend: str, ad: Any = None) -> Call:
    keys = rows(len(data), 16)
    options = {"nonce": rows(len(data), 16), "ad": ad, "threads": 1, "backend": backend}
    sealed = ltbulk.seal("gift-cofb", data, keys, **options)
    return functools.partial(ltbulk.unseal, "gift-cofb", sealed, keys, **options)


def _decrypt(name: str, data: Any, mode: Any, backend: str) -> Call:
    keys = rows(len(data), ltbulk.Cipher(name).key_size)
    received = ltbulk.encrypt(name, data, keys, mode=mode)
    return functools.partial(
        ltbulk.decrypt, name, received, keys, mode=mode, threads=1, backend=backend
    )


def _in_blocks(call: Call, name: str, blocks: int, backend: str) -> float:
    return ratio(*in_turns([call, bulk_call(name, blocks, backend=backend)], 1.5))


def cofb(backend: str) -> None:
    """gift-cofb with a key per message, in gift128 blocks per message."""
    row("", "unseal", "seal")
    fixed, ad = rows(RECORDS, 16), rows(RECORDS, 16)
    for label, data, calls in (
        ("16 + 16 of ad", fixed, 3),
        ("the same, Ragged", ragged(np.full(RECORDS, 16)), 3),
        ("1-64 + 16 of ad", ragged(short_sizes(RECORDS)), 4),
    ):
        seal = _call(ltbulk.seal, "gift-cofb", data, backend, nonce=rows(RECORDS, 16), ad=ad)
        both = (_unseal(data, backend, ad), seal)
        row(
            label, *(calls * _in_blocks(call, "gift128", calls * RECORDS, backend) for call in both)
        )
    long = _unseal(rows(1, 16 << 20), backend)
    row("16 MiB, a block", _in_blocks(long, "gift128", 1 << 20, backend))


def streams(backend: str) -> None:
    """Decrypting records of 1 to 64 bytes, and one of 16 MiB into `out`, per block."""
    row("", "CTR", "CBC", "CBC, PKCS#7", "CTR, long")
    for name in BLOCK_CIPHERS:
        size = ltbulk.Cipher(name).block_size
        sizes, ivs, long = short_sizes(RECORDS), rows(RECORDS, size), rows(1, 16 << 20)
        blocks = -(-sizes // size)
        padded = ltbulk.CBC(ivs, padding="pkcs7")
        cases = [
            (_decrypt(name, ragged(sizes), ltbulk.CTR(ivs), backend), blocks.sum()),
            (_decrypt(name, ragged(blocks * size), ltbulk.CBC(ivs), backend), blocks.sum()),
            (_decrypt(name, ragged(sizes), padded, backend), (sizes // size + 1).sum()),
            (
                _call(
                    ltbulk.decrypt, name, long, backend, mode=ltbulk.CTR(ivs[0]), out=long.copy()
                ),
                long.size // size,
            ),
        ]
        row(name, *(_in_blocks(call, name, int(count), backend) for call, count in cases))


def stragglers(backend: str) -> None:
    """One record of 1 MiB among 100,000 short ones, over the two run apart."""
    short = short_sizes(100_000)
    batches = [ragged(sizes) for sizes in (np.insert(short, 50_000, 1 << 20), short, [1 << 20])]
    row("gift-cofb", ratio(*in_turns([_unseal(data, backend) for data in batches], 2)))
    for name in ("gift64", "gift128", "present80", "fantomas"):
        calls = [_call(ltbulk.cmac, name, data, backend) for data in batches]
        row(f"{name} CMAC", ratio(*in_turns(calls, 2)))


def crossover(backend: str) -> None:
    """How many CMAC chains the narrow kernel runs in the time of a tile, and the limit in use."""
    row("", "measured", "in use")
    for name in BLOCK_CIPHERS:
        if limit := _native.narrow_limit(backend, find_cipher(name)):
            narrow, wide = (
                _call(ltbulk.cmac, name, rows(n, 4096), backend) for n in (limit, limit + 1)
            )
            row(name, limit * ratio(*in_turns([wide, narrow], 1)), limit)


def memory(backend: str) -> None:
    """Peak bytes per record beyond the result, for a million records of 1 to 64 bytes."""
    data, ivs = ragged(short_sizes(1_000_000)), rows(1_000_000, 16)
    for label, call in (
        ("gift-cofb", _unseal(data, backend)),
        ("CTR", _decrypt("gift128", data, ltbulk.CTR(ivs), backend)),
        ("CBC, PKCS#7", _decrypt("gift128", data, ltbulk.CBC(ivs, padding="pkcs7"), backend)),
        ("CMAC", _call(ltbulk.cmac, "gift128", data, backend)),
    ):
        # This sees every array, but not C's scratch, which does not grow with the records.
        tracemalloc.start()
        result: Any = call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        parts = (result.values, result.offsets) if isinstance(result, ltbulk.Ragged) else (result,)
        row(label, (peak - sum(part.nbytes for part in parts)) / len(data))


if __name__ == "__main__":
    report(__doc__, [cofb, streams, stragglers, crossover, memory])
