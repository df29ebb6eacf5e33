"""Authenticated ciphers, which have a mode and a tag of their own."""

from collections.abc import Sequence

from ... import _native
from ..._arrays.cipher import Cipher, find_cipher
from ..._arrays.functions import try_unseal
from ..._base.ragged import Ragged
from .._batch import Batch
from .._cells import ragged, trimmed
from .layout import LaidOut


class Aead(LaidOut):
    @staticmethod
    def takes(cipher: str | Cipher) -> bool:
        return find_cipher(cipher).mode != _native.SINGLE_BLOCK

    def _configure(self) -> Sequence[str]:
        self.options.refuse(
            "mode padding counter_size counter_offset counter_order mac_key tag_size",
            f"is for block ciphers; {self.cipher.name} has a mode and a tag of its own",
        )
        mode = find_cipher(self.cipher).own_mode
        self.nonce_size, self.tag_size = mode.iv_sizes[0], mode.tag_sizes[-1]
        self._require_nonce(self.cipher.name)
        return [self.options.key]

    def _ciphertext_sizes(self) -> str:
        return "of any size"

    def open(self, batch: Batch) -> Ragged:
        keys = self.keys.keys_for(batch)
        payload, ad, nonce = self._unpack(batch)
        assert nonce is not None
        sealed = trimmed(payload, self.nonce.taken, 0)
        if not isinstance(sealed, Ragged) and sealed.shape[1] < self.tag_size:
            sealed = ragged(sealed)  # rows of an impossible width would fail the whole call
        table = keys.tables[self.options.key]
        plaintext, status = try_unseal(
            self.cipher, sealed, table, nonce=nonce, ad=ad, **self._keywords(keys, batch)
        )
        batch.faults.adopt(status)
        return ragged(plaintext)
