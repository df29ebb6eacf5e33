"""Where rows get their keys. A source answers one question: which key does each row use?"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._arrays.cipher import Cipher
from .._arrow import BYTES, Holds
from .._base.message import Message
from .._base.options import must, split_list
from .._keys import key_file
from .._options import Options
from ..keyring import Keyring
from ._batch import Batch
from ._cells import Rows
from ._columns import Need
from ._key_store import keys_from_file
from ._matching import DeviceKeys


class RowKeys(NamedTuple):
    tables: Mapping[str, Rows]  # one for each kind of key that the scheme asked for
    rows: NDArray[np.int64]  # each row's place in them, or -1


class KeySource(Protocol):
    #: The input columns that it reads.
    needs: list[Need]

    def load(self) -> object:
        """Reads what it must, unless it has already."""

    def keys_for(self, batch: Batch) -> RowKeys:
        """Each row's keys. Rows that have none are flagged in the batch."""


def key_source(
    options: Options, cipher: Cipher, names: Sequence[str], sent_as: bytes | None
) -> KeySource:
    """The source that the options ask for, of keys that a key file would hold under ``names``."""
    return ById(options, cipher, names, sent_as)


class ById:
    """Looks each row's id up in a keyring or a key file."""

    def __init__(
        self, options: Options, cipher: Cipher, names: Sequence[str], sent_as: bytes | None
    ) -> None:
        self.ids = split_list("id", options.id)
        listed = self.ids if options.key_id is None else split_list("key_id", options.key_id)
        if len(listed) != len(self.ids):
            wanted = Message("name {} column(s), as {id} does", len(self.ids))
            raise ValueError(must("key_id", wanted, len(listed)))
        advice = "; floats cannot hold every id, so use nullable integers or text"
        self.needs = [Need("id", name, (Holds.INTEGERS, *BYTES), advice) for name in self.ids]

        def read(location: str) -> DeviceKeys:
            file = key_file.read_key_file(
                location, listed, names, encoding=options.key_encoding, key_size=cipher.key_size
            )
            return DeviceKeys(file.index(), file.keys, file.place, trimmed=file.from_text)

        self._load: Callable[[], DeviceKeys]
        if isinstance(options.keys, Keyring):
            keys = _from_keyring(options.keys, cipher, names, len(self.ids))
            self._load = lambda: keys
        else:
            self._load = keys_from_file(options.keys, read, "Keyring", sent_as)

    def load(self) -> DeviceKeys:
        return self._load()

    def keys_for(self, batch: Batch) -> RowKeys:
        keys = self.load()
        return RowKeys(keys.tables, keys.find([batch.columns[n] for n in self.ids], batch.faults))


def _from_keyring(ring: Keyring, cipher: Cipher, names: Sequence[str], ids: int) -> DeviceKeys:
    index, size = ring._index, ring.keys.shape[1]
    if len(names) > 1:
        wanted = Message("be a key file's location when {mac_key} names a column of it")
        raise ValueError(must("keys", wanted, "a Keyring, which has one key for each id"))
    if ids != len(index.columns):
        raise ValueError(
            must("id", f"name {len(index.columns)} column(s), as the Keyring's ids have", ids)
        )
    if len(ring) and size != cipher.key_size:
        raise ValueError(must("keys", f"have {cipher.key_size} bytes each for {cipher.name}", size))
    table = ring.keys.reshape(len(ring), cipher.key_size)
    return DeviceKeys(index, {names[0]: table}, "row {}".format)
