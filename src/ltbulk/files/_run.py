"""Streams files through a job: one thread reads, the caller's decrypts, a third writes."""

import collections
import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._base.errors import Status
from .._base.message import Message, message_of
from .._formats import atomic
from .._formats.reading import Reader, open_table
from .._formats.writing import Style, Write, create_table
from ..tables._decryptor import Decryptor, job_of, respelled
from ._causes import likely_causes
from ._plan import Plan, Task

#: Batches that may wait between two threads. This is what bounds memory.
_QUEUE_LENGTH = 2
_SAMPLE_ROWS = 1000

#: Takes the share of the run that is done, and the rows so far.
Progress = Callable[[float, int], object]


@dataclass
class Summary:
    """What a run wrote."""

    authenticated: bool
    files: int = 0
    counts: collections.Counter[Status] = field(default_factory=collections.Counter)
    #: The likely causes, if rows failed alike.
    diagnosis: str | None = None

    @property
    def rows(self) -> int:
        return self.counts.total()

    @property
    def failed(self) -> int:
        return self.rows - self.counts[Status.OK]


def decrypt_files(
    decryptor: Decryptor,
    plan: Plan,
    *,
    spreadsheet_safe: bool = False,
    progress: Progress = lambda share, rows: None,
) -> Summary:
    job = job_of(decryptor)
    summary = Summary(job.scheme.authenticates)
    first: tuple[Decryptor, pa.RecordBatch] | None = None
    total, done = sum(task.size for task in plan.tasks) or 1, 0
    for task in plan.tasks:
        with (
            open_table(task.source, list(job.columns)) as reader,
            _reading_ahead(reader) as batches,
            _writing(
                view := respelled(decryptor, reader.names),
                reader,
                task,
                plan.overwrite,
                spreadsheet_safe,
            ) as write,
        ):
            for batch, share in batches:
                write(result := view(batch))
                summary.counts.update(
                    _count(np.asarray(result.columns[-1].indices))  # type: ignore[attr-defined]
                )
                if first is None and batch.num_rows:
                    first = view, batch.slice(0, _SAMPLE_ROWS)
                progress((done + share * task.size) / total, summary.rows)
        done += task.size
        summary.files += 1
    if first is not None and summary.failed:
        summary.diagnosis = likely_causes(job, job_of(first[0]).batch(first[1]), summary.counts)
    return summary


def _count(statuses: NDArray[np.uint8]) -> dict[Status, int]:
    return {Status(code): n for code, n in enumerate(np.bincount(statuses).tolist()) if n}


@contextlib.contextmanager
def _helper_thread() -> Iterator[ThreadPoolExecutor]:
    thread = ThreadPoolExecutor(1, "ltbulk")
    try:
        yield thread
    finally:
        thread.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _reading_ahead(reader: Reader) -> Iterator[Iterable[tuple[pa.RecordBatch, float]]]:
    """The batches, each with the share of the file that had been read by then."""
    batches = ((batch, reader.progress()) for batch in reader)

    def take() -> tuple[pa.RecordBatch, float] | None:
        waiting.append(thread.submit(next, batches, None))
        return waiting.popleft().result()

    with _helper_thread() as thread:
        waiting = collections.deque(
            thread.submit(next, batches, None) for _ in range(_QUEUE_LENGTH)
        )
        yield iter(take, None)


@contextlib.contextmanager
def _writing(
    view: Decryptor, reader: Reader, task: Task, overwrite: bool, spreadsheet_safe: bool
) -> Iterator[Write]:
    """Gives a function that queues a batch. A failure to write surfaces in a later call."""
    try:
        schema = view.schema(reader.schema)
    except (TypeError, ValueError) as error:
        raise ValueError(Message("{}: {}", task.source, message_of(error))) from None
    job = job_of(view)
    job.scheme.load()
    if task.target.is_local:
        atomic.make_folder(os.path.dirname(task.target.path))
    style = Style(spreadsheet_safe, list(reader.names.values()), [job.added[-1].name])
    waiting: collections.deque[Future[object]] = collections.deque()

    def queue(batch: pa.RecordBatch) -> None:
        waiting.append(thread.submit(write, batch))
        if len(waiting) > _QUEUE_LENGTH:
            waiting.popleft().result()

    with (
        create_table(task.target, schema, style, overwrite=overwrite) as write,
        _helper_thread() as thread,
    ):
        yield queue
        for future in waiting:
            future.result()
