"""Decrypt a Spark DataFrame. Needs ``pip install 'ltbulk[spark]'``, on the workers too."""

import functools
import pickle
from collections.abc import Iterator

try:
    import pyarrow as pa
    from pyspark.sql import DataFrame
    from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
    from pyspark.sql.types import StructField, StructType
except ImportError as error:
    raise ImportError(
        "ltbulk.spark needs pyspark and pyarrow: install ltbulk with its 'spark' extra, "
        "or run: pip install pyspark pyarrow pandas"
    ) from error

from ._base.describe import describe
from .tables._decryptor import Decryptor, job_of

__all__ = ["decrypt"]

#: Spark has no unsigned types, and does not take dictionaries from Python.
_FOR_SPARK: dict[pa.DataType, pa.DataType] = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.dictionary(pa.int8(), pa.string()): pa.string(),
}


def decrypt(df: DataFrame, job: Decryptor) -> DataFrame:
    """The DataFrame with the job's added columns. Nothing is shuffled, and nothing runs yet.

    Only the key file's location goes into the plan. Each worker process reads the file once, so it
    must be able to. Unsigned fields widen to the next signed type, ``u64`` to ``decimal(20,0)``.
    """
    if not isinstance(job, Decryptor):
        raise TypeError(f"job must be a Decryptor, got {describe(job)}")
    if not hasattr(df, "mapInArrow"):
        raise TypeError(f"df must be a Spark DataFrame, got {describe(df)}")
    # Refuses a Keyring now, and not from deep inside Spark.
    pickle.dumps(job_of(job))
    given = df.schema
    added = list(job.schema(to_arrow_schema(given)))[len(given) :]
    if str(df.sparkSession.conf.get("spark.sql.caseSensitive")).lower() != "true":
        _refuse_clash(given.names, [field.name for field in added])
    types = [_FOR_SPARK.get(field.type, field.type) for field in added]
    fields = [StructField(f.name, from_arrow_type(t)) for f, t in zip(added, types, strict=True)]
    task = functools.partial(_decrypt_partition, job, types)
    return df.mapInArrow(task, StructType([*given.fields, *fields]))


def _refuse_clash(given: list[str], added: list[str]) -> None:
    taken = {name.lower() for name in given}
    for name in added:
        if name.lower() in taken:
            raise ValueError(
                f"the added column {name!r} clashes with another, since Spark ignores letter case; "
                "rename one, or give an output_prefix"
            )
        taken.add(name.lower())


def _decrypt_partition(
    job: Decryptor, types: list[pa.DataType], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        result = job(batch)
        added = zip(result.columns[batch.num_columns :], types, strict=True)
        columns = [*batch.columns, *(column.cast(kind) for column, kind in added)]
        yield pa.RecordBatch.from_arrays(columns, names=result.schema.names)
