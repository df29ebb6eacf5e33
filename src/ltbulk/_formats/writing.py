"""Writes Arrow batches to a location, in the format that its extension names."""

import contextlib
import functools
import gzip
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from .._arrow import Field, is_binary
from . import atomic, rendering
from .locations import Location

Write = Callable[[pa.RecordBatch], object]

_ROW_GROUP_ROWS = 1 << 16
_ROW_GROUP_BYTES = 32 << 20
#: Higher levels take several times as long on hex, and save a few percent.
_GZIP_LEVEL = 3


class Style(NamedTuple):
    """How to write a table. A format ignores what does not apply to it."""

    #: Whether CSV and TSV cells that begin like a formula get an apostrophe.
    spreadsheet_safe: bool = False
    #: Columns of random bytes, which Parquet need not try to compress.
    incompressible: Collection[str] = ()
    #: Dictionary columns whose dictionary is the same in every batch.
    fixed_dictionaries: Collection[str] = ()


@contextlib.contextmanager
def create_table(
    location: Location, schema: pa.Schema, style: Style | None = None, *, overwrite: bool = False
) -> Iterator[Write]:
    """Gives a function that appends a batch. The file appears if the block raises nothing."""
    writer = _FORMATS[location.format.kind]
    with contextlib.ExitStack() as stack:
        sink: Any = stack.enter_context(atomic.create(location, overwrite=overwrite))
        if location.format.codec:
            sink = stack.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, sink, mtime=0))
        try:
            yield stack.enter_context(writer(sink, schema, style or Style()))
        except pa.ArrowNotImplementedError as error:
            raise ValueError(
                f"{location} cannot hold one of the columns; Arrow IPC (.arrow) can: {error}"
            ) from None


def _parquet_options(schema: pa.Schema, style: Style) -> dict[str, Any]:
    # Options name the leaves of nested columns, whose paths an empty file shows.
    empty = pa.BufferOutputStream()
    pq.ParquetWriter(empty, schema).close()
    leaves = list(pq.ParquetFile(empty.getvalue()).schema)
    binary = {field.name for field in schema if is_binary(field.type)}
    uncompressed = binary.intersection(style.incompressible)
    return {
        # Trying a dictionary on ids and payloads takes longer than decrypting them.
        "use_dictionary": [field.name for field in schema if pa.types.is_dictionary(field.type)],
        "write_statistics": [leaf.path for leaf in leaves if leaf.path not in binary],
        "compression": {
            leaf.path: "none" if leaf.path in uncompressed else "snappy" for leaf in leaves
        },
    }


@contextlib.contextmanager
def _parquet(sink: Any, schema: pa.Schema, style: Style) -> Iterator[Write]:
    group: list[pa.RecordBatch] = []
    rows = size = 0

    def write_group() -> None:
        nonlocal rows, size
        if rows:
            writer.write_table(pa.Table.from_batches(group, schema))
        group.clear()
        rows = size = 0

    def write(batch: pa.RecordBatch) -> None:
        nonlocal rows, size
        group.append(batch)
        rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
        if rows >= _ROW_GROUP_ROWS or size >= _ROW_GROUP_BYTES:
            write_group()

    with _closing(
        pq.ParquetWriter(sink, schema, **_parquet_options(schema, style)), sink
    ) as writer:
        yield write
        write_group()


def _without_dictionaries(field: Field) -> Field:
    kind = field.type
    if pa.types.is_dictionary(kind):
        return field.with_type(kind.value_type)
    inner = [_without_dictionaries(kind.field(i)) for i in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(inner))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(*inner))
    if pa.types.is_large_list(kind):
        return field.with_type(pa.large_list(*inner))
    return field


@contextlib.contextmanager
def _arrow(sink: Any, schema: pa.Schema, style: Style) -> Iterator[Write]:
    # An IPC file has one dictionary for a column, and each batch of the input may bring another.
    fields = [
        field if field.name in style.fixed_dictionaries else _without_dictionaries(field)
        for field in schema
    ]
    stored = pa.schema(fields).with_metadata(schema.metadata or {})

    def write(batch: pa.RecordBatch) -> None:
        columns = [
            column if column.type == field.type else column.cast(field.type)
            for column, field in zip(batch.columns, fields, strict=True)
        ]
        writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=stored))

    with _closing(pa.ipc.new_file(sink, stored), sink) as writer:
        yield write


@contextlib.contextmanager
def _closing(writer: Any, sink: atomic.Sink) -> Iterator[Any]:
    """Closes a pyarrow writer. After a failure, its footer must not raise a second error."""
    try:
        yield writer
        writer.close()
    except BaseException:
        sink.abandon()
        with contextlib.suppress(OSError, pa.ArrowException):
            writer.close()
        raise


@contextlib.contextmanager
def _delimited(delimiter: str, sink: Any, schema: pa.Schema, style: Style) -> Iterator[Write]:
    sink.write(rendering.csv_header(schema.names, delimiter, style.spreadsheet_safe))
    yield lambda batch: sink.write(rendering.csv_lines(batch, delimiter, style.spreadsheet_safe))


@contextlib.contextmanager
def _json_lines(sink: Any, schema: pa.Schema, style: Style) -> Iterator[Write]:
    yield lambda batch: sink.write(rendering.json_lines(batch))


_FORMATS: dict[str, Callable[..., contextlib.AbstractContextManager[Write]]] = {
    "parquet": _parquet,
    "arrow": _arrow,
    "csv": functools.partial(_delimited, ","),
    "tsv": functools.partial(_delimited, "\t"),
    "json": _json_lines,
}
