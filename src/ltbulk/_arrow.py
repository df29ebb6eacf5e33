"""Arrow columns of text or bytes to Ragged and back. pyarrow is imported on first use."""

from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._base.ragged import Ragged, compacted, unchecked_ragged


class Holds(Enum):
    TEXT = "text"
    BINARY = "binary"
    INTEGERS = "integers"
    FLOATS = "floats"
    NULLS = "nulls"
    OTHER = "other"


BYTES = (Holds.TEXT, Holds.BINARY)


def require_pyarrow() -> Any:
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError(
            "tables and files need pyarrow: install ltbulk with its 'tables' extra, "
            "or run: pip install pyarrow"
        ) from error
    return pyarrow


def is_binary(kind: Any) -> bool:
    pa = require_pyarrow()
    plain = (pa.binary(), pa.large_binary(), pa.binary_view())
    return kind in plain or bool(pa.types.is_fixed_size_binary(kind))


def holds(kind: Any) -> Holds:
    """What a column of this type holds, inside any dictionary or extension."""
    pa = require_pyarrow()
    types = pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return holds(kind.storage_type)
    if types.is_dictionary(kind):
        return holds(kind.value_type)
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return Holds.TEXT
    if is_binary(kind):
        return Holds.BINARY
    if types.is_integer(kind) or (types.is_decimal(kind) and kind.scale == 0):
        return Holds.INTEGERS
    if types.is_float32(kind) or types.is_float64(kind):
        return Holds.FLOATS
    return Holds.NULLS if types.is_null(kind) else Holds.OTHER


def holds_bytes(kind: Any) -> bool:
    """Whether `as_ragged` takes columns of this type."""
    return holds(kind) in (*BYTES, Holds.NULLS)


def plain_column(column: Any) -> Any:
    """One array, which is not chunked, dictionary-encoded, a view or an extension."""
    pa = require_pyarrow()
    if isinstance(column, pa.ChunkedArray):
        if column.num_chunks == 1:
            return plain_column(column.chunk(0))
        chunks = [plain_column(chunk) for chunk in column.chunks or [pa.nulls(0, column.type)]]
        if chunks[0].type in (pa.binary(), pa.string()):  # together they may pass 2 GiB
            large = pa.large_binary() if chunks[0].type == pa.binary() else pa.large_string()
            chunks = [chunk.cast(large) for chunk in chunks]
        return pa.concat_arrays(chunks)
    if isinstance(column, pa.ExtensionArray):
        return plain_column(column.storage)
    if isinstance(column, pa.DictionaryArray):
        return plain_column(column.dictionary).take(column.indices)
    if column.type == pa.binary_view():
        return column.cast(pa.large_binary())
    return column.cast(pa.large_string()) if column.type == pa.string_view() else column


def nulls_of(array: Any) -> NDArray[np.bool_] | None:
    return array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None


def as_ragged(column: Any) -> tuple[Ragged, NDArray[np.bool_] | None]:
    """A column's bytes, and its nulls if it has any. A null's record is arbitrary."""
    pa = require_pyarrow()
    if not holds_bytes(column.type):
        raise TypeError(f"expected a column of text or bytes, got {column.type}")
    array = plain_column(column)
    count, buffers = len(array), array.buffers()
    if count == 0 or array.type == pa.null():
        empty = unchecked_ragged(np.empty(0, np.uint8), np.zeros(count + 1, np.int64))
        return empty, nulls_of(array)
    first = array.offset
    if pa.types.is_fixed_size_binary(array.type):
        offsets = np.arange(first, first + count + 1, dtype=np.int64) * array.type.byte_width
    else:
        large = array.type in (pa.large_binary(), pa.large_string())
        dtype = np.dtype(np.int64 if large else np.int32)
        stored = np.frombuffer(buffers[1], dtype, count + 1, first * dtype.itemsize)
        offsets = np.require(stored, np.int64, ["A"])
    values = np.frombuffer(b"" if buffers[-1] is None else buffers[-1], np.uint8)
    return unchecked_ragged(values, offsets), nulls_of(array)


def from_ragged(records: Ragged, nulls: NDArray[np.bool_] | None = None, type: Any = None) -> Any:
    """An array of binary, or of another of the four types with offsets, on the same bytes."""
    pa = require_pyarrow()
    kind = pa.binary() if type is None else type
    records = compacted(records)
    offsets: NDArray[np.integer] = records.offsets
    if kind in (pa.binary(), pa.string()):
        if len(records.values) >= 1 << 31:
            raise ValueError("one batch of a binary column cannot hold 2 GiB; use smaller batches")
        offsets = offsets.astype(np.int32)
    valid = None
    if nulls is not None and nulls.any():
        valid = pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(records.values)]
    return pa.Array.from_buffers(kind, len(records), buffers)
