"""The command line and the tables of the benchmark commands."""

import argparse
from collections.abc import Callable

import ltbulk

from .timing import cpu_name


def row(label: str, *cells: str | float) -> None:
    shown = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells)
    print(f"{label:16}" + "".join(f"{cell:>14}" for cell in shown), flush=True)


def report(description: str, sections: list[Callable[[str], None]]) -> None:
    """Runs the sections that the command line names, each under its docstring."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(by_name)}; all by default")
    parser.add_argument("--backend", choices=ltbulk.backends(), default=ltbulk.backends()[0])
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(by_name):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    print(f"{cpu_name()}, {arguments.backend}")
    for name in arguments.sections or by_name:
        print(f"\n{name}: {by_name[name].__doc__}")
        by_name[name](arguments.backend)
