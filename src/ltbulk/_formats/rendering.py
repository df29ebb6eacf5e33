"""Arrow batches as lines of CSV or JSON, a column at a time.

pyarrow writes no JSON, and its CSV writer quotes every string and refuses bytes and nested values.
"""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._arrays.text import to_hex
from .._arrow import Column, as_ragged, from_ragged, is_binary

_TEXT = pa.large_string()
_JSON_ESCAPES = {c: json.dumps(c)[1:-1] for c in ("\\", '"', *map(chr, range(32)))}
_FORMULA = r"^(\s*[-=+@]|[\t\r])"
_NEGATIVE_NUMBER = r"^-(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?$"


def csv_header(names: list[str], delimiter: str, spreadsheet_safe: bool) -> bytes:
    cells = _csv_cells(pa.array(names, _TEXT), delimiter, spreadsheet_safe)
    return (delimiter.join(map(str, cells.to_pylist())) + "\n").encode()


def csv_lines(batch: pa.RecordBatch, delimiter: str, spreadsheet_safe: bool) -> memoryview:
    parts = []
    for column in batch.columns:
        parts += [_csv_cells(column, delimiter, spreadsheet_safe), delimiter]
    return _bytes_of(_joined(*parts[:-1], "\n"))


def json_lines(batch: pa.RecordBatch) -> memoryview:
    return _bytes_of(_json_objects(batch.schema.names, batch.columns, end="}\n"))


def _is_number(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def _text(value: str) -> "pa.Scalar[pa.DataType]":
    return pa.scalar(value, _TEXT)


def _joined(*parts: Any) -> Column:
    """Joins columns and constants row by row. A null in any gives a null."""
    columns = (_text(part) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*columns, _text(""))


def _bytes_of(texts: Column) -> memoryview:
    records, _ = as_ragged(texts)
    return records.values[records.offsets[0] : records.offsets[-1]].data


def _found_in(texts: Column, characters: Any) -> list[str]:
    """Which ASCII characters occur at all: this is far quicker than testing every cell."""
    everything = bytes(_bytes_of(texts))
    return [character for character in characters if ord(character) in everything]


def _unwrapped(column: Column) -> Column:
    if isinstance(column, pa.ExtensionArray):
        return _unwrapped(column.storage)
    if pa.types.is_run_end_encoded(column.type):
        return _unwrapped(pc.run_end_decode(column))
    return column


def _plain_text(column: Column) -> Column:
    """Values that are not nested, with no quotes or escapes."""
    if is_binary(column.type):
        records, nulls = as_ragged(column)
        return from_ragged(to_hex(records), nulls, _TEXT)
    texts = column.cast(_TEXT)
    if pa.types.is_floating(column.type):
        # Without the point, readers would take a column of whole numbers for integers.
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        return pc.if_else(whole, _joined(texts, ".0"), texts)
    return texts


def _csv_cells(column: Column, delimiter: str, spreadsheet_safe: bool) -> Column:
    column = _unwrapped(column)
    if isinstance(column, pa.DictionaryArray):
        cells = _csv_cells(column.dictionary, delimiter, spreadsheet_safe).take(column.indices)
    elif is_binary(column.type) or _is_number(column.type):
        cells = _plain_text(column)
    else:
        cells = _json_values(column) if pa.types.is_nested(column.type) else _plain_text(column)
        special = f'"\r\n{delimiter}'
        if spreadsheet_safe:
            cells = _defused(cells)
            # A spreadsheet may split at any of these, which would start a new cell.
            special += ",;\t"
        if _found_in(cells, special):
            quoted = _joined('"', pc.replace_substring(cells, '"', '""'), '"')
            cells = pc.if_else(pc.match_substring_regex(cells, f"[{special}]"), quoted, cells)
    return cells.fill_null(_text(""))


def _defused(cells: Column) -> Column:
    formula = pc.match_substring_regex(cells, _FORMULA)
    number = pc.match_substring_regex(cells, _NEGATIVE_NUMBER)
    return pc.if_else(pc.and_not(formula, number), _joined("'", cells), cells)


def _json_values(column: Column) -> Column:
    """Each value as JSON. Nulls stay null."""
    column = _unwrapped(column)
    kind = column.type
    if isinstance(column, pa.DictionaryArray):
        return _json_values(column.dictionary).take(column.indices)
    if isinstance(column, pa.StructArray):
        objects = _json_objects([field.name for field in kind], column.flatten())
        return pc.if_else(column.is_valid(), objects, None)
    if pa.types.is_map(kind):
        return _json_arrays(column.view(pa.list_(kind.field(0))))
    if pa.types.is_nested(kind):
        return _json_arrays(column)
    texts = _plain_text(column)
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_finite(column.cast(pa.float64())), texts, None)
    if _is_number(kind) or pa.types.is_boolean(kind):
        return texts
    if not is_binary(kind):
        for character in _found_in(texts, _JSON_ESCAPES):
            texts = pc.replace_substring(texts, character, _JSON_ESCAPES[character])
    return _joined('"', texts, '"')


def _json_or_null(column: Column) -> Column:
    return _json_values(column).fill_null(_text("null"))


def _json_objects(names: list[str], columns: list[Column], end: str = "}") -> Any:
    parts: list[Any] = []
    for name, column in zip(names, columns, strict=True):
        label = json.dumps(name, ensure_ascii=False)
        parts += [f"{',' if parts else ''}{label}:", _json_or_null(column)]
    return _joined("{", *parts, end)


def _json_arrays(lists: Any) -> Column:
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy(), out=offsets[1:])
    items = pa.LargeListArray.from_arrays(
        pa.array(offsets, pa.int64()), _json_or_null(lists.flatten())
    )
    return pc.if_else(lists.is_valid(), _joined("[", pc.binary_join(items, _text(",")), "]"), None)
