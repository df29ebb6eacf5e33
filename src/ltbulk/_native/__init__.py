"""The one module that touches CFFI. csrc/ltbulk.h and its includes document what it calls."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._cffi import ffi, lib
from ._errors import changed_offsets

SINGLE_BLOCK: int = lib.LTBULK_SINGLE_BLOCK
ECB: int = lib.LTBULK_ECB
CBC: int = lib.LTBULK_CBC
CTR: int = lib.LTBULK_CTR
CMAC: int = lib.LTBULK_CMAC
SPEC_ORDER: int = lib.LTBULK_SPEC_ORDER
REVERSED: int = lib.LTBULK_REVERSED
ORDERS: dict[str, int] = {"spec": SPEC_ORDER, "reversed": REVERSED, "swap16": lib.LTBULK_SWAP16}
ENCODINGS: dict[str, int] = {"hex": lib.LTBULK_HEX, "base64": lib.LTBULK_BASE64}

_SEED_SIZE = 32
_BYTES = ffi.typeof("uint8_t[]")
_OFFSETS = ffi.typeof("int64_t[]")
_JOB = ffi.typeof("struct ltbulk_job *")
_PART = ffi.typeof("struct ltbulk_part *")


class CipherInfo(NamedTuple):
    place: int
    name: str
    key_size: int
    block_size: int
    mode: int  # SINGLE_BLOCK, unless the cipher is an authenticated one
    key_order: int = SPEC_ORDER
    block_order: int = SPEC_ORDER
    shares: int = 1


def _listed(entry: Callable[[int], Any]) -> Iterator[tuple[int, Any]]:
    return enumerate(itertools.takewhile(bool, map(entry, itertools.count())))


CIPHERS = [
    CipherInfo(place, ffi.string(c.name).decode(), c.key_size, c.block_size, c.mode)
    for place, c in _listed(lib.ltbulk_cipher)
]
#: Name to place, fastest first.
BACKENDS: dict[str, int] = {
    ffi.string(name).decode(): place for place, name in _listed(lib.ltbulk_backend_name)
}
USABLE_BACKENDS = {name: at for name, at in BACKENDS.items() if lib.ltbulk_backend_usable(at)}


def lanes(backend: str, cipher: CipherInfo) -> int:
    """The number of blocks in a tile."""
    return int(lib.ltbulk_lanes(BACKENDS[backend], cipher.place))


def narrow_limit(backend: str, cipher: CipherInfo) -> int:
    """Up to this many blocks go to the cipher's narrow kernel."""
    return int(lib.ltbulk_narrow_limit(BACKENDS[backend], cipher.place))


def can_mask(cipher: CipherInfo, shares: int) -> bool:
    return bool(lib.ltbulk_can_mask(cipher.place, shares))


def generate(backend: str, out: NDArray[np.uint8], seed: bytes, first: int, steps: int) -> int:
    """Fills ``out`` from the generator of masks, if it has room. Returns the size of a word."""
    if len(seed) != _SEED_SIZE:
        _checked(lib.LTBULK_BAD_JOB)
    buffer = ffi.from_buffer(_BYTES, out, True)
    return int(lib.ltbulk_generate(BACKENDS[backend], buffer, len(buffer), seed, first, steps))


class Part(NamedTuple):
    """Records ``first`` to ``stop``, or one slice of each of them."""

    first: int
    stop: int
    slice: int = 0
    slices: int = 1


_raised_in_poll = threading.local()


def _keep_exception(_: type, error: BaseException, __: TracebackType | None) -> None:
    _raised_in_poll.error = error


def _poll(should_stop: Any) -> bool:
    # Entering Python is also what lets signal handlers run during a long call.
    return should_stop != ffi.NULL and bool(ffi.from_handle(should_stop)())


ffi.def_extern(name="ltbulk_poll", error=1, onerror=_keep_exception)(_poll)


def _checked(result: int) -> int:
    if result >= 0:
        return result
    if result == lib.LTBULK_NO_MEMORY:
        raise MemoryError("could not allocate working memory for the cipher")
    if result == lib.LTBULK_BAD_OFFSETS:
        raise changed_offsets()
    if result == lib.LTBULK_INTERRUPTED:
        raise vars(_raised_in_poll).pop("error", KeyboardInterrupt())
    raise ValueError("the arguments changed size during the call")


