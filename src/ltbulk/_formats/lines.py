"""A text file as blocks of whole UTF-8 lines, and the line on which each row stands."""

import bisect
import codecs
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .locations import Location

MAX_LINE_BYTES = 16 << 20
BLOCK_BYTES = 4 << 20
# Skipped lines are remembered up to here, so that memory stays flat.
_MOST_JUMPS = 1 << 22


@dataclass(frozen=True, repr=False)
class Block:
    """Whole lines, each with its line break."""

    text: bytes
    first_line: int
    line_count: int

    def line_offsets(self) -> NDArray[np.int64]:
        """Where each line starts, and where the last one ends."""
        return np.concatenate([[0], np.flatnonzero(_line_ends(self.text)) + 1], dtype=np.int64)

    def spans(self, offsets: NDArray[np.int64]) -> Any:
        """The text between neighbouring offsets, as an Arrow array."""
        buffers = [None, pa.py_buffer(offsets.data), pa.py_buffer(self.text)]
        return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)

    def after(self, lines: int) -> "Block":
        """What is left without the first `lines` lines."""
        text = b"" if lines == self.line_count else self.text[self.line_offsets()[lines] :]
        return Block(text, self.first_line + lines, self.line_count - lines)

    def __add__(self, other: "Block") -> "Block":
        return Block(self.text + other.text, self.first_line, self.line_count + other.line_count)


class TextFile:
    """Undoes gzip and the encoding. Each pass over `blocks` starts at the top."""

    def __init__(self, location: Location, file: Any) -> None:
        self._location = location
        self._file = file
        self._size: int = file.size()
        self._position = 0

    def progress(self) -> float:
        return self._position / self._size if self._size else 1.0

    def blocks(self) -> Iterator[Block]:
        line, rest = 1, b""
        for piece in self._pieces():
            if piece.damaged:
                raise ValueError(
                    f"{self._location}, line {line + _count_lines(rest + piece.text)}: this is not "
                    "UTF-8 text. Save the file as UTF-8 (in a spreadsheet, 'CSV UTF-8'), or "
                    "give it the extension of its real format"
                )
            text = rest + piece.text
            # Only the line that was carried over can be longer than a piece.
            if len(text) > MAX_LINE_BYTES and all(
                text.find(end, 0, MAX_LINE_BYTES + 1) < 0 for end in (b"\n", b"\r")
            ):
                raise ValueError(
                    f"{self._location}, line {line}: the line is longer than the limit of "
                    f"{MAX_LINE_BYTES >> 20} MiB. The file needs a line for each row"
                )
            # A final CR may be half of a CRLF.
            cut = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
            text, rest = text[:cut], text[cut:]
            if text:
                block = Block(text, line, _count_lines(text))
                line += block.line_count
                yield block
        if rest:
            yield Block(rest + b"\n", line, 1)

    def _pieces(self) -> Iterator["_Piece"]:
        self._file.seek(0)
        # Large reads, since each is a request to S3.
        raw = io.BufferedReader(_Borrowed(self._file), 1 << 20)
        stream = pa.input_stream(raw, self._location.format.codec)  # type: ignore[arg-type]
        data = stream.read(max(BLOCK_BYTES, 4))
        decoder = codecs.getincrementaldecoder(json.detect_encoding(data))()
        while True:
            self._position = self._file.tell()
            yield _decode(decoder, data)
            if not data:
                return
            data = stream.read(BLOCK_BYTES)


class LineNumbers:
    """Each row's line, stored only where lines were skipped."""

    def __init__(self) -> None:
        self._first_rows: list[int] = []
        self._jumps: list[tuple[NDArray[np.intp], NDArray[np.int64]]] = []
        self._stored = 0
        self._rows = 0

    def add(self, lines: NDArray[np.int64]) -> None:
        """Notes the lines of the next rows."""
        if len(lines) and self._stored < _MOST_JUMPS:
            at = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
            self._first_rows.append(self._rows)
            self._jumps.append((at, lines[at]))
            self._stored += len(at)
            self._rows += len(lines)

    def line_of(self, row: int) -> int | None:
        if not 0 <= row < self._rows:
            return None
        part = bisect.bisect_right(self._first_rows, row) - 1
        row -= self._first_rows[part]
        at, lines = self._jumps[part]
        jump = np.searchsorted(at, row, side="right") - 1
        return int(lines[jump] + row - at[jump])


class _Borrowed(io.RawIOBase):
    """Reads a file without owning it: a decompressor closes the stream that it is given."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._file.readinto(buffer))


@dataclass(frozen=True, repr=False)
class _Piece:
    text: bytes
    damaged: bool = False  # right after `text`


def _decode(decoder: codecs.IncrementalDecoder, data: bytes) -> _Piece:
    try:
        return _Piece(decoder.decode(data, final=not data).encode())
    except UnicodeDecodeError as error:
        # The error holds the file's bytes, so it must not travel on.
        return _Piece(error.object[: error.start].decode(error.encoding, "replace").encode(), True)


def _line_ends(text: bytes) -> NDArray[np.bool_]:
    """Marks the last byte of each LF, CRLF or lone CR."""
    values = np.frombuffer(text, np.uint8)
    ends: NDArray[np.bool_] = values == ord("\n")
    if b"\r" in text:
        returns = values == ord("\r")
        returns[:-1] &= ~ends[1:]
        ends |= returns
    return ends


def _count_lines(text: bytes) -> int:
    return int(np.count_nonzero(_line_ends(text)))
