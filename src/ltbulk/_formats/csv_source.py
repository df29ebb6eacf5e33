"""CSV and TSV as columns of text. pyarrow parses a block at a time; every line is accounted for."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from .dialect import find_header, fit_to_rows, is_blank
from .headers import Request
from .lines import MAX_LINE_BYTES, Block, LineNumbers, TextFile
from .locations import Location

_LINE_BREAK = r"\r\n|\r|\n"


class CsvSource:
    def __init__(self, location: Location, file: Any, request: Request) -> None:
        self._location = location
        text = TextFile(location, file)
        self.progress = text.progress
        self._lines = LineNumbers()
        self.line_of = self._lines.line_of

        blocks = text.blocks()
        top = next(blocks, Block(b"", 1, 0))
        header = find_header(top, request, location)
        self.names = request.match(header.cells, f"{location}, line {header.line}")
        body = top.after(header.last_line)
        cells = fit_to_rows(header, body)
        self._separator, self._width = header.separator, len(cells)

        parts = self._parts(itertools.chain([body], blocks))
        first = next(parts)
        self._remaining = itertools.chain([first], parts)
        # Spreadsheets pad a table with columns that have neither name nor content.
        self._padding = {
            at for at, name in enumerate(cells) if not name.strip() and _empty(first[0][at]).all()
        }
        self._kept = [at for at in request.kept(cells, self.names) if at not in self._padding]
        names = _distinct(cells)
        self.schema = pa.schema([(names[at], pa.string()) for at in self._kept])

    def batches(self) -> Iterator[Any]:
        for table, lines in self._remaining:
            for at in sorted(self._padding):
                if not (empty := _empty(table[at])).all():
                    raise self._error(
                        lines[empty.argmin()],
                        f"column {at + 1} has a value but no name. Name it in the header, or "
                        "put quotes around the cell that holds a separator",
                    )
            self._lines.add(lines)
            yield from table.select(self._kept).rename_columns(self.schema.names).to_batches()

    def _parts(self, blocks: Iterator[Block]) -> Iterator[tuple[Any, NDArray[np.int64]]]:
        """Each block's rows with their lines. A row that a block cuts short joins the next."""
        rest = None
        for block in blocks:
            table, lines, rest = self._parse(rest + block if rest and rest.text else block)
            if len(rest.text) > MAX_LINE_BYTES:
                raise self._too_long(rest.first_line)
            yield _without_blank_rows(table, lines)
        if rest and rest.text:
            raise self._error(
                rest.first_line, "a quote opens a cell and is never closed. Close or remove it"
            )

    def _parse(self, block: Block) -> tuple[Any, NDArray[np.int64], Block]:
        table, misfits = self._read(block)
        fits = np.ones(table.num_rows + len(misfits), bool)
        fits[[row.number - 1 for row in misfits]] = False
        heights = np.ones(len(fits), np.int64)
        if len(fits) != block.line_count + 1:
            for column in table.columns:
                heights[fits] += pc.count_substring_regex(column, _LINE_BREAK).to_numpy()
            heights[~fits] += np.array(
                [len(re.findall(_LINE_BREAK, row.text)) for row in misfits], np.int64
            )
        starts = np.cumsum(heights) - heights
        lines = block.first_line + starts
        if (heights[:-1] > 1).any():
            self._check_tall_rows(block, starts)
        for row in misfits:
            if row.number < len(fits) and not is_blank(row.text):
                raise self._misfit(lines[row.number - 1], row.actual_columns)
        lines = lines[:-1][fits[:-1]]
        return table.slice(0, len(lines)), lines, block.after(int(starts[-1]))

    def _read(self, block: Block) -> tuple[Any, list[Any]]:
        """The rows of the header's width, and the others.

        A line is added at the end. It is the last row, unless an open quote swallows it; either
        way the last row marks where the block's complete rows stop.
        """
        misfits = []

        def set_aside(row: Any) -> str:
            misfits.append(row)
            return "skip"

        text = block.text + self._separator.encode() * (self._width - 1) + b"\r\n"
        names = list(map(str, range(self._width)))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(text) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        return table, misfits

    def _check_tall_rows(self, block: Block, starts: NDArray[np.int64]) -> None:
        """Two stray quotes would turn the rows between them into one cell."""
        tall = np.flatnonzero(np.diff(starts) > 1)
        rows = block.spans(block.line_offsets()[starts]).take(tall)
        lines = block.first_line + starts[tall]
        too_long = pc.binary_length(rows).to_numpy() > MAX_LINE_BYTES
        if too_long.any():
            raise self._too_long(lines[too_long.argmax()])
        separator = f"[{self._separator}]"
        cell = rf'("([^"]|"")*" *|[^"{self._separator}\r\n][^{self._separator}\r\n]*|)'
        sound = pc.match_substring_regex(rows, rf"^{cell}({separator}{cell})*[\r\n]+$")
        if (at := pc.index(sound, False).as_py()) >= 0:
            raise self._error(
                lines[at],
                "a quote opens a cell that runs into the rows below. Close or remove it",
            )

    def _misfit(self, line: int, cells: int) -> ValueError:
        fix = (
            "Put quotes around a cell that holds a separator"
            if cells > self._width
            else "Complete or remove the line; the file may have been cut short"
        )
        return self._error(
            line,
            f"expected {self._width} cells separated by {self._separator!r}, got {cells}. {fix}",
        )

    def _too_long(self, line: int) -> ValueError:
        return self._error(
            line,
            f"the row is longer than the limit of {MAX_LINE_BYTES >> 20} MiB. "
            "Look for a quote that is never closed",
        )

    def _error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self._location}, line {line}: {problem}")


def _empty(column: Any) -> NDArray[np.bool_]:
    return np.asarray(pc.binary_length(pc.ascii_trim_whitespace(column)).to_numpy() == 0)


def _without_blank_rows(table: Any, lines: NDArray[np.int64]) -> tuple[Any, NDArray[np.int64]]:
    blank = np.ones(len(lines), bool)
    for column in table.columns:
        blank &= _empty(column)
        if not blank.any():
            return table, lines
    return table.filter(~blank), lines[~blank]


def _distinct(cells: list[str]) -> list[str]:
    """Most formats need every column to have a name of its own."""
    names, taken, seen = [], set(cells), set()
    for number, cell in enumerate(cells, 1):
        name = cell
        if not cell.strip() or cell in seen:
            name = f"{cell.strip() or 'column'}_{number}"
            while name in taken:
                name += "_"
        seen.add(cell)
        taken.add(name)
        names.append(name)
    return names
