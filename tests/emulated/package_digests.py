"""Prints digests of every operation, on which all back ends must agree.

Its arguments, if any, are exactly the back ends to expect. It starts much sooner than pytest.
"""

import sys

from operations import COUNTS, OPERATIONS

import ltbulk


def main(expected: list[str]) -> None:
    found = ltbulk.backends()
    if expected and found != expected:
        sys.exit(f"expected the back ends {expected}, found {found}")
    for operation in OPERATIONS:
        for count in COUNTS:
            print(operation, count, *{operation.digest(count, backend=name) for name in found})


if __name__ == "__main__":
    main(sys.argv[1:])
