"""Checking that a table has a fitting column, and reading its cells as bytes."""

from typing import NamedTuple

import pyarrow as pa

from .._arrays.text import decode
from .._arrow import AnyColumn, Holds, as_ragged, holds
from .._base.describe import quoted
from .._base.errors import Status
from .._base.message import Mention, Message
from .._base.options import must
from .._base.ragged import Ragged
from ._batch import Faults


class Need(NamedTuple):
    """A column that an option names, and what it may hold."""

    option: str
    column: str
    allowed: tuple[Holds, ...]
    advice: str = ""

    def check(self, schema: pa.Schema, name: str) -> None:
        """Refuses a column that is absent, or of a type in which no row could be right."""
        places = schema.get_all_field_indices(name)
        if not places:
            present = ", ".join(map(quoted, schema.names[:30])) or "none"
            got = f"{quoted(name)}; it has {present}"
            raise ValueError(must(self.option, "name a column of the table", got))
        if len(places) > 1:
            got = f"{len(places)} named {quoted(name)}"
            raise ValueError(must(self.option, "name one column", got))
        kind = schema.field(places[0]).type
        if holds(kind) not in (*self.allowed, Holds.NULLS):
            wanted = " or ".join(each.value for each in self.allowed)
            problem = f"column {quoted(name)} must hold {wanted}, got {kind}{self.advice}"
            raise TypeError(Message("{} {}", Mention(self.option), problem))


def read_bytes(column: AnyColumn, encoding: str | None, faults: Faults) -> Ragged:
    """The cells, decoded if there is an ``encoding``."""
    cells, nulls = as_ragged(column)
    faults.flag(nulls, Status.MISSING)
    if encoding is not None:
        cells, bad = decode(cells, encoding)
        faults.flag(bad, Status.BAD_ENCODING)
    return cells
