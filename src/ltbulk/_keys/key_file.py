"""Reads a file of device keys, and says what is wrong with one without showing a key."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._arrays.text import ENCODINGS, decode
from .._arrow import Column, as_ragged, holds_bytes, plain_column
from .._base.buffers import frozen_copy
from .._base.describe import quoted
from .._base.message import Message
from .._base.options import one_of
from .._base.ragged import Ragged, compacted
from .._formats.locations import Location, format_of, locate
from .._formats.reading import read_table
from .._formats.request import Request
from .index import IdIndex

_TEXT = (pa.string(), pa.large_string())
_SCIENTIFIC = r"\s*\d([.,]\d+[Ee][-+]?|[Ee][-+])\d+\s*"
_EXPORT_AGAIN = "Export the keys again from their source, with the column formatted as text"


@dataclass(frozen=True, repr=False, eq=False)
class KeyFile:
    """A key file's columns, under the names that were asked for.

    Attributes:
        from_text: Whether the file is CSV, TSV or JSON Lines, where text may stand for a number.
        place: Where a row, counted from 0, stands in the file.
    """

    location: Location
    ids: list[Column]
    keys: dict[str, NDArray[np.uint8]]
    numbers: dict[str, Column]
    from_text: bool
    place: Callable[[int], str]

    def index(self) -> IdIndex:
        """The ids' index. An id may repeat only with the same keys."""
        index = IdIndex(tuple(self.ids))
        conflicts = filter(None, map(index.first_conflict, self.keys.values()))
        if conflict := min(conflicts, default=None):
            first, second = conflict
            fix = "Remove one, or add a key version as a second id column"
            if any(re.fullmatch(_SCIENTIFIC, str(ids[first].as_py())) for ids in self.ids):
                fix = f"A spreadsheet seems to have rounded the ids. {_EXPORT_AGAIN}"
            raise ValueError(
                f"{self.location}: {self.place(first)} and {self.place(second)} have the same id "
                f"and different keys. {fix}"
            )
        return index

    def __repr__(self) -> str:
        return f"<KeyFile of {len(self.ids[0])} rows>"


def names_a_file(location: str) -> bool:
    """The one test of whether the text that was given for keys may be printed or pickled.

    Anything else could be a key, in any of the ways that keys are written.
    """
    return format_of(location) is not None or os.path.lexists(os.path.expanduser(location))


def unknown_key_file() -> ValueError:
    return ValueError(
        Message(
            "{keys} must name a key file, such as keys.csv. What was given does not exist and has "
            "no table format's extension, so it looks like a key and is not shown"
        )
    )


def read_key_file(
    location: str | os.PathLike[str],
    ids: Sequence[str],
    keys: Sequence[str],
    *,
    encoding: str = "hex",
    key_size: int | None = None,
    numbers: Sequence[str] = (),
) -> KeyFile:
    """Reads and checks the named columns.

    Args:
        encoding: That of keys which are stored as text.
        key_size: The bytes in every key. With None, a column's keys need only agree.
        numbers: Further columns to read, if the file has them.
    """
    one_of("key_encoding", encoding, ENCODINGS)
    if not names_a_file(os.fsdecode(location)):
        raise unknown_key_file()
    source = locate(location)
    table, names, place = read_table(source, Request([*ids, *keys], numbers, telltale=keys[0]))
    if not table.num_rows:
        raise ValueError(f"{source}: the file lists no keys. Give it a row for each device")

    def column(name: str) -> _Column:
        return _Column(plain_column(table[names[name]]), names[name], source, place)

    return KeyFile(
        source,
        [_checked_ids(column(name)) for name in ids],
        {name: _checked_keys(column(name), encoding, key_size) for name in keys},
        {name: column(name).values for name in numbers if name in names},
        source.format.is_text,
        place,
    )


@dataclass(frozen=True, repr=False)
class _Column:
    values: Column
    name: str
    location: Location
    place: Callable[[int], str]

    def error(self, row: int, what: str, problem: str) -> ValueError:
        return ValueError(
            f"{self.location}, {self.place(row)}: the {what} in column {quoted(self.name)} "
            f"{problem}"
        )

    def first_present(self) -> int:
        return max(0, int(pc.index(self.values.is_valid(), True).as_py()))


def _checked_ids(column: _Column) -> Column:
    ids = column.values
    whole = pa.types.is_integer(ids.type) or (pa.types.is_decimal(ids.type) and not ids.type.scale)
    if column.location.format.is_text and ids.type in _TEXT:
        ids = pc.utf8_trim_whitespace(ids)
    missing = ids.is_null().to_numpy(zero_copy_only=False)
    if holds_bytes(ids.type):
        missing = missing | (np.diff(as_ragged(ids)[0].offsets) == 0)
    if missing.any():
        raise column.error(int(missing.argmax()), "id", "is empty. Fill it in, or remove the row")
    if not (whole or holds_bytes(ids.type)):
        raise column.error(
            0,
            "id",
            f"has the type {_type_name(ids.type)}, but ids must be integers, text or bytes: a "
            "float may have lost digits. Store the column as one of those",
        )
    return ids


