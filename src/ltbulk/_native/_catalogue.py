"""What the C code offers: its ciphers, modes, byte orders and back ends."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._cffi import ffi, lib

SINGLE_BLOCK: int = lib.LTBULK_SINGLE_BLOCK
ECB: int = lib.LTBULK_ECB
CBC: int = lib.LTBULK_CBC
CTR: int = lib.LTBULK_CTR
CMAC: int = lib.LTBULK_CMAC
MODE_COUNT: int = lib.LTBULK_MODE_COUNT
SPEC_ORDER: int = lib.LTBULK_SPEC_ORDER
REVERSED: int = lib.LTBULK_REVERSED
ORDERS: dict[str, int] = {"spec": SPEC_ORDER, "reversed": REVERSED, "swap16": lib.LTBULK_SWAP16}
MOST_SHARES: int = lib.LTBULK_MOST_SHARES


class CipherInfo(NamedTuple):
    place: int
    name: str
    key_size: int
    block_size: int
    mode: int  # SINGLE_BLOCK, unless the cipher is an authenticated one
    key_order: int = SPEC_ORDER
    block_order: int = SPEC_ORDER
    shares: int = 1


def _listed(entry: Callable[[int], Any]) -> Iterator[tuple[int, Any]]:
    return enumerate(itertools.takewhile(bool, map(entry, itertools.count())))


CIPHERS = [
    CipherInfo(place, ffi.string(c.name).decode(), c.key_size, c.block_size, c.mode)
    for place, c in _listed(lib.ltbulk_cipher)
]
#: Name to place, fastest first.
BACKENDS: dict[str, int] = {
    ffi.string(name).decode(): place for place, name in _listed(lib.ltbulk_backend_name)
}
USABLE_BACKENDS = {name: at for name, at in BACKENDS.items() if lib.ltbulk_backend_usable(at)}


def lanes(backend: str, cipher: CipherInfo) -> int:
    """The number of blocks in a tile."""
    return int(lib.ltbulk_lanes(BACKENDS[backend], cipher.place))


def narrow_limit(backend: str, cipher: CipherInfo) -> int:
    """Up to this many blocks go to the cipher's narrow kernel."""
    return int(lib.ltbulk_narrow_limit(BACKENDS[backend], cipher.place))


def can_mask(cipher: CipherInfo, shares: int) -> bool:
    return bool(lib.ltbulk_can_mask(cipher.place, shares))
