"""Opens a table of any format as a stream of Arrow batches."""

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from .._arrow import as_ragged
from .._base.describe import quoted
from .columnar_sources import BATCH_ROWS, ArrowSource, ParquetSource
from .csv_source import CsvSource
from .headers import Request
from .json_source import JsonSource
from .locations import Location
from .stores import Found

MAX_RECORD_BYTES = 16 << 20

_T = TypeVar("_T")


class _Source(Protocol):
    schema: Any
    names: dict[str, str]

    def batches(self) -> Iterator[Any]: ...
    def progress(self) -> float: ...
    def line_of(self, row: int) -> int | None: ...


_SOURCES: dict[str, tuple[str, Callable[[Location, Any, Request], _Source]]] = {
    "parquet": ("Parquet", ParquetSource),
    "arrow": ("Arrow IPC", ArrowSource),
    "csv": ("CSV", CsvSource),
    "tsv": ("TSV", CsvSource),
    "json": ("JSON Lines", JsonSource),
}


class Reader:
    """An open table, which yields its rows once, in RecordBatches that are never empty.

    Attributes:
        schema: The schema of every batch.
        names: Each requested column's name in the file.
    """

    def __init__(self, location: Location, request: Request) -> None:
        self._location = location
        self._format_name, open_source = _SOURCES[location.format.kind]
        self._file = self._guarded(lambda: _open_file(location))
        try:
            self._source = self._guarded(lambda: open_source(location, self._file, request))
        except BaseException:
            self.close()
            raise
        self.schema = self._source.schema
        self.names = self._source.names
        self._batches = self._source.batches()
        self._rows = 0
        self._finished = False

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[Any]:
        while (batch := self._guarded(lambda: next(self._batches, None))) is not None:
            self._check_record_sizes(batch)
            self._rows += batch.num_rows
            # Even slices, so that a batch just over the size leaves no sliver.
            count = -(-batch.num_rows // BATCH_ROWS)
            for at in range(count):
                yield batch[batch.num_rows * at // count : batch.num_rows * (at + 1) // count]
        self._finished = True

    def progress(self) -> float:
        """The share of the file that has been read, from 0 to 1."""
        return 1.0 if self._finished else min(1.0, self._source.progress())

    def place(self, row: int) -> str:
        """Where a row that has been read stands. `row` counts from 0, and the answer from 1."""
        line = self._source.line_of(row)
        return f"row {row + 1}" if line is None else f"line {line}"

    def _check_record_sizes(self, batch: Any) -> None:
        for name in self.names.values():
            column = batch.column(name)
            if column.get_total_buffer_size() <= MAX_RECORD_BYTES:
                continue
            try:
                sizes = np.diff(as_ragged(column)[0].offsets)
            except TypeError:
                continue  # neither text nor bytes
            if (sizes > MAX_RECORD_BYTES).any():
                row = self._rows + int((sizes > MAX_RECORD_BYTES).argmax())
                raise ValueError(
                    f"{self._location}, {self.place(row)}: the value of {quoted(name)} is "
                    f"longer than the limit of {MAX_RECORD_BYTES >> 20} MiB for a record. "
                    "Remove the row, or use the array functions, which have no limit"
                )

    def _guarded(self, step: Callable[[], _T]) -> _T:
        """Replaces pyarrow's errors, which may quote the file, and leaves no link to them."""
        refusal: Exception
        try:
            return step()
        except MemoryError:
            raise
        except (OSError, pa.ArrowException, UnicodeError) as error:
            if isinstance(error, OSError) and error.errno:
                refusal = type(error)(f"cannot read {self._location}: {os.strerror(error.errno)}")
            elif isinstance(error, OSError) and "AWS Error" in str(error):
                refusal = OSError(f"cannot read {self._location}: {error}")
            else:
                packed = "gzipped " if self._location.format.codec else ""
                refusal = ValueError(
                    f"{self._location}: this is not a whole {packed}{self._format_name} file. It "
                    "is damaged, cut short or in another format: copy it again, or correct its "
                    "extension"
                )
        raise refusal


def open_table(
    location: Location, columns: Sequence[str], *, only: bool = False, optional: Sequence[str] = ()
) -> Reader:
    """Opens a table that must have `columns`.

    Args:
        only: Drop the columns that were not asked for.
        optional: Columns to match as well, which are left out of `names` if the file lacks them.
    """
    return Reader(location, Request(columns, optional, only))


def _open_file(location: Location) -> Any:
    if (found := location.entry().found) is not Found.FILE:
        code = errno.ENOENT if found is Found.NOTHING else errno.EISDIR
        raise OSError(code, os.strerror(code))
    return location.store.open(location.path)
