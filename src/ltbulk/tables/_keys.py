"""Where a job's keys come from, and loading them once in each process."""

import os
import re
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._cipher import Cipher
from .._describe import describe
from ..keyring import Keyring
from ._matching import DeviceKeys

#: A worker keeps the keys of this many of the jobs that it was sent.
_JOBS_PER_WORKER = 4
_KEY_AS_TEXT = re.compile(r"(?i)(0x)?([0-9a-f]{2}[ :-]?){10,}|[a-z0-9+/_-]{14,}=+")


class KeyColumns(NamedTuple):
    ids: Sequence[str]
    keys: Sequence[str]
    encoding: str
    cipher: Cipher


class KeyringSource:
    def __init__(self, ring: Keyring, columns: KeyColumns) -> None:
        cipher, index = columns.cipher, ring._index
        if len(columns.keys) > 1:
            raise ValueError(
                "keys must be a key file's location when mac_key names a column of it, "
                "got a Keyring, which has one key for each id"
            )
        if len(columns.ids) != len(index.columns):
            raise ValueError(
                f"id must name {len(index.columns)} column(s), as the Keyring's ids have, "
                f"got {len(columns.ids)}"
            )
        if len(ring) and ring.keys.shape[1] != cipher.key_size:
            raise ValueError(
                f"keys must have {cipher.key_size} bytes each for {cipher.name}, "
                f"got {ring.keys.shape[1]}"
            )
        self._ring = ring
        table = ring.keys.reshape(len(ring), cipher.key_size)
        self._keys = DeviceKeys(index, {columns.keys[0]: table}, "row {}".format)

    def load(self) -> DeviceKeys:
        return self._keys

    def __reduce__(self) -> tuple[Any, ...]:
        return self._ring.__reduce__()  # which refuses, and says what to do


class FileSource:
    """Pickles as its location, and a random name by which a worker knows it again."""

    def __init__(self, location: str, columns: KeyColumns, name: bytes) -> None:
        self._location, self._columns, self._name = location, columns, name
        self._keys: DeviceKeys | None = None
        self._lock = threading.Lock()

    def load(self) -> DeviceKeys:
        with self._lock:
            if self._keys is None:
                self._keys = self._read()
            return self._keys

    def _read(self) -> DeviceKeys:
        from .._keyfile import read_key_file

        ids, keys, encoding, cipher = self._columns
        file = read_key_file(self._location, ids, keys, encoding=encoding, key_size=cipher.key_size)
        return DeviceKeys(file.index(), file.keys, file.place)

    def __reduce__(self) -> tuple[Any, ...]:
        return SentSource, (self._location, self._columns, self._name)


class SentSource(FileSource):
    """An unpickled source. Engines unpickle a job for every task, so its copies share the keys."""

    def _read(self) -> DeviceKeys:
        version = self._file_version()
        with _received_lock:
            known = _received.get(self._name)
            if known is None or known.version != version:
                source = FileSource(self._location, self._columns, self._name)
                known = _received[self._name] = _Received(version, source)
            _received.move_to_end(self._name)
            if len(_received) > _JOBS_PER_WORKER:
                _received.popitem(last=False)
        return known.source.load()

    def _file_version(self) -> tuple[object, ...]:
        from .._formats.locations import locate

        location = locate(self._location)
        info = location.filesystem.get_file_info(location.path)
        return location.path, info.size, info.mtime_ns


class _Received(NamedTuple):
    version: tuple[object, ...]
    source: FileSource


_received: OrderedDict[bytes, _Received] = OrderedDict()
_received_lock = threading.Lock()


def key_source(keys: object, columns: KeyColumns) -> KeyringSource | FileSource:
    if isinstance(keys, Keyring):
        return KeyringSource(keys, columns)
    if not isinstance(keys, (str, os.PathLike)):
        raise TypeError(f"keys must be a Keyring or a key file's location, got {describe(keys)}")
    location = os.fsdecode(keys)
    # Refused here, or it would show as a file's name in messages and pickles.
    if _KEY_AS_TEXT.fullmatch(location):
        raise ValueError(
            "keys must be a Keyring or a key file's location, got what looks like a key"
        )
    return FileSource(location, columns, os.urandom(16))
