"""What `compare` times: ltbulk, and the things to hold it against."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

import ltbulk

from .baselines import FANTOMAS_SCALAR, FANTOMAS_SHUFFLE, TABLES, Baseline
from .suite.workloads import bulk_call, rows
from .timing import Call

BATCH = 1 << 16
# Slow contenders gain nothing from a large batch, and a small one keeps the turns short.
SCALAR_BATCH = 1 << 12
PYTHON_BATCH = 1 << 8


@dataclass
class Contender:
    label: str
    call: Call | None  # None if this CPU cannot run it
    blocks: int = BATCH
    nanoseconds: float = math.nan  # per block, once measured


@dataclass
class Group:
    """ltbulk on one cipher, and rivals with blocks of that size."""

    title: str
    cipher: str
    ours: Contender
    rivals: list[Contender]


def _ltbulk(name: str, backend: str, label: str = "ltbulk") -> Contender:
    usable = backend in ltbulk.backends()
    return Contender(label, bulk_call(name, BATCH, backend=backend) if usable else None)


def _baseline(baseline: Baseline, count: int) -> Contender:
    cipher = ltbulk.Cipher(baseline.cipher)
    data, keys = rows(count, cipher.block_size), rows(count, cipher.key_size)
    out = np.zeros_like(data)
    call = baseline.call(out, data, keys)
    call()
    if not np.array_equal(out, ltbulk.decrypt(cipher, data, keys, threads=1)):
        raise RuntimeError(f"{cipher.name}, {baseline.label}: the result differs from ltbulk's")
    return Contender(baseline.label, call, count)


def aes_per_record() -> Contender:
    records = [(row[:16].tobytes(), row[16:].tobytes()) for row in rows(PYTHON_BATCH, 32)]

    def decrypt_each() -> list[bytes]:
        ecb = modes.ECB()
        return [
            Cipher(algorithms.AES(key), ecb).decryptor().update(block) for key, block in records
        ]

    return Contender("cryptography AES, key per record", decrypt_each, PYTHON_BATCH)


def _aes_in_bulk() -> Contender:
    decryptor = Cipher(algorithms.AES(rows(1, 16).tobytes()), modes.ECB()).decryptor()
    data, out = rows(BATCH, 16).tobytes(), bytearray(16 * (BATCH + 1))
    return Contender(
        "cryptography AES, one key", functools.partial(decryptor.update_into, data, out)
    )


def _memory_copy() -> Contender:
    return Contender("memory copy", functools.partial(np.copyto, rows(BATCH, 16), rows(BATCH, 16)))


def yardsticks(backend: str) -> Group:
    rivals = [aes_per_record(), _aes_in_bulk(), _memory_copy()]
    return Group("16-byte blocks", "gift128", _ltbulk("gift128", backend, "ltbulk gift128"), rivals)


def table_ciphers(backend: str) -> list[Group]:
    return [
        Group(
            each.cipher, each.cipher, _ltbulk(each.cipher, backend), [_baseline(each, SCALAR_BATCH)]
        )
        for each in TABLES
    ]


def fantomas(backend: str) -> Group:
    gfni = "avx512gfni"
    rivals = [
        *(_baseline(each, SCALAR_BATCH) for each in FANTOMAS_SCALAR),
        *(_baseline(each, BATCH) for each in FANTOMAS_SHUFFLE),
        *(
            _ltbulk("fantomas", each, f"ltbulk bitsliced, {each}")
            for each in ltbulk.backends()
            if each != gfni
        ),
        _ltbulk("fantomas", gfni, f"ltbulk GFNI, {gfni}"),
    ]
    return Group("fantomas", "fantomas", _ltbulk("fantomas", backend), rivals)
