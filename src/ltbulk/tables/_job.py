"""The work of a Decryptor: from a table's columns to the added ones."""

import os
from collections import Counter
from collections.abc import Mapping

import pyarrow as pa

from .._arrow import BYTES, Column, Holds, from_ragged, holds
from .._base.describe import quoted
from .._base.errors import Status
from .._base.message import Message
from .._base.options import must
from .._base.ragged import Ragged
from .._keys.key_file import names_a_file, unknown_key_file
from .._options import Options
from ._batch import STATUS_TYPE, Batch, Faults
from ._cells import emptied, sizes
from ._columns import Need, read_bytes
from ._fields import Fields
from ._schemes import scheme_for


class TableJob:
    """Threads may share one. ``sent_as`` is the name under which an unpickled one came."""

    def __init__(self, options: Options, sent_as: bytes | None = None) -> None:
        self.options = options
        #: By this, a worker knows the job again.
        self._name = sent_as or os.urandom(16)
        self.scheme = scheme_for(options, sent_as)
        self._needs = [*self.scheme.needs, Need("payload", options.payload, BYTES)]
        #: The input columns that are read, from the options' names to the table's.
        self.columns = {need.column: need.column for need in self._needs}
        self._fields = Fields(options.fields)
        added = [("plaintext", pa.binary()), *self._fields.types, ("status", STATUS_TYPE)]
        self.added = [pa.field(options.output_prefix + name, kind) for name, kind in added]
        name, uses = Counter(name for name, _ in added).most_common(1)[0]
        if uses > 1:
            wanted = "have names that differ from each other, 'plaintext' and 'status'"
            raise ValueError(must("fields", wanted, f"a clash on {quoted(name)}"))

    def __reduce__(self) -> tuple[type[object], tuple[object]]:
        """A plain dict, so that no pickle names a private class. `job_of` rebuilds the job."""
        keywords = self.options.given()
        if isinstance(keys := self.options.keys, (str, os.PathLike)):
            keywords["keys"] = location = os.fsdecode(keys)
            if not names_a_file(location):
                raise unknown_key_file()
        return dict, ({"keywords": keywords, "name": self._name},)

    def respelled(self, names: Mapping[str, str]) -> "TableJob":
        view = object.__new__(TableJob)
        vars(view).update(vars(self), columns=dict(names))
        return view

    def schema(self, given: pa.Schema) -> pa.Schema:
        """The result's schema. Refuses an input that cannot be decrypted, and reads no keys."""
        for need in self._needs:
            need.check(given, self.columns[need.column])
        for field in self.added:
            if given.get_all_field_indices(field.name):
                raise ValueError(
                    Message(
                        "the table already has a column named {}; "
                        "give an {output_prefix} for the added columns",
                        quoted(field.name),
                    )
                )
        schema = given
        for field in self.added:
            schema = schema.append(field)
        return schema

    def batch(self, data: pa.RecordBatch | pa.Table) -> Batch:
        faults = Faults(len(data))
        columns = {name: data.column(own) for name, own in self.columns.items()}
        stored = columns[self.options.payload]
        is_text = holds(stored.type) is Holds.TEXT
        payload = read_bytes(stored, self.options.encoding if is_text else None, faults)
        if is_text and (empty := sizes(payload) == 0).any():
            # Malformed text decodes to nothing too, and keeps its own status.
            faults.flag(empty & (faults.status != Status.BAD_ENCODING), Status.MISSING)
        return Batch(columns, payload, self._fields.size, faults)

    def plaintext(self, batch: Batch) -> Ragged:
        plaintext, faults = self.scheme.open(batch), batch.faults
        if self._fields.size:
            # Removing padding can leave a plaintext shorter than its payload promised.
            short = (sizes(plaintext) < self._fields.size) & ~faults.failed
            if short.any():
                faults.flag(short, Status.BAD_LENGTH)
                plaintext = emptied(plaintext, short)
        return plaintext

    def after_plaintext(self, plaintext: Ragged, faults: Faults) -> list[Column]:
        """The other added columns."""
        return [*self._fields.read(plaintext, faults), faults.column()]

    def decrypt(self, batch: Batch) -> list[Column]:
        """The added columns, for a batch of less than 2 GiB."""
        plaintext, faults = self.plaintext(batch), batch.faults
        return [from_ragged(plaintext, faults.failed), *self.after_plaintext(plaintext, faults)]
