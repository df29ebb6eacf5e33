"""Small encrypted tables for the tests of Decryptor, made one row at a time."""

import random
import struct

import pyarrow as pa
import pyarrow.parquet as pq

import ltbulk
from ltbulk.tables import Decryptor

NONCE = "device_id,counter:u32be,0x00000000"
FIELDS = "temperature:i16le,humidity:u16le"

_rng = random.Random(5)
IDS = [_rng.randbytes(8).hex() for _ in range(6)]
KEYS = [_rng.randbytes(16) for _ in IDS]
RING = ltbulk.Keyring(IDS, KEYS)


def reading(row):
    return struct.pack("<hH", 100 - 7 * row, 60000 + row)


def sealed(plaintext, device=0, counter=0, ad=None):
    nonce = bytes.fromhex(IDS[device]) + counter.to_bytes(4, "big") + bytes(4)
    return ltbulk.seal("gift-cofb", plaintext, KEYS[device], nonce=nonce, ad=ad)


def telemetry(count=12, plaintext=reading):
    """Columns as lists, for a test to spoil."""
    devices = [row % len(IDS) for row in range(count)]
    return {
        "device_id": [IDS[device] for device in devices],
        "counter": list(range(count)),
        "payload": [sealed(plaintext(row), device, row) for row, device in enumerate(devices)],
    }


def cofb_job(**options):
    return Decryptor("gift-cofb", **{"keys": RING, "nonce": NONCE} | options)


def write_keys(path, **columns):
    pq.write_table(pa.table(columns or {"device_id": IDS, "key": KEYS}), path)
    return path


def run(job, columns):
    """The result's columns as lists."""
    result = job(pa.record_batch(columns))
    result.validate(full=True)
    return result.to_pydict()