def run_blocks(backend: int, cipher: int, decrypt: bool, out: Any, data: Any, keys: Any) -> bool:
    """A whole job on single blocks. False, with nothing written, if the buffers will not do."""
    try:
        to = ffi.from_buffer(_BYTES, out, True)
        blocks, rows = ffi.from_buffer(_BYTES, data), ffi.from_buffer(_BYTES, keys)
    except ValueError:
        return False
    result: int = lib.ltbulk_run_blocks(
        backend, cipher, decrypt, to, len(to), blocks, len(blocks), rows, len(rows)
    )
    return result == 0


class Job:
    """A ``struct ltbulk_job``, and the buffers that it points into.

    Holding a buffer keeps its memory alive, and keeps its owner from resizing it.
    """

    __slots__ = ("_buffers", "_job")

    def __init__(self, fields: dict[str, int]) -> None:
        self._job = ffi.new(_JOB, fields)
        self._buffers: list[object] = []

    def _hold(self, kind: Any, array: NDArray[Any], writable: bool = False) -> Any:
        buffer = ffi.from_buffer(kind, array, writable)
        self._buffers.append(buffer)
        return buffer

    def set_rows(self, name: str, rows: NDArray[Any], width: int, repeated: bool = False) -> None:
        """Points a column at rows of one width, or at one row that all records share."""
        buffer = self._hold(_BYTES, rows, name == "out")
        setattr(self._job, name, (buffer, len(buffer), ffi.NULL, width, 0 if repeated else width))

    def set_ragged(self, name: str, values: NDArray[Any], offsets: NDArray[np.int64]) -> None:
        buffer = self._hold(_BYTES, values, name == "out")
        borders = self._hold(_OFFSETS, offsets, name == "out")
        if len(borders) <= self._job.count:
            _checked(lib.LTBULK_BAD_JOB)
        setattr(self._job, name, (buffer, len(buffer), borders, 0, 0))

    def set_key_index(self, index: NDArray[np.integer], key_count: int) -> None:
        buffer, size = self._hold(_BYTES, index), index.itemsize
        if len(buffer) != self._job.count * size:
            _checked(lib.LTBULK_BAD_JOB)
        # C reads them as unsigned, so negative ones must lie beyond the table.
        if index.dtype.kind == "i":
            key_count = min(key_count, 1 << (8 * size - 1))
        self._job.key_index, self._job.key_index_size = buffer, size
        self._job.key_index_swapped = not index.dtype.isnative
        self._job.key_count = key_count

    def set_out_order(self, order: int) -> None:
        self._job.out_order = order

    def new_status(self) -> NDArray[np.uint8]:
        status = np.zeros(self._job.count, np.uint8)
        self._job.status = self._hold(_BYTES, status, True)
        return status

    def result_size(self, size: int) -> int:
        """The room that the result of such a record needs; negative if there can be none."""
        return int(lib.ltbulk_result_size(self._job, size))

    def can_slice(self) -> bool:
        return bool(lib.ltbulk_can_slice(self._job))

    def plan(self) -> int:
        return _checked(lib.ltbulk_plan(self._job))

    def run(self, part: Part, should_stop: Callable[[], bool] | None = None) -> int:
        handle = ffi.NULL if should_stop is None else ffi.new_handle(should_stop)
        # Every run has a seed of its own, so neither threads nor forked children share masks.
        seed = ffi.from_buffer(_BYTES, os.urandom(_SEED_SIZE)) if self._job.shares > 1 else ffi.NULL
        piece = ffi.new(_PART, (*part, lib.ltbulk_poll, handle, seed))
        return _checked(lib.ltbulk_run(self._job, piece))

    def pack(self) -> int:
        return _checked(lib.ltbulk_pack(self._job))


#: A column's bytes and offsets, or None with 8-byte numbers or with rows of bytes.
Buffers = tuple[NDArray[Any], NDArray[np.int64] | None]


def _columns(columns: list[Buffers], count: int) -> tuple[Any, list[object]]:
    """An array of ``struct ltbulk_column``, and what must be kept alive while it is in use."""
    structs, held = [], []
    for values, offsets in columns:
        buffer = ffi.from_buffer(_BYTES, values)
        borders = ffi.NULL if offsets is None else ffi.from_buffer(_OFFSETS, offsets)
        if offsets is not None and len(borders) <= count:
            _checked(lib.LTBULK_BAD_JOB)
        width = 0 if offsets is not None else values.shape[1] if values.ndim == 2 else 8
        structs.append((buffer, len(buffer), borders, width, width))
        held += [buffer, borders]
    return ffi.new("struct ltbulk_column[]", structs), held


