"""What kind of values an Arrow column holds, and reading them as bytes."""

import re
from enum import Enum

import pyarrow as pa

from .._arrow import as_ragged
from .._errors import Status
from .._ragged import Ragged
from .._text import decode
from ._faults import Faults


class Holds(Enum):
    TEXT = "text"
    BINARY = "binary"
    INTEGERS = "integers"
    FLOATS = "floats"
    NULLS = "nulls"
    OTHER = "other"


BYTES = (Holds.TEXT, Holds.BINARY)


def _value_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return _value_type(kind.storage_type)
    return _value_type(kind.value_type) if pa.types.is_dictionary(kind) else kind


def holds(kind: pa.DataType) -> Holds:
    kind, types = _value_type(kind), pa.types
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return Holds.TEXT
    if types.is_binary(kind) or types.is_large_binary(kind) or types.is_binary_view(kind):
        return Holds.BINARY
    if types.is_fixed_size_binary(kind):
        return Holds.BINARY
    if types.is_integer(kind) or (types.is_decimal(kind) and kind.scale == 0):
        return Holds.INTEGERS
    if types.is_float32(kind) or types.is_float64(kind):
        return Holds.FLOATS
    return Holds.NULLS if types.is_null(kind) else Holds.OTHER


def quoted(name: str) -> str:
    """A name or an option for a message, unless it looks like a key in the wrong place."""
    if len(name) > 80 or re.search(r"(?i)(?:[0-9a-f]{2}[ :-]?){10}|[a-z0-9+/]{14,}=", name):
        return f"a string of {len(name)} characters"
    return repr(name)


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
