"""A batch of rows as the steps of a job see it, and the faults that they find in it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._arrow import AnyColumn, Column
from .._base.errors import Status
from .._base.ragged import Ragged

STATUS_TYPE = pa.dictionary(pa.int8(), pa.string())
_NAMES = pa.array([status.name.lower() for status in Status], pa.string())


class Faults:
    """Keeps each row's lowest fault, in whatever order they are found."""

    def __init__(self, count: int) -> None:
        self.status = np.zeros(count, np.uint8)
        self.any = False

    @property
    def failed(self) -> NDArray[np.bool_]:
        return self.status.astype(np.bool_)

    def flag(self, rows: NDArray[np.bool_] | None, fault: Status) -> None:
        if rows is not None and rows.any():
            self.status[rows & ((self.status == 0) | (self.status > fault))] = fault
            self.any = True

    def skipping_failed(self, key_index: NDArray[np.int64]) -> NDArray[np.int64]:
        """The index with no key for rows that have failed, so that they are never decrypted."""
        return np.where(self.failed, -1, key_index) if self.any else key_index

    def adopt(self, status: NDArray[np.uint8]) -> None:
        """Adds the statuses of a call that skipped the failed rows."""
        if status.any():
            self.status = np.where(self.failed, self.status, status)
            self.any = True

    def column(self) -> Column:
        codes = pa.Array.from_buffers(
            pa.int8(), len(self.status), [None, pa.py_buffer(self.status.data)]
        )
        return pa.DictionaryArray.from_arrays(codes, _NAMES, safe=False)


class Batch(NamedTuple):
    columns: Mapping[str, AnyColumn]  # those that are read, under the options' names
    payload: Ragged  # decoded
    least_plaintext: int  # the bytes that the fields need
    faults: Faults
