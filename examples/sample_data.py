"""Made-up keys and telemetry for the engine examples, and a check of their results."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import ltbulk

NONCE = "device_id,counter:u32be,0x00000000"
FIELDS = "temperature:i16le"
DEVICES, ROWS, FORGED_ROW = 100, 10_000, 42


def write_sample(folder: str) -> tuple[str, str]:
    """The paths of the keys and the telemetry. Row i reads i % 50 degrees, and one is forged."""
    ids = [os.urandom(8) for _ in range(DEVICES)]
    keys = [os.urandom(16) for _ in range(DEVICES)]
    counters = np.arange(ROWS)
    senders = counters % DEVICES
    nonces = [ids[row % DEVICES] + row.to_bytes(4, "big") + bytes(4) for row in range(ROWS)]
    readings = (counters % 50).astype("<i2").view("V2")
    payloads = ltbulk.seal("gift-cofb", readings, keys, key_index=senders, nonce=nonces).tolist()
    payloads[FORGED_ROW] = os.urandom(18)

    names = pa.array([device.hex() for device in ids])
    key_file, telemetry = Path(folder, "keys.parquet"), Path(folder, "telemetry.parquet")
    pq.write_table(pa.table({"device_id": names, "key": keys}), key_file)
    columns = {"device_id": names.take(senders), "counter": counters, "payload": payloads}
    pq.write_table(pa.table(columns), telemetry, row_group_size=ROWS // 4)
    return str(key_file), str(telemetry)


def check(good_rows: int, total_temperature: int) -> None:
    expected = ROWS - 1, sum(row % 50 for row in range(ROWS) if row != FORGED_ROW)
    if (good_rows, total_temperature) != expected:
        raise SystemExit(f"expected {expected}, got {good_rows, total_temperature}")
    print(f"{good_rows:,} rows decrypted correctly, and the forged one refused")
