"""One device and one AES block, for tests in which only the other columns matter."""

import json
from pathlib import Path

import pyarrow as pa

# FIPS 197, appendix C.1
KEY_FILE = "device_id,key\nd1,000102030405060708090a0b0c0d0e0f\n"
SEALED = "69c4e0d86a7b0430d8cdb78070b4c55a"
CLEAR = "00112233445566778899aabbccddeeff"

CSV_ROW = f"d1,{SEALED}"
JSON_ROW = f'"device_id":"d1","payload":"{SEALED}"'
JSON_ADDED = f'"plaintext":"{CLEAR}","status":"ok"'


def table_with(**columns):
    count = len(next(iter(columns.values())))
    return pa.table({"device_id": ["d1"] * count, "payload": [SEALED] * count, **columns})


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def json_rows(name):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]
