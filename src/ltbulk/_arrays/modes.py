"""The modes that carry a block cipher over records of other sizes than one block."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple

from .. import _native
from .._base.describe import describe
from .._base.message import Message
from .._base.options import one_of, whole_number
from .._native import CipherInfo

LEAST_TAG_SIZE = 4
_LARGEST_BLOCK = max(cipher.block_size for cipher in _native.CIPHERS)


@dataclass(frozen=True, kw_only=True)
class ECB:
    """Each block on its own. Equal blocks under one key give equal ciphertexts.

    Args:
        padding: None for records of whole blocks, or ``"pkcs7"`` for any length.
    """

    padding: Literal["pkcs7"] | None = None

    def __post_init__(self) -> None:
        one_of("padding", self.padding, (None, "pkcs7"))


@dataclass(frozen=True, eq=False)
class CBC:
    """Cipher block chaining.

    Telling a sender whether their padding was valid lets them decrypt other messages (a padding
    oracle), so verify a MAC first.

    Args:
        iv: A block for each record, or one for all. When encrypting it must be unpredictable.
        padding: None for records of whole blocks, or ``"pkcs7"`` for any length.
    """

    iv: Any = field(repr=False)
    _: KW_ONLY
    padding: Literal["pkcs7"] | None = None

    def __post_init__(self) -> None:
        one_of("padding", self.padding, (None, "pkcs7"))


@dataclass(frozen=True, eq=False)
class CTR:
    """Counter mode, for records of any length. Never use a counter block twice under one key.

    The counter wraps inside its field. A record long enough to repeat keystream has a bad length.

    Args:
        iv: The first counter block of each record, or one for all.
        counter_size: The counter's size in bytes; the whole block by default.
        counter_offset: Its distance in bytes from the block's start; at the end by default.
        counter_order: ``"big"`` or ``"little"``.
    """

    iv: Any = field(repr=False)
    _: KW_ONLY
    counter_size: int | None = None
    counter_offset: int | None = None
    counter_order: Literal["big", "little"] = "big"

    def __post_init__(self) -> None:
        one_of("counter_order", self.counter_order, ("big", "little"))
        self._counter_field(_LARGEST_BLOCK)

    def _counter_field(self, block_size: int) -> tuple[int, int]:
        size = block_size
        if self.counter_size is not None:
            size = whole_number("counter_size", self.counter_size, 1, block_size)
        if self.counter_offset is None:
            return block_size - size, size
        if self.counter_size is None and whole_number("counter_offset", self.counter_offset, 0):
            raise ValueError(
                Message("{counter_offset} needs a {counter_size}: the counter is the whole block")
            )
        return whole_number("counter_offset", self.counter_offset, 0, block_size - size), size


Mode = ECB | CBC | CTR


class Operation(NamedTuple):
    """What to do to each record."""

    fields: dict[str, int]  # of the job
    sizes: str  # those that a record may have, in words
    iv_name: str | None = None
    iv: Any = None


def operation_for(mode: Mode | None, cipher: CipherInfo, decrypt: bool) -> Operation:
    block = cipher.block_size
    if mode is None:
        sizes = f"{block} bytes, one {cipher.name} block, unless a mode is given"
        return Operation({"mode": _native.SINGLE_BLOCK, "decrypt": decrypt}, sizes)
    if isinstance(mode, CTR):
        offset, size = mode._counter_field(block)
        fields = {"mode": _native.CTR, "decrypt": decrypt, "counter_offset": offset}
        fields |= {"counter_size": size, "counter_little_endian": mode.counter_order == "little"}
        sizes = f"at most {block << 8 * size} bytes, after which a {size}-byte counter repeats"
        return Operation(fields, sizes, "iv", mode.iv)
    if not isinstance(mode, (ECB, CBC)):
        raise TypeError(f"mode must be ECB(), CBC(iv), CTR(iv) or None, got {describe(mode)}")
    padded = mode.padding is not None
    sizes = f"a multiple of {block} bytes" + (
        ", and not none" if padded else ", unless the mode has padding='pkcs7'"
    )
    fields = {"decrypt": decrypt, "padded": padded}
    if isinstance(mode, ECB):
        return Operation(fields | {"mode": _native.ECB}, sizes)
    return Operation(fields | {"mode": _native.CBC}, sizes, "iv", mode.iv)


def aead_operation(cipher: CipherInfo, nonce: Any, decrypt: bool) -> Operation:
    sizes = "at least 16 bytes, since it ends with the tag"
    return Operation({"mode": cipher.mode, "decrypt": decrypt}, sizes, "nonce", nonce)


def cmac_operation(cipher: CipherInfo, tag_size: int | None, verify: bool) -> Operation:
    size = cipher.block_size
    if tag_size is not None:
        size = whole_number("tag_size", tag_size, LEAST_TAG_SIZE, size)
    return Operation({"mode": _native.CMAC, "decrypt": verify, "tag_size": size}, "any size")
