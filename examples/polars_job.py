"""Decrypt inside a lazy Polars query."""

import tempfile

import polars as pl
from sample_data import FIELDS, NONCE, check, write_sample

from ltbulk.tables import Decryptor

with tempfile.TemporaryDirectory() as folder:
    keys, telemetry = write_sample(folder)
    job = Decryptor("gift-cofb", keys=keys, nonce=NONCE, fields=FIELDS)

    def decrypt(df: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(job(df.to_arrow()))

    rows = pl.scan_parquet(telemetry)
    # Filters and selections name the added columns, so they must stay after this step.
    rows = rows.map_batches(
        decrypt,
        schema=decrypt(rows.clear().collect()).schema,
        streamable=True,
        predicate_pushdown=False,
        projection_pushdown=False,
    )
    totals = rows.filter(pl.col("status") == "ok").select(pl.len(), pl.sum("temperature"))

    check(*totals.collect().row(0))
