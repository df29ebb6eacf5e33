"""The grammar of numbers (``u8``, ``i16le``, ``f32be``), and reading columns as such numbers."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._arrow import (
    BYTES,
    AnyColumn,
    Column,
    Holds,
    as_ragged,
    from_ragged,
    holds,
    nulls_of,
    plain_column,
)
from .._base.errors import Status
from ._batch import Faults

NUMBER_FORMS = "u8, i8, or u, i or f with the bits and the byte order, as in u16le, i32be or f64le"

_NUMBER = re.compile(r"([ui])(8)()|([ui])(16|32|64)(le|be)|(f)(32|64)(le|be)")
#: As pandas writes integers that have gaps. Longer ones may have been rounded.
_WHOLE_FLOAT = r"^([+-]?[0-9]{1,15})\.0+$"
_LARGEST = str(2**64 - 1)
_FLOAT = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def number_type(text: str) -> np.dtype[np.number] | None:
    """The dtype, with its byte order, that the text names."""
    found = _NUMBER.fullmatch(text)
    if found is None:
        return None
    kind, bits, order = (group for group in found.groups() if group is not None)
    return np.dtype(f"{'>' if order == 'be' else '<'}{kind}{int(bits) // 8}")


class Numbers(NamedTuple):
    """A column's values, which are arbitrary where they are ``missing`` or ``bad``."""

    values: NDArray[np.number]
    missing: NDArray[np.bool_]
    bad: NDArray[np.bool_]


class Integers(NamedTuple):
    """The same for integers of either sign, with up to 64 bits besides."""

    size: NDArray[np.uint64]
    negative: NDArray[np.bool_]
    missing: NDArray[np.bool_]
    bad: NDArray[np.bool_]


def _flags(array: Column) -> NDArray[np.bool_]:
    return np.asarray(array.to_numpy(zero_copy_only=False), np.bool_)


def _text(column: Column) -> Column:
    """Cells as strings, with nulls empty. Only kernels that work on bytes may see them."""
    if holds(column.type) in BYTES:
        column = from_ragged(*as_ragged(column), type=pa.large_binary()).view(pa.large_string())
    else:
        column = column.cast(pa.large_string())
    return column.fill_null("") if column.null_count else column


def _parse_integers(text: Column, whole_floats: bool = False) -> Integers:
    missing, negative, bad = np.zeros((3, len(text)), np.bool_)
    longest = pc.max(pc.binary_length(text)).as_py() or 0
    # Arrow's cast fails as a whole and takes hex too, so it must see nothing but digits that fit.
    if longest >= len(_LARGEST) or pc.ascii_is_decimal(text).false_count:
        text = pc.ascii_trim_whitespace(text)
        if whole_floats:
            text = pc.replace_substring_regex(text.view(pa.large_binary()), _WHOLE_FLOAT, r"\1")
            text = text.view(pa.large_string())
        missing = pc.binary_length(text).to_numpy() == 0
        negative = _flags(pc.starts_with(text, "-"))
        digits = pc.ascii_ltrim(text, "+-")
        signs = pc.binary_length(text).to_numpy() - pc.binary_length(digits).to_numpy()
        padded = pc.ascii_lpad(pc.ascii_ltrim(digits, "0"), len(_LARGEST), "0")
        bad = ~_flags(pc.ascii_is_decimal(digits)) | (signs > 1)
        bad |= pc.binary_length(padded).to_numpy() > len(_LARGEST)
        bad |= _flags(pc.greater(padded, _LARGEST))
        text = pc.if_else(bad, "0", padded)
    size = text.cast(pa.uint64()).to_numpy()
    return Integers(size, negative & (size != 0), missing, bad)


def _parse_floats(text: Column, dtype: np.dtype[np.number]) -> Numbers:
    text = pc.ascii_trim_whitespace(text)
    good = pc.match_substring_regex(text.view(pa.large_binary()), _FLOAT)
    values = pc.if_else(good, text, "0").cast(pa.from_numpy_dtype(dtype.newbyteorder("=")))
    numbers = values.to_numpy().astype(dtype)
    missing = pc.binary_length(text).to_numpy() == 0
    return Numbers(numbers, missing, ~_flags(good) | np.isinf(numbers))


def _convert(
    given: NDArray[np.number], dtype: np.dtype[np.number]
) -> tuple[NDArray[np.number], NDArray[np.bool_]]:
    """The values in that dtype, and which of them do not fit it."""
    with np.errstate(invalid="ignore", over="ignore"):
        values = given.astype(dtype)
        if dtype.kind == "f":
            return values, np.isinf(values) & ~np.isinf(given)
        wanted = np.iinfo(dtype.name)
        if given.dtype.kind == "f":
            # pandas makes floats of integers that have gaps. Large ones may have been rounded.
            exact = 2 ** (np.finfo(given.dtype.name).nmant + 1) - 1
            least, most = max(wanted.min, -exact), min(wanted.max, exact)
            return values, (given < least) | (given > most) | (given != np.floor(given))
    possible, scalar = np.iinfo(given.dtype.name), given.dtype.type
    least, most = max(wanted.min, possible.min), min(wanted.max, possible.max)
    return values, (given < scalar(least)) | (given > scalar(most))


def _is_parsed(column: AnyColumn) -> bool:
    return holds(column.type) in (*BYTES, Holds.NULLS) or pa.types.is_decimal(column.type)


def _values(column: Column) -> tuple[NDArray[np.number], NDArray[np.bool_]]:
    missing = nulls_of(column)
    if missing is None:
        return column.to_numpy(), np.zeros(len(column), np.bool_)
    return column.fill_null(0).to_numpy(), missing


def read_integers(column: AnyColumn) -> Integers:
    """Integers or decimal text, exactly."""
    column = plain_column(column)
    if _is_parsed(column):
        return _parse_integers(_text(column))
    values, missing = _values(column)
    size, negative = values.astype(np.uint64), values < 0
    np.negative(size, out=size, where=negative)
    return Integers(size, negative, missing, np.zeros(len(column), np.bool_))


def read_numbers(
    column: AnyColumn, dtype: np.dtype[np.number], whole_floats: bool = False
) -> Numbers:
    """Numbers or decimal text, in that dtype. Integers never pass through floats."""
    column = plain_column(column)
    if not _is_parsed(column):
        given, missing = _values(column)
        values, bad = _convert(given, dtype)
        return Numbers(values, missing, bad)
    if dtype.kind == "f":
        return _parse_floats(_text(column), dtype)
    size, negative, missing, bad = _parse_integers(_text(column), whole_floats)
    limits = np.iinfo(dtype.name)
    bad = bad | (size > np.where(negative, np.uint64(-limits.min), np.uint64(limits.max)))
    return Numbers(np.where(negative, -size, size).astype(dtype), missing, bad)


def number_bytes(
    column: AnyColumn, dtype: np.dtype[np.number], faults: Faults
) -> NDArray[np.uint8]:
    values, missing, bad = read_numbers(column, dtype, whole_floats=True)
    faults.flag(missing, Status.MISSING)
    faults.flag(bad, Status.BAD_ENCODING)
    return values.view(np.uint8).reshape(len(column), dtype.itemsize)
