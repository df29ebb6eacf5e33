"""``ltbulk`` and ``python -m ltbulk``, which have their process to themselves."""

import gc
import os
import sys

from .cli import main


class _WithoutPandas:
    """pyarrow imports pandas wherever it is installed, which takes longer than a small job."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _program() -> int:
    sys.meta_path.insert(0, _WithoutPandas)
    # Parquet's buffers grow all the time, and malloc can do that in place.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Once glibc has freed a block this large, it keeps such memory, and faults in no fresh pages.
    bytes(31 << 20)
    # Start-up makes many objects and little garbage, and the exit need not look for any.
    gc.set_threshold(20_000)
    try:
        return main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    sys.exit(_program())
