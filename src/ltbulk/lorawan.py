"""LoRaWAN 1.0.x uplinks in bulk: parse, check the MIC, extend the counter, decrypt.

The MIC has 32 bits and covers only the network key: a wrong ``app_s_key`` gives garbage and no
error. Nothing here keeps state, so a replayed frame is accepted again.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import read_rows
from ._backends import choose_backend
from ._containers import Records, ragged_result, read_records
from ._cpus import usable_cpus
from ._describe import describe
from ._errors import Status, changed_offsets
from ._functions import try_decrypt, verify_cmac
from ._ids import IdIndex
from ._modes import CTR
from ._ragged import Ragged, unchecked_ragged
from ._threads import run_all, thread_limit

__all__ = ["Devices", "Uplinks", "decrypt_uplinks"]

_KEY_SIZE, _MIC_SIZE = 16, 4
#: What the MIC covers is a 16-byte block and then the frame without its MIC.
_SIGNED_GROWTH = 16 - _MIC_SIZE
#: Frames go through in batches whose working arrays stay in the cache.
_BATCH = 1 << 14


def _uint32(name: str, value: Any) -> NDArray[np.uint32]:
    try:
        numbers = np.asarray(value)
    except ValueError:
        raise TypeError(f"{name} must be integers, got nested sequences") from None
    if np.ma.isMaskedArray(value) or (numbers.dtype.kind not in "iu" and numbers.size):
        got = describe(value if np.ma.isMaskedArray(value) else numbers)
        raise TypeError(f"{name} must be integers, got {got}; use int(text, 16) for hex")
    if numbers.ndim != 1:
        raise ValueError(f"{name} must have shape (n,), got shape {numbers.shape}")
    converted = numbers.astype(np.uint32)
    if (outside := converted != numbers).any():
        raise ValueError(f"{name} must be from 0 to 2**32 - 1; row {outside.argmax()} is not")
    return converted


class Devices:
    """Session keys by device address, indexed once. It cannot be pickled.

    Args:
        dev_addr: Each device's address, as the integer that is displayed. Devices may share one.
        nwk_s_key: Their 16-byte network session keys, in any container that `ltbulk.decrypt` takes.
        app_s_key: Their application session keys.
        fcnt: A recent full 32-bit counter of each device, at most 65,535 behind its frames. The
            default is 0. It is never updated.
    """

    __slots__ = ("_fcnt", "_index", "_keys", "_next")

    def __init__(
        self, dev_addr: ArrayLike, nwk_s_key: Any, app_s_key: Any, fcnt: ArrayLike | None = None
    ) -> None:
        addresses = _uint32("dev_addr", dev_addr)
        count = len(addresses)
        # A device's two keys are rows 2i and 2i + 1, and so share a cache line.
        keys = np.empty((count, 2, _KEY_SIZE), np.uint8)
        for column, (name, given) in enumerate(
            {"nwk_s_key": nwk_s_key, "app_s_key": app_s_key}.items()
        ):
            rows = read_rows(name, given, None, _KEY_SIZE, "LoRaWAN")
            if rows.count not in (1, count):
                raise ValueError(
                    f"{name} must hold 1 key or the {count} of dev_addr, got {rows.count}"
                )
            keys[:, column] = rows.array.view(np.uint8).reshape(-1, _KEY_SIZE)
        self._keys = keys.reshape(-1, _KEY_SIZE)

        self._fcnt = None if fcnt is None else _uint32("fcnt", fcnt)
        if self._fcnt is not None and len(self._fcnt) != count:
            raise ValueError(
                f"fcnt must hold {count} counters, as dev_addr does, got {len(self._fcnt)}"
            )

        self._index = IdIndex(addresses)
        # The index finds the first device with an address; each names the next, or -1.
        order = np.argsort(addresses, kind="stable")
        shared = addresses[order[1:]] == addresses[order[:-1]]
        self._next = np.full(count, -1, np.int64)
        self._next[order[:-1][shared]] = order[1:][shared]

    def __len__(self) -> int:
        return len(self._next)

    def __repr__(self) -> str:
        return f"<Devices: {len(self)}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("Devices cannot be pickled, since that would spread their keys")


@dataclass(frozen=True, eq=False, repr=False)
class Uplinks:
    """What `decrypt_uplinks` returns. All but ``data`` are arrays of shape ``(n,)``.

    Of a frame that failed, the header's fields are unauthenticated, and 0 or -1 if it is malformed.

    Attributes:
        data: The payloads, in the frames' kind of container. A failed frame's is empty.
        status: Each frame's `ltbulk.Status`.
        device: The row of the device whose MIC passed, or -1.
        dev_addr: The frame's address.
        fcnt: The full 32-bit counter; of a failed frame, the 16 bits that were sent.
        fport: The port, or -1 if the frame has none.
    """

    data: Any
    status: NDArray[np.uint8]
    device: NDArray[np.int64]
    dev_addr: NDArray[np.uint32]
    fcnt: NDArray[np.uint32]
    fport: NDArray[np.int16]

    def __repr__(self) -> str:
        return f"<Uplinks of {len(self.status)} frames, {np.count_nonzero(self.status)} failed>"


def decrypt_uplinks(
    frames: Any, devices: Devices, *, threads: int | None = None, backend: str | None = None
) -> Uplinks:
    """Checks and decrypts data frames (PHYPayloads). No frame that fails releases plaintext.

    A frame too short or too long is ``BAD_LENGTH``, any other malformed one ``BAD_ENCODING``, an
    unlisted address ``UNKNOWN_KEY``, and a wrong MIC ``BAD_TAG``. An ``fcnt`` too far behind looks
    just like a wrong key.

    Args:
        frames: A list of bytes, a `ltbulk.Ragged`, an array of rows, or the bytes of one frame.
        devices: Each device with a frame's address is tried in turn.
        threads, backend: As for `ltbulk.decrypt`.
    """
    if not isinstance(devices, Devices):
        raise TypeError(f"devices must be a lorawan.Devices, got {describe(devices)}")
    limit, backend = thread_limit(threads), choose_backend(backend)
    given = read_records("frames", frames, fixed_size=False)
    count = given.count
    dtypes = (np.uint8, np.int64, np.uint32, np.uint32, np.int16)
    fields: list[Any] = [np.empty(count, dtype) for dtype in dtypes]
    offsets = np.zeros(count + 1, np.int64)
    firsts = range(0, count, _BATCH)
    payloads = dict.fromkeys(firsts, np.empty(0, np.uint8))

    def open_batch(first: int, _: Callable[[], bool]) -> int:
        stop = min(first + _BATCH, count)
        up = Uplinks(None, *(field[first:stop] for field in fields))
        plain = _open(_private_copy(given, first, stop), devices, up, backend)
        payloads[first], offsets[first + 1 : stop + 1] = plain.values, plain.offsets[1:]
        return 0

    workers = 1 if len(firsts) < 4 else limit or usable_cpus()
    run_all([functools.partial(open_batch, first) for first in firsts], workers)
    for first in firsts[1:]:
        offsets[first + 1 : first + _BATCH + 1] += offsets[first]
    values = np.concatenate([np.empty(0, np.uint8), *payloads.values()])
    return Uplinks(ragged_result(given, unchecked_ragged(values, offsets)), *fields)


def _private_copy(frames: Records, first: int, stop: int) -> Ragged:
    """Frames are read several times, and what is decrypted must be what was checked."""
    if frames.offsets is None:
        offsets = np.arange(first, stop + 1, dtype=np.int64) * frames.width
    else:
        offsets = frames.offsets[first : stop + 1].copy()
    start, end = int(offsets[0]), int(offsets[-1])
    if not 0 <= start <= end <= frames.array.nbytes:
        raise changed_offsets()
    values = np.frombuffer(frames.array.ravel(), np.uint8)[start:end]
    return unchecked_ragged(values.copy(), offsets - start)


def _open(frames: Ragged, devices: Devices, up: Uplinks, backend: str) -> Ragged:
    """Fills in the fields of ``up``, and returns the plaintext."""
    buffers = (frames.values, frames.offsets)
    _native.parse_uplinks(buffers, up.status, up.dev_addr, up.fcnt, up.fport)
    _authenticate(frames, devices, up, backend)

    values, offsets = np.empty_like(frames.values), np.empty_like(frames.offsets)
    counters = _native.payloads(buffers, up.status, up.fcnt, (values, offsets))
    # Port 0 carries MAC commands, under the network key. A failed frame's index is negative.
    key_index = 2 * up.device + (up.fport != 0)
    plain: Ragged = try_decrypt(
        "aes128",
        unchecked_ragged(values, offsets),
        devices._keys,
        mode=CTR(counters, counter_size=1),
        key_index=key_index,
        threads=1,
        backend=backend,
    ).data
    return plain


def _authenticate(frames: Ragged, devices: Devices, up: Uplinks, backend: str) -> None:
    """Tries each frame with the first device at its address, those that fail with the next..."""
    candidates = devices._index.find(up.dev_addr)
    up.status[(candidates < 0) & (up.status == Status.OK)] = Status.UNKNOWN_KEY
    up.device.fill(-1)
    rows = np.flatnonzero(up.status == Status.OK).astype(np.int64, copy=False)
    candidates = candidates[rows]
    while len(rows):
        counters, possible = up.fcnt[rows], np.ones(len(rows), np.bool_)
        if devices._fcnt is not None:
            last = devices._fcnt[candidates]
            counters = last + ((counters - last) & np.uint32(0xFFFF))
            possible = counters >= last  # else it has passed 2**32 - 1

        values = np.empty(len(frames.values) + _SIGNED_GROWTH * len(rows), np.uint8)
        signed = unchecked_ragged(values, np.empty(len(rows) + 1, np.int64))
        mics = _native.signed_parts(
            (frames.values, frames.offsets),
            len(frames),
            rows,
            counters,
            (signed.values, signed.offsets),
        )
        passed = possible & verify_cmac(
            "aes128",
            signed,
            devices._keys,
            mics,
            tag_size=_MIC_SIZE,
            key_index=2 * candidates,
            threads=1,
            backend=backend,
        )
        if passed.all():
            up.device[rows], up.fcnt[rows] = candidates, counters
            return
        up.device[rows[passed]], up.fcnt[rows[passed]] = candidates[passed], counters[passed]
        rows, candidates = rows[~passed], devices._next[candidates[~passed]]
        up.status[rows[candidates < 0]] = Status.BAD_TAG
        rows, candidates = rows[candidates >= 0], candidates[candidates >= 0]
