"""The hash index from ids to rows. See csrc/columns/index.h."""

import os

import numpy as np
from numpy.typing import NDArray

from ._calling import OFFSETS, Buffers, as_columns, checked, on_cache_line
from ._cffi import ffi, lib


class Index:
    """A ``struct ltbulk_index``. Building it fills ``first_rows``."""

    _IDS_BETWEEN_SIGNAL_CHECKS = 1 << 20

    def __init__(self, ids: list[Buffers], first_rows: NDArray[np.int64]) -> None:
        count = len(first_rows)
        slot_count = 1 << (count * 3 // 2 + 1).bit_length()
        table = on_cache_line(slot_count * ffi.sizeof("struct ltbulk_slot"))
        table.fill(0)
        slots = ffi.from_buffer("struct ltbulk_slot[]", table, True)
        columns, held = as_columns(ids, count)
        self._held = (slots, columns, held)
        seed = np.frombuffer(os.urandom(16), np.uint64).tolist()
        fields = (slots, slot_count, seed, columns, len(ids), count)
        self.struct = ffi.new("struct ltbulk_index *", fields)
        checked(lib.ltbulk_index_build(self.struct, ffi.from_buffer(OFFSETS, first_rows, True)))

    def find(self, ids: list[Buffers], count: int) -> NDArray[np.int64]:
        rows = np.empty(count, np.int64)
        found = ffi.from_buffer(OFFSETS, rows, True)
        columns, _held = as_columns(ids, count)
        for first in range(0, count, self._IDS_BETWEEN_SIGNAL_CHECKS):
            stop = min(first + self._IDS_BETWEEN_SIGNAL_CHECKS, count)
            checked(lib.ltbulk_index_find(self.struct, columns, first, stop, found))
        return rows
