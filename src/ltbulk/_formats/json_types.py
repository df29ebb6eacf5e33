"""One schema for a JSON Lines file, from the types that pyarrow infers for its blocks.

A field that no single Arrow type holds exactly is read as text: its numbers and booleans are put
in quotes before pyarrow sees them.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_EXACT_IN_FLOAT = 1 << 53


class ShapeChanged(Exception):
    """A field holds values that not even text can unite, such as an object and a number."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name


class FieldTypes:
    def __init__(self) -> None:
        self._row = pa.struct([])
        self._as_text: set[str] = set()
        self._large: set[str] = set()

    def count(self) -> int:
        """The number of fields so far, nested ones included."""
        return _count_fields(self._row)

    def read_as_text(self, name: str) -> bool:
        """False if the field already is."""
        known = name in self._as_text
        self._as_text.add(name)
        return not known

    def add(self, table: Any) -> None:
        """Takes in a block as pyarrow inferred it."""
        self._row = self._merge(self._row, pa.struct(list(table.schema)), "")
        for name, column in zip(table.column_names, table.columns, strict=True):
            self._note_large(name, column)

    def schema(self) -> Any:
        self._as_text.update(self._large & _float_fields(self._row))
        return pa.schema(list(self._settled(self._row, None)))

    def quote(self, lines: Any) -> Any:
        """Puts the values of the fields that are read as text in quotes."""
        if not self._as_text:
            return lines
        spellings = {
            json.dumps(name, ensure_ascii=escaped)
            for name in self._as_text
            for escaped in (True, False)
        }
        names = "|".join(map(re.escape, sorted(spellings)))
        value = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|NaN|-?Infinity"
        return pc.replace_substring_regex(
            lines, rf"([{{,]\s*(?:{names})\s*:\s*)({value})", r'\1"\2"'
        )

    def _merge(self, old: Any, new: Any, name: str, in_list: bool = False) -> Any:
        if old == new or pa.types.is_null(new):
            return old
        if pa.types.is_null(old):
            return new
        if pa.types.is_struct(old) and pa.types.is_struct(new):
            fields = {field.name: field.type for field in old}
            for field in new:
                known = fields.get(field.name, pa.null())
                fields[field.name] = self._merge(known, field.type, field.name)
            return pa.struct(fields.items())
        if pa.types.is_list(old) and pa.types.is_list(new):
            return pa.list_(self._merge(old.value_type, new.value_type, name, in_list=True))
        if {old, new} == {pa.int64(), pa.float64()}:
            return pa.float64()
        if {old, new} == {pa.string(), pa.timestamp("s")}:
            return pa.string()
        if in_list or pa.types.is_nested(old) or pa.types.is_nested(new):
            raise ShapeChanged(name)
        self._as_text.add(name)
        return pa.string()

    def _note_large(self, name: str, column: Any) -> None:
        if pa.types.is_struct(column.type):
            for field, child in zip(column.type, column.flatten(), strict=True):
                self._note_large(field.name, child)
        elif pa.types.is_list(column.type):
            self._note_large(name, pc.list_flatten(column))
        elif column.type in (pa.int64(), pa.float64()):
            bounds = pc.min_max(column).as_py().values()
            if any(abs(bound or 0) >= _EXACT_IN_FLOAT for bound in bounds):
                self._large.add(name)

    def _settled(self, kind: Any, name: str | None) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([(own.name, self._settled(own.type, own.name)) for own in kind])
        if pa.types.is_list(kind):
            return pa.list_(self._settled(kind.value_type, None))
        # JSON has no timestamps: those are strings that pyarrow took for some.
        return pa.string() if name in self._as_text or pa.types.is_timestamp(kind) else kind


def unusual_numbers(line: str) -> Iterator[str]:
    """A line's fields that hold NaN, an infinity or a huge integer, which pyarrow may refuse."""
    for name in re.findall(r'[{,]\s*("[^"]*")\s*:\s*-?(?:\d{19}|NaN|Infinity)', line):
        with contextlib.suppress(ValueError):
            yield json.loads(name)


def _count_fields(kind: Any) -> int:
    return sum(1 + _count_fields(kind.field(at).type) for at in range(kind.num_fields))


def _float_fields(kind: Any) -> set[str]:
    names = set()
    for field in map(kind.field, range(kind.num_fields)):
        names |= _float_fields(field.type)
        if pa.types.is_struct(kind) and field.type == pa.float64():
            names.add(field.name)
    return names
