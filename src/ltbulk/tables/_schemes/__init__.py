"""The ways from payloads to plaintext, a file each."""

from ..._options import Options
from .aead import Aead
from .block import BlockCipher
from .lorawan import LoRaWAN
from .scheme import Scheme

#: The first that takes a job's cipher is its scheme. Protocols go first, since they are no ciphers.
_SCHEMES: tuple[type[Scheme], ...] = (LoRaWAN, Aead, BlockCipher)


def scheme_for(options: Options, sent_as: bytes | None) -> Scheme:
    return next(kind for kind in _SCHEMES if kind.takes(options.cipher))(options, sent_as)
