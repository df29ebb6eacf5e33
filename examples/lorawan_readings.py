"""From the base64 frames that a LoRaWAN network server exports to a table of readings."""

import tempfile
from pathlib import Path

import pyarrow as pa

from ltbulk.tables import Decryptor

# Made-up session keys of one device.
KEYS = """\
dev_addr,nwk_s_key,app_s_key
26011BDA,000102030405060708090a0b0c0d0e0f,101112131415161718191a1b1c1d1e1f
"""
# The last one was altered on its way.
FRAMES = ["QNobASYAAQAB3tKQxJ1znA==", "QNobASYAAgAB83dpdno5dg==", "QNobASYAAwABGnEF4TopQA=="]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        keys = Path(folder, "sessions.csv")
        keys.write_text(KEYS)
        job = Decryptor(
            "lorawan", keys=keys, encoding="base64", fields="decidegrees:i16be,humidity:u8"
        )
        readings = job(pa.table({"payload": FRAMES}))
    for reading in readings.select(["decidegrees", "humidity", "status"]).to_pylist():
        print(reading)


if __name__ == "__main__":
    main()
