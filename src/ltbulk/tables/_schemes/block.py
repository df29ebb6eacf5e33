"""How each kind of cipher turns payloads into plaintext, and which options it takes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ... import _native
from ..._arrays.cipher import Cipher, find_cipher
from ..._arrays.functions import try_decrypt, try_unseal, verify_cmac
from ..._arrays.modes import CBC, CTR, ECB, LEAST_TAG_SIZE, Mode
from ..._base.errors import Status
from ..._base.options import one_of, whole_number
from ..._base.ragged import Ragged
from .._cells import Cells, Rows, evened, joined, leading, ragged, sizes, trailing, trimmed
from .._faults import Faults
from .._parts import Parts

_AEAD_TAG_SIZE = 16


@dataclass(frozen=True)
class SchemeOptions:
    """The keywords of `Decryptor` whose meaning depends on the cipher."""

    key: str
    nonce: str | None
    ad: str | None
    mode: str | None
    padding: Any
    counter_size: int | None
    counter_offset: int | None
    counter_order: Any
    mac_key: str | None
    tag_size: int | None

    def refuse(self, names: str, reason: str) -> None:
        for name in names.split():
            if getattr(self, name) != ("big" if name == "counter_order" else None):
                raise ValueError(f"{name} {reason}")


class Messages(NamedTuple):
    """One batch, as a scheme sees it."""

    columns: Mapping[str, pa.Array]
    payload: Ragged
    keys: Mapping[str, Rows]  # a table for each of the scheme's key columns
    key_index: NDArray[np.int64]
    least_plaintext: int
    faults: Faults
    run_options: Mapping[str, Any]  # threads and backend

    def keywords(self) -> dict[str, Any]:
        return {"key_index": self.faults.skipping_failed(self.key_index), **self.run_options}


class Scheme(ABC):
    """A payload is its prefixes, the ciphertext and ``tag_size`` bytes of tag."""

    #: The columns of the key file that it needs.
    key_columns: tuple[str, ...]
    tag_size: int

    def __init__(self, cipher: Cipher, options: SchemeOptions) -> None:
        self.cipher, self._options = cipher, options
        self.ad = Parts("ad", options.ad)
        self.nonce = Parts("nonce", options.nonce, self.ad.taken)

    @abstractmethod
    def open(self, messages: Messages) -> Ragged:
        """The plaintexts. Faults are flagged, and leave their rows empty or zero."""

    @abstractmethod
    def ciphertext_sizes(self) -> str:
        """Those that it accepts, in words."""

    def _require_nonce(self, purpose: str) -> None:
        if not self.nonce:
            raise ValueError(
                f"nonce is needed for {purpose}: list the parts of its {self.cipher.block_size} "
                f"bytes, as in a column's name or 'prefix:{self.cipher.block_size}'"
            )
        self.nonce.check_size(self.cipher.block_size, purpose)

    def _unpack(self, messages: Messages) -> tuple[Cells, Cells | None, Rows | None]:
        """The payload, ``ad`` and nonce of each row."""
        faults, ad, nonce = messages.faults, None, None
        # A short plaintext shows in the payload's size, and that fault comes before a bad tag.
        least = self.nonce.taken + messages.least_plaintext + self.tag_size
        faults.flag(sizes(messages.payload) < least, Status.BAD_LENGTH)
        payload = evened(messages.payload, faults)
        if self.ad:
            ad = self.ad.read(messages.columns, payload, faults)
        if self.nonce:
            cells, size = self.nonce.read(messages.columns, payload, faults), self.cipher.block_size
            if isinstance(cells, Ragged) or cells.shape[1] != size:
                faults.flag(sizes(cells) != size, Status.BAD_LENGTH)
            nonce = leading(cells, size)
        return payload, ad, nonce


class Authenticated(Scheme):
    tag_size = _AEAD_TAG_SIZE

    def __init__(self, cipher: Cipher, options: SchemeOptions) -> None:
        super().__init__(cipher, options)
        options.refuse(
            "mode padding counter_size counter_offset counter_order mac_key tag_size",
            f"is for block ciphers; {cipher.name} has a mode and a tag of its own",
        )
        self._require_nonce(cipher.name)
        self.key_columns = (options.key,)

    def ciphertext_sizes(self) -> str:
        return "of any size"

    def open(self, messages: Messages) -> Ragged:
        payload, ad, nonce = self._unpack(messages)
        sealed = trimmed(payload, self.nonce.taken, 0)
        if not isinstance(sealed, Ragged) and sealed.shape[1] < self.tag_size:
            sealed = ragged(sealed)  # or the call would be refused as a whole
        keys = messages.keys[self._options.key]
        plaintext, status = try_unseal(
            self.cipher, sealed, keys, nonce=nonce, ad=ad, **messages.keywords()
        )
        messages.faults.adopt(status)
        return ragged(plaintext)


class BlockMode(Scheme):
    """A block cipher, with a mode or for single blocks, and perhaps a CMAC."""

    def __init__(self, cipher: Cipher, options: SchemeOptions) -> None:
        super().__init__(cipher, options)
        mode, block = options.mode, cipher.block_size
        one_of("mode", mode, (None, "ecb", "cbc", "ctr"))
        if mode in ("cbc", "ctr"):
            self._require_nonce(f"the IV of {cipher.name} in {mode} mode")
        else:
            options.refuse(
                "nonce",
                "gives an IV, so it needs mode 'cbc' or 'ctr', or else an authenticated cipher",
            )
        if mode != "ctr":
            options.refuse("counter_size counter_offset counter_order", "needs mode 'ctr'")
        if mode not in ("ecb", "cbc"):
            options.refuse("padding", "needs mode 'ecb' or 'cbc'")
        example = self._mode(None)
        counter_size = example._counter_field(block)[1] if isinstance(example, CTR) else block
        self._longest = min(block << 8 * counter_size, 1 << 62)

        if options.mac_key is None:
            options.refuse("tag_size", "needs a mac_key")
            options.refuse(
                "ad", "would not be authenticated: give a mac_key, or use an authenticated cipher"
            )
            self.key_columns, self.tag_size = (options.key,), 0
        else:
            self.key_columns = tuple(dict.fromkeys((options.key, options.mac_key)))
            size = block if options.tag_size is None else options.tag_size
            self.tag_size = whole_number("tag_size", size, LEAST_TAG_SIZE, block)

    def _mode(self, iv: Rows | None) -> Mode | None:
        options = self._options
        if options.mode == "ctr":
            return CTR(
                iv,
                counter_size=options.counter_size,
                counter_offset=options.counter_offset,
                counter_order=options.counter_order,
            )
        if options.mode == "cbc":
            return CBC(iv, padding=options.padding)
        return ECB(padding=options.padding) if options.mode else None

    def ciphertext_sizes(self) -> str:
        block, mode = self.cipher.block_size, self._options.mode
        if mode is None:
            return f"of exactly {block} bytes, since no mode is given"
        if mode == "ctr":
            return f"of at most {self._longest} bytes" if self._longest < 1 << 32 else "of any size"
        return f"of whole {block}-byte blocks"

    def _bad_sizes(self, size: NDArray[np.int64], least_plaintext: int) -> NDArray[np.bool_]:
        block, mode = self.cipher.block_size, self._options.mode
        if mode is None:
            return np.not_equal(size, block)
        if mode == "ctr":
            return size > self._longest
        least = least_plaintext + bool(self._options.padding)
        return np.not_equal(size % block, 0) | (size < least)

    def open(self, messages: Messages) -> Ragged:
        faults, mac_key = messages.faults, self._options.mac_key
        payload, ad, iv = self._unpack(messages)
        ciphertext = trimmed(payload, self.nonce.taken, self.tag_size)
        # Checked here, since rows with a bad tag never reach the cipher's own check.
        bad_sizes = self._bad_sizes(sizes(ciphertext), messages.least_plaintext)
        faults.flag(bad_sizes, Status.BAD_LENGTH)
        if mac_key is not None:
            pieces = [piece for piece in (ad, iv, ciphertext) if piece is not None]
            authentic = verify_cmac(
                self.cipher,
                joined(pieces, len(payload)),
                messages.keys[mac_key],
                trailing(payload, self.tag_size),
                tag_size=self.tag_size,
                **messages.keywords(),
            )
            faults.flag(~authentic, Status.BAD_TAG)
        if bad_sizes.all():
            ciphertext = ragged(ciphertext)  # or the call would be refused as a whole
        keys = messages.keys[self._options.key]
        plaintext, status = try_decrypt(
            self.cipher, ciphertext, keys, mode=self._mode(iv), **messages.keywords()
        )
        faults.adopt(status)
        return ragged(plaintext)


def scheme_for(cipher: str | Cipher, options: SchemeOptions) -> Scheme:
    info = find_cipher(cipher)
    kind = BlockMode if info.mode == _native.SINGLE_BLOCK else Authenticated
    return kind(cipher if isinstance(cipher, Cipher) else Cipher(info.name), options)
