"""JSON Lines, in two passes: the first finds every field and its type, the second reads them."""

import bisect
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
from numpy.typing import NDArray

from .._base import describe
from .headers import Request
from .json_types import FieldTypes, ShapeChanged, unusual_numbers
from .lines import LineNumbers, TextFile
from .locations import Location

MAX_FIELDS = 1000
MAX_DEPTH = 64
_CHANGED = re.compile(r"Column\((.*)\) changed from (\w+) to (\w+)", re.S)


class JsonSource:
    def __init__(self, location: Location, file: Any, request: Request) -> None:
        self._location = location
        self._text = TextFile(location, file)
        self._lines = LineNumbers()
        self.line_of = self._lines.line_of
        self._started = False

        self._types = FieldTypes()
        rows = 0
        for objects, lines in self._blocks():
            if not rows:
                # Data used as field names makes a column per row, so try a few rows first.
                self._survey(objects[: MAX_FIELDS + 1], lines)
            self._survey(objects, lines)
            rows += len(objects)
        found = self._types.schema()
        if not rows:
            found = pa.schema(dict.fromkeys(request.required, pa.string()))
        self.names = request.match(found.names, location)
        self.schema = pa.schema(
            field.with_type(pa.string())
            if pa.types.is_null(field.type) and field.name in self.names.values()
            else field
            for field in map(found.field, request.kept(found.names, self.names))
        )

    def progress(self) -> float:
        return self._text.progress() if self._started else 0.0

    def batches(self) -> Iterator[Any]:
        self._started = True
        for objects, lines in self._blocks():
            quoted = self._types.quote(objects)
            table = _parse(quoted, self.schema)
            if isinstance(table, str):
                raise self._invalid(lines[_first_refused(quoted, self.schema)])
            self._lines.add(lines)
            yield from table.to_batches()

    def _blocks(self) -> Iterator[tuple[Any, NDArray[np.int64]]]:
        """The lines that are not blank, with their numbers."""
        for block in self._text.blocks():
            objects = block.spans(block.line_offsets())
            trimmed = pc.ascii_trim(objects, " \t\r\n,;")
            filled = np.flatnonzero(pc.binary_length(trimmed).to_numpy())
            if len(filled) < len(objects):
                objects, trimmed = objects.take(filled), trimmed.take(filled)
            lines = block.first_line + filled
            braced = pc.and_(pc.starts_with(trimmed, "{"), pc.ends_with(trimmed, "}"))
            if (at := pc.index(braced, False).as_py()) >= 0:
                raise self._invalid(lines[at])
            if len(objects):
                yield objects, lines

    def _survey(self, objects: Any, lines: NDArray[np.int64]) -> None:
        if (at := _first_too_deep(objects)) is not None:
            raise self._error(lines[at], f"values are nested more than {MAX_DEPTH} deep")
        while isinstance(table := _parse(quoted := self._types.quote(objects)), str):
            if changed := _CHANGED.search(table):
                path, *kinds = changed.groups()
                if {"object", "array"} & set(kinds) or not self._read_as_text(path):
                    name = path.replace("/[]", "").rpartition("/")[2]
                    raise self._shape_changed(f"line {lines[_first_refused(quoted)]}", name)
            else:
                at = _first_refused(quoted)
                if not any(map(self._types.read_as_text, unusual_numbers(quoted[at].as_py()))):
                    raise self._invalid(lines[at])
        try:
            self._types.add(table)
        except ShapeChanged as change:
            place = f"lines {lines[0]} to {lines[-1]}"
            raise self._shape_changed(place, change.name) from None
        if self._types.count() > MAX_FIELDS:
            raise ValueError(
                f"{self._location}: there are more than the limit of {MAX_FIELDS:,} different "
                "fields. Rows must share their field names, with the data in the values"
            )

    def _read_as_text(self, path: str) -> bool:
        """pyarrow joins a path with "/", which a name may hold too, so try ever longer ends."""
        parts = path.split("/")
        ends = ("/".join(parts[at:]) for at in range(len(parts) - 1, 0, -1))
        return any(map(self._types.read_as_text, ends))

    def _shape_changed(self, place: str, name: str) -> ValueError:
        return ValueError(
            f"{self._location}, {place}: the field {describe.quoted(name)} changes its type in a "
            "way that no column can hold. Give it one type in every row"
        )

    def _invalid(self, line: int) -> ValueError:
        return self._error(
            line, "expected one whole JSON object, with each field once. Mend or remove the line"
        )

    def _error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self._location}, line {line}: {problem}")


def _parse(objects: Any, schema: Any = None) -> Any:
    """A table with a row for each line, or else pyarrow's complaint, which is not to be shown."""
    _, offsets, text = objects.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[objects.offset, objects.offset + len(objects)]]
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(text.slice(start, end - start)),
            pyarrow.json.ReadOptions(use_threads=False, block_size=end - start + 1),
            pyarrow.json.ParseOptions(
                explicit_schema=schema,
                unexpected_field_behavior="infer" if schema is None else "ignore",
            ),
        )
    except pa.ArrowInvalid as error:
        return str(error)
    return table if table.num_rows == len(objects) else "a line holds several objects"


def _first_refused(objects: Any, schema: Any = None) -> int:
    return bisect.bisect_left(
        range(len(objects) - 1),
        True,
        key=lambda at: isinstance(_parse(objects[: at + 1], schema), str),
    )


def _first_too_deep(objects: Any) -> int | None:
    """pyarrow recurses into nested values, and would overflow its stack."""
    long = np.flatnonzero(pc.binary_length(objects).to_numpy() > 2 * MAX_DEPTH)
    texts = objects.take(long)
    opened = sum(pc.count_substring(texts, bracket).to_numpy() for bracket in "[{")
    suspects = long[opened > MAX_DEPTH]
    if not len(suspects):
        return None
    brackets = pc.replace_substring_regex(
        objects.take(suspects), r'"(?:[^"\\]|\\.)*"|[^][{}"]+', ""
    )
    offsets = np.frombuffer(brackets.buffers()[1], np.int64)[: len(brackets) + 1]
    text = np.frombuffer(brackets.buffers()[2], np.uint8)[: offsets[-1]]
    steps = np.isin(text, list(b"[{")).astype(np.int32) - np.isin(text, list(b"]}"))
    deep = np.cumsum(steps) > MAX_DEPTH
    if not deep.any():
        return None
    return int(suspects[np.searchsorted(offsets, deep.argmax(), side="right") - 1])
