"""Finding each row's key, also where one side has decimal text and the other integers."""

import threading
from collections.abc import Callable, Mapping, Sequence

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
from .._base.ragged import Ragged
from .._keys.index import IdIndex
from ._batch import Faults
from ._cells import Rows, sizes
from ._numbers import read_integers, read_numbers

#: For each column of an id, whether the keys' text is read as numbers. Such a column is indexed as
#: two, size and sign, since neither int64 nor uint64 holds every id.
_Reading = tuple[bool, ...]


def as_arrow(column: NDArray[np.integer] | Ragged) -> Column:
    if isinstance(column, Ragged):
        return from_ragged(column, type=pa.large_binary())
    return pa.array(column)


def missing_ids(column: AnyColumn) -> NDArray[np.bool_] | None:
    column = plain_column(column)
    if holds(column.type) not in BYTES:
        return nulls_of(column)
    cells, nulls = as_ragged(column)
    empty = np.equal(sizes(cells), 0)
    return empty if nulls is None else empty | nulls


def _without_spaces(column: Column) -> Column:
    return pc.utf8_trim_whitespace(column) if holds(column.type) is Holds.TEXT else column


class DeviceKeys:
    """The ids, and a table of keys for each of the key file's key columns."""

    def __init__(
        self,
        index: IdIndex,
        tables: Mapping[str, Rows],
        place: Callable[[int], str],
        trimmed: bool = False,
    ) -> None:
        self._trimmed = trimmed
        self.index, self.tables, self._place = index, tables, place
        self._lists_empty_id = any(
            isinstance(column, Ragged) and not sizes(column).all() for column in index.columns
        )
        self._numeric: dict[_Reading, tuple[IdIndex, NDArray[np.int64]]] = {}
        self._lock = threading.Lock()

    def find(self, ids: Sequence[AnyColumn], faults: Faults) -> NDArray[np.int64]:
        """Each id's row of the tables. Missing and unknown ids are flagged."""
        rows = self._rows(ids)
        unknown = rows < 0
        if self._trimmed and unknown.any():
            # A text key file's ids lost the spaces around them, so the table's may too.
            again = np.flatnonzero(unknown)
            rows[again] = self._rows([_without_spaces(plain_column(c).take(again)) for c in ids])
            unknown = rows < 0
        if self._lists_empty_id or unknown.any():
            faults.flag(unknown, Status.UNKNOWN_KEY)
            for column in ids:
                faults.flag(missing_ids(column), Status.MISSING)
        return rows

    def _rows(self, ids: Sequence[AnyColumn]) -> NDArray[np.int64]:
        wanted: list[AnyColumn | NDArray[np.number]] = []
        reading, unreadable = [], np.zeros(len(ids[0]), np.bool_)
        for column, listed in zip(ids, self.index.columns, strict=True):
            given, listed_as_text = holds(column.type), isinstance(listed, Ragged)
            reading.append(listed_as_text and given is Holds.INTEGERS)
            if reading[-1]:
                numbers = read_integers(column)
                wanted += [numbers.size, numbers.negative.view(np.uint8)]
                unreadable |= numbers.missing | numbers.bad
            elif not isinstance(listed, Ragged) and given in BYTES:
                values, missing, bad = read_numbers(column, listed.dtype)
                wanted.append(values)
                unreadable |= missing | bad
            else:
                wanted.append(column)
        if any(reading):
            index, original_rows = self._numeric_index(tuple(reading))
            rows = original_rows[index.find(tuple(wanted))]
        else:
            rows = self.index.find(tuple(wanted))
        if unreadable.any():
            rows[unreadable] = -1
        return rows

    def _numeric_index(self, reading: _Reading) -> tuple[IdIndex, NDArray[np.int64]]:
        with self._lock:
            if reading not in self._numeric:
                self._numeric[reading] = self._build_numeric_index(reading)
            return self._numeric[reading]

    def _build_numeric_index(self, reading: _Reading) -> tuple[IdIndex, NDArray[np.int64]]:
        """An index of the ids that are decimal, and their rows, with a last -1 for the unknown."""
        columns: list[Column] = []
        decimal = np.ones(len(self.index), np.bool_)
        for listed, as_number in zip(self.index.columns, reading, strict=True):
            if as_number:
                numbers = read_integers(as_arrow(listed))
                columns += [pa.array(numbers.size), pa.array(numbers.negative.view(np.uint8))]
                decimal &= ~(numbers.missing | numbers.bad)
            else:
                columns.append(as_arrow(listed))
        rows = np.flatnonzero(decimal)
        index = IdIndex(tuple(column.take(rows) for column in columns))
        for table in self.tables.values():
            if conflict := index.first_conflict(table[rows]):
                first, second = (self._place(int(rows[row])) for row in conflict)
                raise ValueError(
                    f"the keys' ids in {first} and {second} are the same number with different "
                    "keys, so integer ids cannot tell them apart; give the table's ids as text"
                )
        return index, np.append(rows, -1)
