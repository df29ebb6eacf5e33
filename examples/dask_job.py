"""Decrypt a Dask DataFrame. Workers get the key file's location, and read it once each."""

import tempfile

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from dask.distributed import Client, LocalCluster
from sample_data import FIELDS, NONCE, check, write_sample

from ltbulk.tables import Decryptor


def decrypt(df: pd.DataFrame, job: Decryptor) -> pd.DataFrame:
    return job(pa.Table.from_pandas(df, preserve_index=False)).to_pandas(types_mapper=pd.ArrowDtype)


def main(folder: str) -> None:
    keys, telemetry = write_sample(folder)
    job = Decryptor("gift-cofb", keys=keys, nonce=NONCE, fields=FIELDS)

    df = dd.read_parquet(telemetry, split_row_groups=True, dtype_backend="pyarrow")
    empty = job.schema(pq.read_schema(telemetry)).empty_table()
    df = df.map_partitions(decrypt, job, meta=empty.to_pandas(types_mapper=pd.ArrowDtype))

    check(*dask.compute((df["status"] == "ok").sum(), df["temperature"].sum()))


if __name__ == "__main__":
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        # Even with no dashboard the scheduler serves HTTP, by default on every interface.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster), tempfile.TemporaryDirectory() as folder:
        main(folder)
