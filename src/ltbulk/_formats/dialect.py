"""Finds a CSV or TSV file's header, and with it the separator."""

import csv
import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from .._base.describe import is_name, quoted
from .headers import Request
from .lines import Block
from .locations import Location

MAX_HEADER_LINE = 1000
MAX_COLUMNS = 16384
SEPARATORS = ",;\t|"
_BLANK = SEPARATORS + ' "\r\n\v\f'


@dataclass(frozen=True, repr=False)
class Header:
    cells: list[str]
    separator: str
    line: int
    last_line: int  # a quoted name may hold a line break


def is_blank(line: str) -> bool:
    return not line.strip(_BLANK)


def find_header(top: Block, request: Request, location: Location) -> Header:
    """The first line that has the named columns, else the one that comes nearest."""
    lines = _first_lines(top)
    nearest, best = None, (-1, 0)
    for at, line in enumerate(lines):
        if is_blank(line):
            continue
        for header in _readings(lines, at):
            score = (request.count_in(header.cells), sum(map(bool, header.cells)))
            if score > best:
                nearest, best = header, score
        if best[0] == len(request.required):
            break
    if nearest is None and all(map(is_blank, lines)):
        raise ValueError(f"{location}: there is no header: the file is empty or starts blank")
    if nearest is None or (
        request.required and best[0] == 0 and not all(map(is_name, nearest.cells))
    ):
        raise ValueError(
            f"{location}: there is no header: none of the first {MAX_HEADER_LINE:,} lines names "
            f"the columns {', '.join(map(quoted, request.required))}. Add a line that does, "
            "or give the names that the file uses"
        )
    if len(nearest.cells) > MAX_COLUMNS:
        raise ValueError(
            f"{location}, line {nearest.line}: the header has more than the limit of "
            f"{MAX_COLUMNS:,} columns. The file needs a line for each row"
        )
    return nearest


def fit_to_rows(header: Header, body: Block) -> list[str]:
    """The header's cells, allowing for final separators that only it or only the rows have."""
    rows = csv.reader(_first_lines(body), delimiter=header.separator)
    try:
        row = next(row for row in rows if not is_blank("".join(row)))
    except (csv.Error, StopIteration):
        return header.cells
    shared = min(len(row), len(header.cells))
    if len(row) > MAX_COLUMNS or "".join(row[shared:] + header.cells[shared:]).strip():
        return header.cells
    return header.cells[:shared] + [""] * (len(row) - shared)


def _first_lines(block: Block) -> list[str]:
    text = io.TextIOWrapper(io.BytesIO(block.text), "utf-8", newline="")
    return list(itertools.islice(text, MAX_HEADER_LINE))


def _readings(lines: list[str], at: int) -> Iterator[Header]:
    """The record that starts on a line, under each separator."""
    for separator in SEPARATORS:
        reader = csv.reader(itertools.islice(lines, at, at + 20), delimiter=separator)
        try:
            cells = next(reader)
        except csv.Error:
            continue
        yield Header(cells, separator, at + 1, at + reader.line_num)
