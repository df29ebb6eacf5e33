"""Ciphers by name. The list itself is in csrc/cipher_list.h."""

from dataclasses import dataclass, field

from . import _native
from ._describe import describe, describe_name
from ._native import CipherInfo


def _simplified(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


BY_NAME = {key: info for info in _native.CIPHERS for key in (info.name, _simplified(info.name))}


def _named(name: str, argument: str) -> CipherInfo:
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be a cipher's name, got {describe(name)}")
    info = BY_NAME.get(_simplified(name))
    if info is None:
        names = ", ".join(info.name for info in _native.CIPHERS)
        raise ValueError(f"{argument} must be one of {names}; got {describe_name(name)}")
    return info


@dataclass(frozen=True)
class Cipher:
    """A cipher, usable wherever its name is. Names ignore letter case, ``-`` and ``_``.

    Attributes:
        name: The name in its usual spelling.
        key_size: The size of a key in bytes.
        block_size: The size of a block in bytes.
    """

    name: str
    key_size: int = field(init=False, repr=False)
    block_size: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        info = _named(self.name, "name")
        for attribute in ("name", "key_size", "block_size"):
            object.__setattr__(self, attribute, getattr(info, attribute))


def ciphers() -> list[Cipher]:
    """Every cipher in the package."""
    return [Cipher(info.name) for info in _native.CIPHERS]


def find_cipher(cipher: str | Cipher) -> CipherInfo:
    return _named(cipher.name if isinstance(cipher, Cipher) else cipher, "cipher")
