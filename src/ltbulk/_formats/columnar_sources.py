"""Parquet and Arrow IPC, whose columns come with their types."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.ipc
import pyarrow.parquet

from .headers import Request
from .locations import Location

BATCH_ROWS = 65536
_BATCH_BYTES = 32 << 20


class ParquetSource:
    def __init__(self, location: Location, file: Any, request: Request) -> None:
        # With the defaults, memory grows with the file.
        self._file = pyarrow.parquet.ParquetFile(
            file, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
        )
        self.names, _, self.schema = _choose(self._file.schema_arrow, request, location)
        self._columns = self.schema.names if request.only else None
        self._rows_read = 0

    def progress(self) -> float:
        rows: int = self._file.metadata.num_rows
        return self._rows_read / rows if rows else 1.0

    def line_of(self, row: int) -> None:
        return None

    def batches(self) -> Iterator[Any]:
        for batch in _joined(self._file.iter_batches(self._batch_rows(), columns=self._columns)):
            self._rows_read += batch.num_rows
            yield batch if self._columns is None else batch.select(self._columns)

    def _batch_rows(self) -> int:
        """Fewer rows at a time where they are long."""
        metadata = self._file.metadata
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        row_bytes = max((g.total_byte_size // g.num_rows for g in groups if g.num_rows), default=0)
        return min(BATCH_ROWS, _BATCH_BYTES // max(row_bytes, 1) + 1)


class ArrowSource:
    """Takes the file format and the stream format, since both go by these extensions."""

    def __init__(self, location: Location, file: Any, request: Request) -> None:
        self._file = file
        self._done = 0.0
        self._is_stream = file.read_at(6, 0) != b"ARROW1"
        file.seek(0)
        self._reader = (pyarrow.ipc.open_stream if self._is_stream else pyarrow.ipc.open_file)(file)
        self.names, self._kept, self.schema = _choose(self._reader.schema, request, location)

    def progress(self) -> float:
        return self._done

    def line_of(self, row: int) -> None:
        return None

    def batches(self) -> Iterator[Any]:
        return _joined(self._slices())

    def _slices(self) -> Iterator[Any]:
        for stored, done in self._stored():
            batch, before = stored.select(self._kept), self._done
            # Offsets come straight from the file, and nothing else checks them.
            batch.validate(full=True)
            for start in range(0, batch.num_rows, BATCH_ROWS):
                share = min(1.0, (start + BATCH_ROWS) / batch.num_rows)
                self._done = before + (done - before) * share
                yield batch.slice(start, BATCH_ROWS)

    def _stored(self) -> Iterator[tuple[Any, float]]:
        if self._is_stream:
            for batch in self._reader:
                yield batch, self._file.tell() / self._file.size()
        else:
            count = self._reader.num_record_batches
            for at in range(count):
                yield self._reader.get_batch(at), (at + 1) / count


def _choose(
    schema: Any, request: Request, location: Location
) -> tuple[dict[str, str], list[int], Any]:
    names = request.match(schema.names, location)
    kept = request.kept(schema.names, names)
    return names, kept, pa.schema(map(schema.field, kept), schema.metadata)


def _joined(batches: Iterable[Any]) -> Iterator[Any]:
    """Joins small batches, which would each cost a call and a row group of the output."""
    held: list[Any] = []
    rows = size = 0
    for batch in batches:
        held.append(batch)
        rows += batch.num_rows
        size += batch.get_total_buffer_size()
        if rows >= BATCH_ROWS // 2 or size >= _BATCH_BYTES:
            yield from _join(held)
            held, rows, size = [], 0, 0
    yield from _join(held)


def _join(batches: list[Any]) -> list[Any]:
    if len(batches) < 2:
        return batches
    try:
        return list(pa.Table.from_batches(batches).combine_chunks().to_batches())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return batches  # their dictionaries do not fit one index type
