"""``fields``: numbers that lie packed at the start of each plaintext."""

import numpy as np
import pyarrow as pa

from .._arrow import Column
from .._base.describe import quoted
from .._base.message import Message
from .._base.options import must, split_list
from .._base.ragged import Ragged
from ._batch import Faults
from ._cells import leading
from ._numbers import NUMBER_FORMS, number_type


def _parse_field(text: str) -> tuple[str, np.dtype[np.number]]:
    name, _, form = (piece.strip() for piece in text.rpartition(":"))
    dtype = number_type(form)
    if not name or dtype is None:
        wanted = f"be NAME:NUMBER, where NUMBER is {NUMBER_FORMS}"
        raise ValueError(Message("each of {}", must("fields", wanted, quoted(text))))
    return name, dtype


class Fields:
    def __init__(self, text: str | None) -> None:
        fields = [] if text is None else list(map(_parse_field, split_list("fields", text)))
        self._dtypes = [dtype for _, dtype in fields]
        self.types = [(name, pa.from_numpy_dtype(d.newbyteorder("="))) for name, d in fields]
        self.size = sum(dtype.itemsize for dtype in self._dtypes)

    def read(self, plaintext: Ragged, faults: Faults) -> list[Column]:
        if not self._dtypes:
            return []
        rows, at, arrays = leading(plaintext, self.size), 0, []
        failed = faults.failed if faults.any else None
        valid = (
            None if failed is None else pa.py_buffer(np.packbits(~failed, bitorder="little").data)
        )
        for dtype, (_, kind) in zip(self._dtypes, self.types, strict=True):
            values = rows[:, at : at + dtype.itemsize].view(dtype)[:, 0]
            values = values.astype(dtype.newbyteorder("="))
            if failed is not None:
                values[failed] = 0
            arrays.append(
                pa.Array.from_buffers(kind, len(values), [valid, pa.py_buffer(values.data)])
            )
            at += dtype.itemsize
        return arrays
