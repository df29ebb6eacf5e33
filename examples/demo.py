"""A million sensors each send one block under a key of their own, and one call decrypts them."""

import os
import time

import numpy as np

import ltbulk

SENSORS = 1_000_000


def random_rows(width: int) -> np.ndarray:
    return np.frombuffer(os.urandom(SENSORS * width), np.uint8).reshape(SENSORS, width)


def main() -> None:
    backend = os.environ.get("LTBULK_BACKEND") or ltbulk.backends()[0]
    print(f"{SENSORS:,} blocks, each under its own key, on one thread of the {backend} back end\n")
    for name in ("present80", "piccolo80", "gift64", "gift128", "fantomas"):
        cipher = ltbulk.Cipher(name)
        keys, readings = random_rows(cipher.key_size), random_rows(cipher.block_size)
        received = ltbulk.encrypt(cipher, readings, keys)

        start = time.perf_counter()
        decrypted = ltbulk.decrypt(cipher, received, keys, threads=1)
        seconds = time.perf_counter() - start

        if not np.array_equal(decrypted, readings):
            raise SystemExit(f"{name}: the decrypted blocks differ from the originals")
        rate = SENSORS / seconds / 1e6
        print(f"{name:10} {seconds * 1e3:6.1f} ms  {rate:6.1f} million blocks/s  all match")


if __name__ == "__main__":
    main()
