"""The step of a job that goes from payloads to plaintext, and owns the keys."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from ..._arrays.cipher import Cipher
from ..._arrow import BYTES, Holds
from ..._base.errors import Status
from ..._base.options import split_list
from ..._base.ragged import Ragged
from ...files._causes import Sample, diagnose
from .._columns import check_column
from .._faults import Faults
from .._key_sources import KeyColumns, key_source
from .._matching import DeviceKeys
from .block import Messages, SchemeOptions, scheme_for


class Batch(NamedTuple):
    columns: Mapping[str, pa.Array]  # under the options' names
    payload: Ragged  # decoded
    payload_name: str
    encoding: str
    least_plaintext: int
    faults: Faults
    run_options: Mapping[str, Any]  # threads and backend


class Opener(Protocol):
    name: str
    #: Whether a row is ok only if its tag is.
    authenticates: bool
    #: The input columns that it reads, besides the payload.
    columns: list[str]

    def check_columns(self, schema: pa.Schema, spelling: Mapping[str, str]) -> None: ...

    def load(self) -> object:
        """Reads the keys, unless it has already."""

    def open(self, batch: Batch) -> Ragged:
        """The plaintexts. Faults are flagged, and leave their rows empty or zero."""

    def diagnose(self, sample: Batch, counts: Mapping[Status, int]) -> str | None:
        """The likely causes of a run's failures, if they show a pattern."""


class ById:
    """Finds each row's key by its id columns, and hands it to the cipher's scheme."""

    def __init__(
        self,
        cipher: str | Cipher,
        options: SchemeOptions,
        keys: object,
        id: str,
        key_id: str | None,
        key_encoding: str,
    ) -> None:
        self._scheme = scheme = scheme_for(cipher, options)
        self._ids = split_list("id", id)
        key_ids = self._ids if key_id is None else split_list("key_id", key_id)
        if len(key_ids) != len(self._ids):
            raise ValueError(
                f"key_id must name {len(self._ids)} column(s), as id does, got {len(key_ids)}"
            )
        key_columns = KeyColumns(key_ids, scheme.key_columns, key_encoding, scheme.cipher)
        self._keys = key_source(keys, key_columns)
        self.name, self.authenticates = scheme.cipher.name, scheme.tag_size > 0
        self.columns = [*self._ids, *scheme.ad.columns, *scheme.nonce.columns]

    def check_columns(self, schema: pa.Schema, spelling: Mapping[str, str]) -> None:
        for name in self._ids:
            advice = "; floats cannot hold every id, so use nullable integers or text"
            check_column(schema, spelling[name], "id", (Holds.INTEGERS, *BYTES), advice)
        self._scheme.ad.check_columns(schema, spelling)
        self._scheme.nonce.check_columns(schema, spelling)

    def load(self) -> DeviceKeys:
        return self._keys.load()

    def open(self, batch: Batch) -> Ragged:
        return self._scheme.open(self._messages(batch))

    def diagnose(self, sample: Batch, counts: Mapping[Status, int]) -> str | None:
        messages = self._messages(sample)
        details = Sample(messages, self._ids, sample.payload_name, sample.encoding, self.load())
        return diagnose(self._scheme, details, counts)

    def _messages(self, batch: Batch) -> Messages:
        keys = self.load()
        key_index = keys.find([batch.columns[name] for name in self._ids], batch.faults)
        return Messages(
            batch.columns,
            batch.payload,
            keys.tables,
            key_index,
            batch.least_plaintext,
            batch.faults,
            batch.run_options,
        )
