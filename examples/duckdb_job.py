"""Decrypt inside a DuckDB query, with a function that takes Arrow columns."""

import tempfile

import duckdb
import pyarrow as pa
from sample_data import FIELDS, NONCE, check, write_sample

from ltbulk.tables import Decryptor

with tempfile.TemporaryDirectory() as folder, duckdb.connect() as db:
    keys, telemetry = write_sample(folder)
    job = Decryptor("gift-cofb", keys=keys, nonce=NONCE, fields=FIELDS)

    def decrypt(device_id: pa.Array, counter: pa.Array, payload: pa.Array) -> pa.ChunkedArray:
        rows = job(pa.table({"device_id": device_id, "counter": counter, "payload": payload}))
        return rows.select(["temperature", "status"]).to_struct_array()

    db.create_function(
        "decrypt",
        decrypt,
        ["VARCHAR", "BIGINT", "BLOB"],
        "STRUCT(temperature SMALLINT, status VARCHAR)",
        type="arrow",
        null_handling="special",  # so that a row with a null gets its status too
    )
    query = """
        SELECT count(*), sum(temperature)
        FROM (SELECT unnest(decrypt(device_id, counter, payload)) FROM read_parquet(?))
        WHERE status = 'ok'
    """
    check(*db.execute(query, [telemetry]).fetchone())
