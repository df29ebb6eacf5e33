"""A description of how a table's rows are encrypted, which decrypts batches of them."""

import copy
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._arrays.backends import choose_backend
from .._arrays.cipher import Cipher, Order, find_cipher
from .._arrays.text import ENCODINGS
from .._arrow import BYTES, Holds, from_ragged, holds
from .._base.describe import describe, quoted
from .._base.errors import Status
from .._base.options import one_of, whole_number
from .._base.ragged import Ragged
from ..keyring import Keyring
from ..lorawan import Devices
from ._cells import emptied, sizes
from ._columns import check_column, read_bytes
from ._faults import STATUS_TYPE, Faults
from ._fields import Fields
from ._schemes.block import SchemeOptions
from ._schemes.lorawan import LoRaWAN, is_lorawan
from ._schemes.scheme import Batch, ById, Opener

#: A table is decrypted in slices, which bounds the working memory.
_ROWS_PER_SLICE = 1 << 18
_MOST_BYTES_PER_CHUNK = (1 << 31) - 1


def _check_names(**names: object) -> None:
    for option, name in names.items():
        if not isinstance(name, str):
            raise TypeError(f"{option} must be a string, got {describe(name)}")


def _with_orders(cipher: str | Cipher, orders: dict[str, Any]) -> str | Cipher:
    given = {option: order for option, order in orders.items() if order != "spec"}
    if not given:
        return cipher
    if is_lorawan(cipher) or isinstance(cipher, Cipher):
        raise ValueError(
            f"{next(iter(given))} is for the name of a block cipher; a Cipher has its own"
        )
    return Cipher(find_cipher(cipher).name, **given)


