"""A description of how a table's rows are encrypted, which decrypts batches of them."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Concatenate, ParamSpec, overload

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._arrays.backends import choose_backend
from .._arrow import Column, from_ragged
from .._base.describe import describe, quoted
from .._base.ragged import Ragged
from .._options import Options, described
from . import _old_pickles
from ._job import TableJob

#: A table is decrypted in slices, which bounds the working memory.
_ROWS_PER_SLICE = 1 << 18
_MOST_BYTES_PER_CHUNK = (1 << 31) - 1

#: The only attribute, under a name that no subclass will choose.
_JOB = "_Decryptor__job"
_rebuilding = threading.Lock()

_Keywords = ParamSpec("_Keywords")


def _filling(
    options: Callable[_Keywords, Options],
) -> Callable[
    [Callable[["Decryptor", Options], None]], Callable[Concatenate["Decryptor", _Keywords], None]
]:
    """Gives ``__init__`` the arguments of `Options`, for callers, type checkers and help()."""

    def decorate(
        start: Callable[["Decryptor", Options], None],
    ) -> Callable[Concatenate["Decryptor", _Keywords], None]:
        def __init__(self: "Decryptor", /, *args: _Keywords.args, **kw: _Keywords.kwargs) -> None:
            start(self, options(*args, **kw))

        vars(__init__)["__signature__"] = inspect.signature(Options.__init__)
        __init__.__doc__ = "\n".join(f"{name}: {about.help}" for name, about in described())
        Options.__init__.__qualname__ = start.__qualname__  # as a wrong keyword's error names it
        return __init__

    return decorate


class Decryptor:
    """Decrypts an Arrow ``RecordBatch`` or ``Table``, each row under its device's key.

    The result has every input row and column, then ``plaintext``, the ``fields`` and ``status``.
    A row that fails has its `Status` name there and nulls in the rest; it raises nothing. Without
    a tag, a wrong key gives garbage and ``ok``, and ``bad_padding`` is a padding oracle.

    ``cipher`` may be a `Cipher`, and ``keys`` a `Keyring` or, for LoRaWAN, `Devices`. A key file is
    read on first use. The parts of ``nonce`` and ``ad`` have commas between them: ``column``
    (binary as it is, text as hex), ``column:base64``, ``column:utf8``, ``column:u32be``, a constant
    ``0x00ff``, or ``prefix:N`` for the payload's next N bytes. docs/tables.md has the details.

    Threads may share a Decryptor. Pickling sends its keywords, and so the key file's location but
    never keys.
    """

    @_filling(Options)
    def __init__(self, options: Options) -> None:
        if options.backend is not None:
            choose_backend(options.backend)
        vars(self)[_JOB] = TableJob(options)

    def schema(self, input_schema: pa.Schema) -> pa.Schema:
        """The result's schema. Refuses an input that cannot be decrypted, and reads no keys."""
        if not isinstance(input_schema, pa.Schema):
            raise TypeError(f"input_schema must be a pyarrow Schema, got {describe(input_schema)}")
        return job_of(self).schema(input_schema)

    @overload
    def __call__(self, data: pa.RecordBatch) -> pa.RecordBatch: ...
    @overload
    def __call__(self, data: pa.Table) -> pa.Table: ...
    def __call__(self, data: pa.RecordBatch | pa.Table) -> pa.RecordBatch | pa.Table:
        """The same kind of table, with the added columns. Those of the input are not copied."""
        if not isinstance(data, (pa.RecordBatch, pa.Table)):
            raise TypeError(
                f"data must be a pyarrow RecordBatch or Table, got {describe(data)}; "
                "pyarrow.table() converts most data frames"
            )
        job, schema = job_of(self), self.schema(data.schema)
        if isinstance(data, pa.RecordBatch):
            added = job.decrypt(job.batch(data))
            return pa.RecordBatch.from_arrays([*data.columns, *added], schema=schema)
        chunks: list[list[Column]] = [[] for _ in job.added]
        for start in range(0, max(len(data), 1), _ROWS_PER_SLICE):
            batch = job.batch(data.slice(start, _ROWS_PER_SLICE))
            plaintext = job.plaintext(batch)
            chunks[0] += _binary_chunks(plaintext, batch.faults.failed)
            others = job.after_plaintext(plaintext, batch.faults)
            for column, chunk in zip(chunks[1:], others, strict=True):
                column.append(chunk)
        columns = [*data.columns, *(pa.chunked_array(column) for column in chunks)]
        return pa.Table.from_arrays(columns, schema=schema)

    def __repr__(self) -> str:
        job = job_of(self)
        return f"<Decryptor of {job.scheme.name} in column {quoted(job.options.payload)}>"

    def __setstate__(self, state: dict[str, object] | tuple[dict[str, object], ...]) -> None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        vars(self).update(attributes)
        for name, value in slots.items():
            setattr(self, name, value)
        job_of(self)


def job_of(decryptor: Decryptor) -> TableJob:
    """The columns, the scheme and the options.

    A pickled job is rebuilt here, since a subclass may have a ``__setstate__`` of its own.
    """
    own = vars(decryptor)
    if not isinstance(own.get(_JOB), TableJob):
        with _rebuilding:
            if isinstance(state := own.get(_JOB) or _old_pickles.migrated(own), dict):
                own[_JOB] = TableJob(Options(**state["keywords"]), state["name"])
    return own[_JOB]


def respelled(decryptor: Decryptor, names: Mapping[str, str]) -> Decryptor:
    """The same job and keys, for a table that has its own spelling of the columns that are read."""
    view = object.__new__(type(decryptor))
    vars(view).update(vars(decryptor), **{_JOB: job_of(decryptor).respelled(names)})
    return view


def _binary_chunks(cells: Ragged, nulls: NDArray[np.bool_]) -> Iterator[Column]:
    if len(cells) < 2 or cells.offsets[-1] - cells.offsets[0] <= _MOST_BYTES_PER_CHUNK:
        yield from_ragged(cells, nulls)
    else:
        half = len(cells) // 2
        yield from _binary_chunks(cells[:half], nulls[:half])
        yield from _binary_chunks(cells[half:], nulls[half:])
