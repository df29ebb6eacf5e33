"""Checks that a wheel is small, and holds the package and nothing else.

check_wheel.py WHEEL
"""

import sys
import zipfile
from pathlib import Path

LARGEST = 2 << 20
SOURCE = Path("src")


def main(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    found = {name for name in names if ".dist-info/" not in name}
    files = (path for path in SOURCE.glob("ltbulk/**/*") if path.is_file())
    expected = {path.relative_to(SOURCE).as_posix() for path in files if path.suffix != ".pyc"}
    expected.add("ltbulk/_native/_cffi.abi3.so")
    if found != expected:
        sys.exit(f"missing: {sorted(expected - found)}; not wanted: {sorted(found - expected)}")
    if "-cp310-abi3-" not in wheel.name:
        sys.exit(f"{wheel.name} is not for every Python from 3.10 on")
    if (size := wheel.stat().st_size) >= LARGEST:
        sys.exit(f"{wheel.name} has {size:,} bytes, and the limit is {LARGEST:,}")
    print(f"{wheel.name}: {len(found)} files in {size / 2**20:.2f} MiB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