def _checked_keys(column: _Column, encoding: str, key_size: int | None) -> NDArray[np.uint8]:
    if not holds_bytes(column.values.type):
        raise column.error(
            column.first_present(),
            "key",
            f"has the type {_type_name(column.values.type)}, but keys must be text or bytes: as a "
            f"number, a key loses leading zeros and digits. {_EXPORT_AGAIN}",
        )
    stored, nulls = as_ragged(column.values)
    is_text = column.values.type in _TEXT
    keys = decode(stored, encoding)[0] if is_text else stored
    sizes = np.diff(keys.offsets)  # 0 where the text is malformed
    if nulls is not None:
        sizes[nulls] = 0
    size = key_size or _commonest(sizes)
    wrong = (sizes != size) | (sizes == 0)
    if wrong.any():
        row = int(wrong.argmax())
        wanted = f"{'the cipher takes' if key_size else 'the other keys have'} {size}"
        value = column.values[row].as_py()
        if not value or (is_text and value.isspace()):
            problem = "is empty. Fill it in, or remove the row"
        elif is_text:
            problem = _text_problem(value, encoding, size, wanted)
        else:
            problem = _size_problem(len(value), size, wanted)
        raise column.error(row, "key", problem)
    # A copy, so that it stays read-only and the file's buffers can go.
    table = frozen_copy(compacted(keys).values.reshape(-1, size))
    if is_text and encoding == "hex" and column.location.format.kind in ("csv", "tsv"):
        _refuse_rounded(column, table)
    return table


def _type_name(kind: pa.DataType) -> str:
    """A struct's own name would list its fields, which come from the file."""
    return str(kind).partition("<")[0]


def _commonest(sizes: NDArray[np.int64]) -> int:
    """Of two sizes that are equally common, the larger: damage shortens keys."""
    counts = np.bincount(sizes)
    counts[0] = 0
    return int(np.flatnonzero(counts == counts.max())[-1]) if counts.any() else 0


def _decoded_size(text: str, encoding: str) -> int:
    return len(decode(Ragged.from_list([text.encode()]), encoding)[0].values)


def _text_problem(text: str, encoding: str, size: int, wanted: str) -> str:
    """The likely reason why one key's text does not give `size` bytes."""
    if re.fullmatch(_SCIENTIFIC, text):
        return (
            "is in scientific notation: a spreadsheet took it for a number and dropped digits. "
            + _EXPORT_AGAIN
        )
    digits = re.sub(r"(?i)^\s*0x|[\s:-]", "", text)
    if encoding == "hex" and re.fullmatch(r"[0-9A-Fa-f]+", digits):
        lost = 2 * size - len(digits)
        if (len(digits) % 2 and (lost > 0 or not size)) or (lost > 0 and digits.isdecimal()):
            expected = f"where {2 * size} are needed" if size else "an odd number"
            return (
                f"has {len(digits)} hex digits, {expected}. It may have lost a leading zero in a "
                f"spreadsheet, and is never padded. {_EXPORT_AGAIN}"
            )
        if len(digits) % 2:
            return f"has {len(digits)} hex digits, where {2 * size} are needed. Correct it"
    other = "base64" if encoding == "hex" else "hex"
    got, got_as_other = _decoded_size(text, encoding), _decoded_size(text, other)
    if got_as_other and (got_as_other == size or not (got or size)):
        return (
            f"does not fit as {encoding}, but looks like {other}. Set the key encoding to {other}"
        )
    if got:
        return _size_problem(got, size, wanted)
    return f"is not valid {encoding}. Look for a mistyped character, or check the column's name"


def _size_problem(got: int, size: int, wanted: str) -> str:
    if got == size - 1:
        fix = f"It may have lost leading zeros, and is never padded. {_EXPORT_AGAIN}"
    else:
        fix = "Check the cipher, and that the column holds its keys"
    return f"has {got} bytes, but {wanted}. {fix}"


def _refuse_rounded(column: _Column, keys: NDArray[np.uint8]) -> None:
    """A spreadsheet keeps 15 digits of a number, and may write zeros for the rest."""
    if keys.shape[1] < 10:
        return
    rest = np.bitwise_or.reduce(keys[:, 8:], axis=1) | keys[:, 7] & 15
    suspects = np.flatnonzero(rest == 0)
    # Test vectors such as 8000…0 have zeros long before the 15th digit.
    rounded = pc.match_substring_regex(
        column.values.take(suspects), r"^\s*[1-9]\d{11}([1-9]\d\d|\d[1-9]\d|\d\d[1-9])0+\s*$"
    )
    if (at := pc.index(rounded, True).as_py()) >= 0:
        raise column.error(
            int(suspects[at]),
            "key",
            "is all digits, with only zeros after the 15th: a spreadsheet seems to have rounded "
            f"it. {_EXPORT_AGAIN}. If the key is right, write 0x before it",
        )
