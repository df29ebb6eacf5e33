"""Reads the files in vectors/, and describes published ones that are too long to keep."""

import hashlib
from pathlib import Path
from typing import NamedTuple


def read(file_name):
    """Return each cipher's rows, as tuples of bytes."""
    rows = {}
    for line in (Path(__file__).parents[1] / "vectors" / file_name).read_text().splitlines():
        if not line.startswith("#"):
            name, *fields = line.split()
            row = tuple(b"" if field == "-" else bytes.fromhex(field) for field in fields)
            rows.setdefault(name, []).append(row)
    return rows


BLOCKS = read("blocks.txt")  # key, plaintext, ciphertext
CTR_MESSAGES = read("ctr.txt")  # key, iv, plaintext, ciphertext
AEAD = read("aead.txt")  # key, nonce, ad, plaintext, sealed
UPLINKS = read("lorawan.txt")["lorawan"]  # nwk_s_key, app_s_key, fcnt, fport, plaintext, frame


class AeadFile(NamedTuple):
    """An LWC_AEAD_KAT_128_128.txt, which has every length of plaintext and ad from 0 to 32."""

    key: bytes
    nonce: bytes
    plain: bytes
    ad: bytes
    sha256: str

    def inputs(self):
        """Return the records' ad and their plaintexts."""
        counts = range(33 * 33)
        return [self.ad[: i % 33] for i in counts], [self.plain[: i // 33] for i in counts]

    def digest(self, sealed):
        """Return the SHA-256 that the file would have with these answers."""
        digest = hashlib.sha256()
        for count, (ad, plain, answer) in enumerate(zip(*self.inputs(), sealed, strict=True), 1):
            fields = {"Key": self.key, "Nonce": self.nonce, "PT": plain, "AD": ad, "CT": answer}
            lines = "".join(f"{label} = {value.hex().upper()}\n" for label, value in fields.items())
            digest.update(f"Count = {count}\n{lines}\n".encode())
        return digest.hexdigest()


# vectors/aead.txt says where each is published.
AEAD_FILES = {
    "gift-cofb": AeadFile(
        key=bytes(range(16)),
        nonce=bytes(range(16)),
        plain=bytes(range(32)),
        ad=bytes(range(32)),
        sha256="934e102dd868bf6094cce35c5cb1051f05c7a2adbce1d4488abc47408b7fb386",
    ),
    "ascon-aead128": AeadFile(
        key=bytes(range(16)),
        nonce=bytes(range(0x10, 0x20)),
        plain=bytes(range(0x20, 0x40)),
        ad=bytes(range(0x30, 0x50)),
        sha256="bbbc34692fe05e5fda0a3b025585622ab3e3747495e5e3655b29aae8c2a4bd33",
    ),
}