class Decryptor:
    """Decrypts an Arrow ``RecordBatch`` or ``Table``, each row under its device's key.

    The result has every input row and column, then ``plaintext``, the ``fields`` and ``status``.
    A row that fails has its `Status` name there and nulls in the rest; it raises nothing. Without
    a tag, a wrong key gives garbage and ``ok``, and ``bad_padding`` is a padding oracle.

    Threads may share a Decryptor. Pickling sends the options and the key file's location, never
    keys. docs/tables.md has the details.

    Args:
        cipher: A cipher's name, a `Cipher`, or ``"lorawan"`` for payloads that are uplink frames.
        keys: A `Keyring` (for LoRaWAN, `Devices`), or a key file's location, read on first use.
        id: The column of device ids, or several with commas between.
        key_id: The key file's names for those columns, where they differ.
        key: The key file's column of keys.
        key_encoding: ``"hex"`` or ``"base64"``, for keys that are stored as text.
        payload: The column of encrypted messages.
        encoding: ``"hex"`` or ``"base64"``, for payloads that are stored as text.
        nonce: The parts of the nonce or IV, with commas between: ``column`` (binary as it is, text
            as hex), ``column:base64``, ``column:utf8``, ``column:u32be``, a constant ``0x00ff``, or
            ``prefix:N`` for the payload's next N bytes.
        ad: The parts of the associated data. Its prefixes come before those of ``nonce``.
        mode: ``"ecb"``, ``"cbc"`` or ``"ctr"`` for a block cipher; None for single blocks.
            ``padding`` and the ``counter_`` options are those of `ECB`, `CBC` and `CTR`.
        mac_key: A column of the key file. The payload then ends in a CMAC of ``ad``, the IV and the
            ciphertext, which is checked first.
        tag_size: The size of that CMAC in bytes; a block by default.
        fields: Numbers that lie packed at the plaintext's start: ``"volts:f32le,alarms:u8"``.
        output_prefix: Goes before the names of the added columns.
        key_order, block_order: Those of `Cipher`, for a cipher that is given by name.
        threads: As for `decrypt`.
        backend: As for `decrypt`. By default each process picks its own.
    """

    def __init__(
        self,
        cipher: str | Cipher,
        *,
        keys: Keyring | Devices | str | os.PathLike[str],
        id: str = "device_id",
        key_id: str | None = None,
        key: str = "key",
        key_encoding: str = "hex",
        payload: str = "payload",
        encoding: str = "hex",
        nonce: str | None = None,
        ad: str | None = None,
        mode: str | None = None,
        padding: Literal["pkcs7"] | None = None,
        counter_size: int | None = None,
        counter_offset: int | None = None,
        counter_order: Literal["big", "little"] = "big",
        mac_key: str | None = None,
        tag_size: int | None = None,
        fields: str | None = None,
        output_prefix: str = "",
        key_order: Order = "spec",
        block_order: Order = "spec",
        threads: int | None = None,
        backend: str | None = None,
    ) -> None:
        _check_names(key=key, payload=payload, output_prefix=output_prefix)
        if mac_key is not None:
            _check_names(mac_key=mac_key)
        one_of("encoding", encoding, ENCODINGS)
        one_of("key_encoding", key_encoding, ENCODINGS)
        self._payload, self._encoding = payload, encoding
        self._run_options = {
            "threads": None if threads is None else whole_number("threads", threads, 1),
            "backend": None if backend is None else choose_backend(backend),
        }
        cipher = _with_orders(cipher, {"key_order": key_order, "block_order": block_order})
        options = SchemeOptions(
            key=key,
            nonce=nonce,
            ad=ad,
            mode=mode,
            padding=padding,
            counter_size=counter_size,
            counter_offset=counter_offset,
            counter_order=counter_order,
            mac_key=mac_key,
            tag_size=tag_size,
        )
        self._opener: Opener = (
            LoRaWAN(options, keys, id, key_id, key_encoding)
            if is_lorawan(cipher)
            else ById(cipher, options, keys, id, key_id, key_encoding)
        )
        #: From the options' names for the columns that are read to the table's.
        self._spelling = {name: name for name in (*self._opener.columns, payload)}
        self._fields = Fields(fields)
        added = [("plaintext", pa.binary()), *self._fields.types, ("status", STATUS_TYPE)]
        self._added = [pa.field(output_prefix + name, kind) for name, kind in added]
        self._plaintext_name: str = self._added[0].name
        self._status_name: str = self._added[-1].name
        name, uses = Counter(name for name, _ in added).most_common(1)[0]
        if uses > 1:
            raise ValueError(
                "fields must have names that differ from each other, 'plaintext' and 'status'; "
                f"got a clash on {quoted(name)}"
            )

    def schema(self, input_schema: pa.Schema) -> pa.Schema:
        """The result's schema. Refuses an input that cannot be decrypted, and reads no keys."""
        if not isinstance(input_schema, pa.Schema):
            raise TypeError(f"input_schema must be a pyarrow Schema, got {describe(input_schema)}")
        self._opener.check_columns(input_schema, self._spelling)
        check_column(input_schema, self._spelling[self._payload], "payload", BYTES)
        for field in self._added:
            if input_schema.get_all_field_indices(field.name):
                raise ValueError(
                    f"the table already has a column named {quoted(field.name)}; "
                    "give an output_prefix for the added columns"
                )
        return pa.schema([*input_schema, *self._added], input_schema.metadata)

    def __call__(self, data: pa.RecordBatch | pa.Table) -> pa.RecordBatch | pa.Table:
        """The same kind of table, with the added columns. Those of the input are not copied."""
        if not isinstance(data, (pa.RecordBatch, pa.Table)):
            raise TypeError(
                f"data must be a pyarrow RecordBatch or Table, got {describe(data)}; "
                "pyarrow.table() converts most data frames"
            )
        schema = self.schema(data.schema)
        if isinstance(data, pa.RecordBatch):
            plaintext, faults = self._decrypt(data)
            added = [from_ragged(plaintext, faults.failed), *self._after(plaintext, faults)]
            return pa.RecordBatch.from_arrays([*data.columns, *added], schema=schema)
        chunks: list[list[pa.Array]] = [[] for _ in self._added]
        for start in range(0, max(len(data), 1), _ROWS_PER_SLICE):
            plaintext, faults = self._decrypt(data.slice(start, _ROWS_PER_SLICE))
            chunks[0] += _binary_chunks(plaintext, faults.failed)
            for column, chunk in zip(chunks[1:], self._after(plaintext, faults), strict=True):
                column.append(chunk)
        return pa.Table.from_arrays([*data.columns, *map(pa.chunked_array, chunks)], schema=schema)

    def __repr__(self) -> str:
        return f"<Decryptor of {self._opener.name} in column {quoted(self._payload)}>"

    def _after(self, plaintext: Ragged, faults: Faults) -> list[pa.Array]:
        """The columns that follow the plaintext."""
        return [*self._fields.read(plaintext, faults), faults.column()]

    def _batch(self, data: Any) -> Batch:
        faults = Faults(len(data))
        columns = {name: data.column(spelled) for name, spelled in self._spelling.items()}
        is_text = holds(columns[self._payload].type) is Holds.TEXT
        payload = read_bytes(columns[self._payload], self._encoding if is_text else None, faults)
        if is_text and (empty := sizes(payload) == 0).any():
            # Malformed text decodes to nothing too.
            faults.flag(empty & (faults.status != Status.BAD_ENCODING), Status.MISSING)
        return Batch(
            columns,
            payload,
            self._payload,
            self._encoding,
            self._fields.size,
            faults,
            self._run_options,
        )

    def _decrypt(self, data: Any) -> tuple[Ragged, Faults]:
        batch = self._batch(data)
        plaintext, faults = self._opener.open(batch), batch.faults
        if self._fields.size:
            # Removing padding can leave a plaintext shorter than its payload promised.
            short = (sizes(plaintext) < self._fields.size) & ~faults.failed
            if short.any():
                faults.flag(short, Status.BAD_LENGTH)
                plaintext = emptied(plaintext, short)
        return plaintext, faults

    # The rest is for the file-to-file job.

    @property
    def _columns(self) -> list[str]:
        """The input columns that are read."""
        return list(dict.fromkeys(self._spelling.values()))

    @property
    def _authenticates(self) -> bool:
        return self._opener.authenticates

    def _renamed(self, names: Mapping[str, str]) -> "Decryptor":
        """The same job and keys, for a table that spells some of those columns differently."""
        view = copy.copy(self)
        view._spelling = {name: names.get(old, old) for name, old in self._spelling.items()}
        return view

    def _load(self) -> None:
        self._opener.load()

    def _diagnose(self, batch: Any, counts: Mapping[Status, int]) -> str | None:
        """The likely causes of a run's failures, if they show a pattern. ``batch`` is a sample."""
        return self._opener.diagnose(self._batch(batch), counts)


def _binary_chunks(cells: Ragged, nulls: NDArray[np.bool_]) -> Iterator[pa.Array]:
    if len(cells) < 2 or cells.offsets[-1] - cells.offsets[0] <= _MOST_BYTES_PER_CHUNK:
        yield from_ragged(cells, nulls)
    else:
        half = len(cells) // 2
        yield from _binary_chunks(cells[:half], nulls[:half])
        yield from _binary_chunks(cells[half:], nulls[half:])
