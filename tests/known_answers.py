"""Reads the files in vectors/."""

from pathlib import Path


def read(file_name):
    """Return each cipher's rows, as tuples of bytes."""
    rows = {}
    for line in (Path(__file__).parent / "vectors" / file_name).read_text().splitlines():
        if not line.startswith("#"):
            name, *fields = line.split()
            row = tuple(b"" if field == "-" else bytes.fromhex(field) for field in fields)
            rows.setdefault(name, []).append(row)
    return rows


BLOCKS = read("blocks.txt")  # key, plaintext, ciphertext
AEAD = read("aead.txt")  # key, nonce, ad, plaintext, sealed
