"""``nonce`` and ``ad``: lists of parts, which are joined for each row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from .._arrow import BYTES, Holds, holds
from .._base.describe import quoted
from .._base.options import split_list
from ._cells import Cells, evened, joined, leading
from ._columns import check_column, read_bytes
from ._faults import Faults
from ._numbers import NUMBER_FORMS, number_bytes, number_type

_LONGEST_PREFIX = 1 << 16


@dataclass(frozen=True)
class Constant:
    value: bytes

    @property
    def size(self) -> int:
        return len(self.value)


@dataclass(frozen=True)
class Prefix:
    """Bytes of the payload, after those that earlier prefixes took."""

    skip: int
    size: int


@dataclass(frozen=True)
class BytesColumn:
    column: str
    encoding: str | None  # None leaves it to the column's type
    size = None


@dataclass(frozen=True)
class NumberColumn:
    column: str
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return self.dtype.itemsize


Part = Constant | Prefix | BytesColumn | NumberColumn


def _parse_part(option: str, text: str, taken: int) -> Part:
    if text[:2] in ("0x", "0X"):
        if not re.fullmatch(r"([0-9a-fA-F]{2})+", text[2:]):
            raise ValueError(
                f"a constant in {option} must have two hex digits for each byte, got {quoted(text)}"
            )
        return Constant(bytes.fromhex(text[2:]))
    if ":" not in text:
        return BytesColumn(text, None)
    name, _, form = (piece.strip() for piece in text.rpartition(":"))
    if name and form in ("base64", "utf8"):
        return BytesColumn(name, form)
    if name and (dtype := number_type(form)) is not None:
        return NumberColumn(name, dtype)
    if name != "prefix":
        raise ValueError(
            f"a part of {option} must be COLUMN, COLUMN:base64, COLUMN:utf8, COLUMN:NUMBER, 0xHEX "
            f"or prefix:N, where NUMBER is {NUMBER_FORMS}; got {quoted(text)}"
        )
    if not re.fullmatch(r"[0-9]{1,5}", form) or not 0 < int(form) <= _LONGEST_PREFIX:
        raise ValueError(
            f"prefix:N in {option} must take from 1 to {_LONGEST_PREFIX} bytes, got {quoted(text)}"
        )
    return Prefix(taken, int(form))


class Parts:
    """One option's parts. Its prefixes follow the payload's first ``taken`` bytes."""

    def __init__(self, option: str, text: str | None, taken: int = 0) -> None:
        self._option = option
        self.parts: list[Part] = []
        for item in () if text is None else split_list(option, text):
            self.parts.append(part := _parse_part(option, item, taken))
            taken += part.size if isinstance(part, Prefix) else 0
        #: Where in the payload the last prefix ends.
        self.taken = taken

    def __bool__(self) -> bool:
        return bool(self.parts)

    @property
    def _column_parts(self) -> Sequence[BytesColumn | NumberColumn]:
        return [part for part in self.parts if isinstance(part, (BytesColumn, NumberColumn))]

    @property
    def columns(self) -> list[str]:
        return [part.column for part in self._column_parts]

    def check_size(self, size: int, purpose: str) -> None:
        """Refuses parts that cannot add up to ``size``, whatever the columns hold."""
        known = [part.size for part in self.parts if part.size is not None]
        complete = len(known) == len(self.parts)
        if sum(known) > size or (complete and sum(known) < size):
            raise ValueError(
                f"{self._option} must have {size} bytes for {purpose}, got parts that add up to "
                f"{'' if complete else 'at least '}{sum(known)}; "
                "numbers are sized in bits, and a constant such as 0x0000 fills a gap"
            )

    def check_columns(self, schema: pa.Schema, spelling: Mapping[str, str]) -> None:
        for part in self._column_parts:
            name = spelling[part.column]
            if isinstance(part, NumberColumn):
                check_column(schema, name, self._option, (Holds.INTEGERS, Holds.FLOATS, Holds.TEXT))
            else:
                advice = f"; say how a number is laid out, as in {part.column}:u32be"
                check_column(schema, name, self._option, BYTES, advice)

    def read(self, columns: Mapping[str, pa.Array], payload: Cells, faults: Faults) -> Cells:
        return joined([_read(part, columns, payload, faults) for part in self.parts], len(payload))


def _read(part: Part, columns: Mapping[str, pa.Array], payload: Cells, faults: Faults) -> Cells:
    if isinstance(part, Constant):
        return np.broadcast_to(np.frombuffer(part.value, np.uint8), (len(payload), part.size))
    if isinstance(part, Prefix):
        return leading(payload, part.size, part.skip)
    column = columns[part.column]
    if isinstance(part, NumberColumn):
        return number_bytes(column, part.dtype, faults)
    encoding = part.encoding or ("hex" if holds(column.type) is Holds.TEXT else None)
    return evened(read_bytes(column, None if encoding == "utf8" else encoding, faults), faults)
