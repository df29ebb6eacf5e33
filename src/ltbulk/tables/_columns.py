"""Checking that a table has a fitting column, and reading its cells as bytes."""

import pyarrow as pa

from .._arrays.text import decode
from .._arrow import Holds, as_ragged, holds
from .._base.describe import quoted
from .._base.errors import Status
from .._base.ragged import Ragged
from ._faults import Faults


def check_column(
    schema: pa.Schema, name: str, option: str, allowed: tuple[Holds, ...], advice: str = ""
) -> None:
    """Refuses a column that is absent, or of a type in which no row could be right."""
    places = schema.get_all_field_indices(name)
    if not places:
        present = ", ".join(map(quoted, schema.names[:30])) or "none"
        raise ValueError(
            f"{option} must name a column of the table, got {quoted(name)}; it has {present}"
        )
    if len(places) > 1:
        raise ValueError(f"{option} must name one column, got {len(places)} named {quoted(name)}")
    kind = schema.field(places[0]).type
    if holds(kind) not in (*allowed, Holds.NULLS):
        wanted = " or ".join(each.value for each in allowed)
        raise TypeError(f"{option} column {quoted(name)} must hold {wanted}, got {kind}{advice}")


def read_bytes(column: pa.Array, encoding: str | None, faults: Faults) -> Ragged:
    """The cells, decoded if there is an ``encoding``."""
    cells, nulls = as_ragged(column)
    faults.flag(nulls, Status.MISSING)
    if encoding is not None:
        cells, bad = decode(cells, encoding)
        faults.flag(bad, Status.BAD_ENCODING)
    return cells
