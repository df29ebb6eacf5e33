"""Looking ids up among a million devices.

python -m benchmarks.keyring
"""

import functools
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import ltbulk

from .report import report, row
from .suite.workloads import device_names, device_numbers, random_index, rows
from .timing import in_turns, ratio

DEVICES, LOOK_UPS = 1_000_000, 2_000_000


def index(_backend: str) -> None:
    """Nanoseconds per id, beside pandas' Index.get_indexer, both with their index already built."""
    row("", "ltbulk", "pandas", "times faster")
    numbers, picks = device_numbers(DEVICES), random_index(LOOK_UPS, DEVICES)
    names = device_names(numbers)
    objects = np.array(names.to_pylist(), object)
    wanted_objects = np.array(names.take(picks).to_pylist(), object)
    cases: list[tuple[str, Any, Any]] = [
        ("integers", numbers, numbers[picks]),
        (
            "Arrow strings",
            *(pd.array(ids, pd.ArrowDtype(pa.string())) for ids in (names, names.take(picks))),
        ),
        ("Python strings", objects, wanted_objects),
    ]
    for label, listed, wanted in cases:
        ring = ltbulk.Keyring(listed, rows(DEVICES, 16))
        theirs, their_ids = (pd.Index(ids, dtype=ids.dtype) for ids in (listed, wanted))
        calls = [
            functools.partial(ring.index, wanted),
            functools.partial(theirs.get_indexer, their_ids),
        ]
        if not all(np.array_equal(call(), picks) for call in calls):
            raise SystemExit(f"{label}: wrong rows")
        ours, pandas = in_turns(calls, 2)
        row(label, min(ours) / LOOK_UPS * 1e9, min(pandas) / LOOK_UPS * 1e9, ratio(pandas, ours))


if __name__ == "__main__":
    report(__doc__, [index])