class Index:
    """A ``struct ltbulk_index``. Building it fills ``first_rows``."""

    _IDS_BETWEEN_SIGNAL_CHECKS = 1 << 20

    def __init__(self, ids: list[Buffers], seed: bytes, first_rows: NDArray[np.int64]) -> None:
        count = len(first_rows)
        slot_count = 1 << (count * 3 // 2 + 1).bit_length()
        # NumPy asks for huge pages, which makes random access faster.
        table = np.empty(2 * slot_count + 8, np.uint64)
        table = table[-table.ctypes.data % 64 // 8 :][: 2 * slot_count]  # starts a cache line
        table.fill(0)
        slots = ffi.from_buffer("struct ltbulk_slot[]", table, True)
        columns, held = _columns(ids, count)
        self._held = (slots, columns, held)
        fields = (
            slots,
            slot_count,
            np.frombuffer(seed, np.uint64).tolist(),
            columns,
            len(ids),
            count,
        )
        self._index = ffi.new("struct ltbulk_index *", fields)
        _checked(lib.ltbulk_index_build(self._index, ffi.from_buffer(_OFFSETS, first_rows, True)))

    def find(self, ids: list[Buffers], count: int) -> NDArray[np.int64]:
        rows = np.empty(count, np.int64)
        found = ffi.from_buffer(_OFFSETS, rows, True)
        columns, _held = _columns(ids, count)
        for first in range(0, count, self._IDS_BETWEEN_SIGNAL_CHECKS):
            stop = min(first + self._IDS_BETWEEN_SIGNAL_CHECKS, count)
            _checked(lib.ltbulk_index_find(self._index, columns, first, stop, found))
        return rows


def decode(encoding: str, text: Buffers, out: Buffers, bad: NDArray[np.bool_]) -> None:
    columns, _held = _columns([text, out], len(bad))
    marks = ffi.from_buffer(_BYTES, bad, True)
    _checked(lib.ltbulk_decode(ENCODINGS[encoding], columns, len(bad), columns + 1, marks))


def encode_hex(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    given = ffi.from_buffer(_BYTES, values)
    text = np.empty(2 * len(given), np.uint8)
    lib.ltbulk_encode_hex(ffi.from_buffer(_BYTES, text, True), given, len(given))
    return text


def _numbers(array: NDArray[Any], count: int) -> Any:
    buffer = ffi.from_buffer(f"{array.dtype.name}_t[]", array)
    if len(buffer) != count:
        _checked(lib.LTBULK_BAD_JOB)
    return buffer


def parse_uplinks(
    frames: Buffers,
    status: NDArray[np.uint8],
    addresses: NDArray[np.uint32],
    counters: NDArray[np.uint32],
    ports: NDArray[np.int16],
) -> None:
    count = len(status)
    columns, _held = _columns([frames], count)
    fields = (status, addresses, counters, ports)
    buffers = [_numbers(field, count) for field in fields]
    _checked(lib.ltbulk_lorawan_parse(columns, count, *buffers))


def signed_parts(
    frames: Buffers, count: int, rows: NDArray[np.int64], counters: NDArray[np.uint32], out: Buffers
) -> NDArray[np.uint8]:
    """Fills ``out`` and returns the MICs."""
    chosen = len(rows)
    (given, _held), (result, _also_held) = _columns([frames], count), _columns([out], chosen)
    mics = np.empty((chosen, 4), np.uint8)
    picks, counts = _numbers(rows, chosen), _numbers(counters, chosen)
    written = ffi.from_buffer(_BYTES, mics)
    _checked(lib.ltbulk_lorawan_signed_parts(given, count, picks, chosen, counts, result, written))
    return mics


def payloads(
    frames: Buffers, status: NDArray[np.uint8], counters: NDArray[np.uint32], out: Buffers
) -> NDArray[np.uint8]:
    """Fills ``out`` and returns the first counter blocks."""
    count = len(status)
    columns, _held = _columns([frames, out], count)
    blocks = np.empty((count, 16), np.uint8)
    verdicts, counts = _numbers(status, count), _numbers(counters, count)
    written = ffi.from_buffer(_BYTES, blocks)
    _checked(lib.ltbulk_lorawan_payloads(columns, count, verdicts, counts, columns + 1, written))
    return blocks
