"""Where a job's keys come from, and loading them once in each process."""

import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from .._arrays.cipher import Cipher
from .._base.describe import describe, is_name
from .._formats.locations import locate
from .._keys import key_file as _keyfile
from ..keyring import Keyring
from ._matching import DeviceKeys

#: A worker keeps the keys of this many of the jobs that it was sent.
_JOBS_PER_WORKER = 4

Keys = TypeVar("Keys", covariant=True)


class KeyReader(Protocol[Keys]):
    """Says how a key file is read, and can be pickled."""

    def read(self, location: str) -> Keys: ...


class KeyColumns(NamedTuple):
    ids: Sequence[str]
    keys: Sequence[str]
    encoding: str
    cipher: Cipher

    def read(self, location: str) -> DeviceKeys:
        size = self.cipher.key_size
        file = _keyfile.read_key_file(
            location, self.ids, self.keys, encoding=self.encoding, key_size=size
        )
        return DeviceKeys(file.index(), file.keys, file.place, trimmed=file.from_text)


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


class FileSource(Generic[Keys]):
    """Pickles as its location, and a random name by which a worker knows it again."""

    def __init__(self, location: str, columns: KeyReader[Keys], name: bytes) -> None:
        self._location, self._columns, self._name = location, columns, name
        self._keys: Keys | None = None
        self._lock = threading.Lock()

    def load(self) -> Keys:
        with self._lock:
            if self._keys is None:
                self._keys = self._read()
            return self._keys

    def _read(self) -> Keys:
        return self._columns.read(self._location)

    def __reduce__(self) -> tuple[Any, ...]:
        return SentSource, (self._location, self._columns, self._name)


class SentSource(FileSource[Keys]):
    """An unpickled source. Engines unpickle a job for every task, so its copies share the keys."""

    def _read(self) -> Keys:
        version = self._file_version()
        with _received_lock:
            known = _received.get(self._name)
            if known is None or known.version != version:
                source = FileSource(self._location, self._columns, self._name)
                known = _received[self._name] = _Received(version, source)
            _received.move_to_end(self._name)
            if len(_received) > _JOBS_PER_WORKER:
                _received.popitem(last=False)
        keys: Keys = known.source.load()
        return keys

    def _file_version(self) -> tuple[object, ...]:
        location = locate(self._location)
        info = location.filesystem.get_file_info(location.path)
        return location.path, info.size, info.mtime_ns


class _Received(NamedTuple):
    version: tuple[object, ...]
    source: FileSource[Any]


_received: OrderedDict[bytes, _Received] = OrderedDict()
_received_lock = threading.Lock()


def file_source(keys: object, columns: KeyReader[Keys], alternative: str) -> FileSource[Keys]:
    expected = f"keys must be a {alternative} or a key file's location"
    if not isinstance(keys, (str, os.PathLike)):
        raise TypeError(f"{expected}, got {describe(keys)}")
    # Refused here already, or it would show in pickles.
    if not is_name(location := os.fsdecode(keys)) and not locate(location).format:
        raise ValueError(f"{expected}, got what looks like a key")
    return FileSource(location, columns, os.urandom(16))


def key_source(keys: object, columns: KeyColumns) -> KeyringSource | FileSource[DeviceKeys]:
    if isinstance(keys, Keyring):
        return KeyringSource(keys, columns)
    return file_source(keys, columns, "Keyring")
