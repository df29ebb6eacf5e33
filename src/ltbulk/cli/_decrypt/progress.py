"""A progress bar on one line of standard error, if that is a terminal."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_DRAWS = 0.1
_MOST_CELLS = 30


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[float, int], None]]:
    """Gives a function that takes the share done and the rows so far. The bar is erased after."""
    if not sys.stderr.isatty():
        yield lambda share, rows: None
        return
    began: tuple[float, float, int] | None = None
    drawn = 0.0

    def update(share: float, rows: int) -> None:
        nonlocal began, drawn
        now = time.monotonic()
        # Rates count from the first batch, as loading keys says nothing about the rest.
        began = began or (now, share, rows)
        if now - drawn >= _SECONDS_BETWEEN_DRAWS:
            drawn = now
            text = f"{share:4.0%}  {rows:,} rows"
            if share > began[1] and (seconds := now - began[0]):
                left = round(seconds * (1 - share) / (share - began[1]))
                text += f"  {(rows - began[2]) / seconds / 1e6:.2f} M/s"
                text += f"  {left // 60}:{left % 60:02} left"
            cells = min(_MOST_CELLS, _width() // 4)
            _draw(f"[{'#' * round(share * cells):-<{cells}}] {text}")

    _draw("Loading keys...")
    try:
        yield update
    finally:
        _draw("")


def _width() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (OSError, ValueError):
        return 80


def _draw(line: str) -> None:
    # The terminal's echo of ^C must still fit, or the line would wrap and stay behind.
    width = _width() - 3
    with contextlib.suppress(OSError):
        sys.stderr.write(f"\r{line[:width]:{width}}\r")
        sys.stderr.flush()
