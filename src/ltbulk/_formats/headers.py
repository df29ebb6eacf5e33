"""Finds the requested columns among a file's own, and names them safely in messages."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_MOST_LISTED = 30
_WORD = re.compile(r"([A-Z]?[a-z]+([A-Z]{1,2}[a-z]{2,})*[A-Z]{0,3}|[A-Z]*)\d{0,3}")


@dataclass(frozen=True)
class Request:
    """The columns that a caller needs, and whether the others may be dropped."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    only: bool = False

    def count_in(self, header: Iterable[str]) -> int:
        """How many of the required columns `header` has."""
        present = set(map(_plain, header))
        return sum(_plain(name) in present for name in self.required)

    def match(self, header: Sequence[str], where: object) -> dict[str, str]:
        """Each requested name with the header's spelling of it. Errors begin with `where`."""
        names = {}
        for name in (*self.required, *self.optional):
            found = [own for own in header if own == name] or [
                own for own in header if _plain(own) == _plain(name)
            ]
            if len(found) > 1:
                raise ValueError(
                    f"{where}: the column {show_name(name)} is ambiguous: it could be "
                    f"{' or '.join(map(show_name, found[:_MOST_LISTED]))}. Rename all but one. "
                    f"The file's columns are {_listed(header)}"
                )
            if found:
                names[name] = found[0]
        if missing := [name for name in self.required if name not in names]:
            spare = [own for own in header if own not in names.values()]
            raise ValueError(
                f"{where}: there is no column "
                f"{' and no column '.join(_with_suggestion(name, spare) for name in missing)}. "
                f"The file's columns are {_listed(header)}. Check that it is the right file, "
                "or give its own names in the options"
            )
        return names

    def kept(self, header: Sequence[str], names: dict[str, str]) -> list[int]:
        """The positions of the columns to read."""
        return [at for at, own in enumerate(header) if not self.only or own in names.values()]


def looks_like_name(text: str) -> bool:
    """False for what could be a key or other data, as in a file that has no header."""
    if len(text) > 64 or re.fullmatch(r"(?i)(0x|[\W_])*([0-9a-f](0x|[\W_])*){8,}", text):
        return False
    spelled = re.sub(r"[^\W\x00-\x7f]", "x", text.strip())
    if re.search(r"[=+]|^[\W_]*\d", spelled):
        return False
    return len(spelled) < 8 or all(map(_WORD.fullmatch, re.split(r"[\W_]+", spelled)))


def show_name(name: str) -> str:
    return repr(name) if looks_like_name(name) else f"<{len(name)} characters, not shown>"


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


def _listed(header: Sequence[str]) -> str:
    shown = ", ".join(map(show_name, header[:_MOST_LISTED])) or "none"
    more = len(header) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def _with_suggestion(name: str, header: Sequence[str]) -> str:
    choices = {_plain(own): own for own in header if own.strip() and looks_like_name(own)}
    wanted = _plain(name)
    nearest = difflib.get_close_matches(wanted, choices, n=1) or [
        own for own in choices if wanted in own or own in wanted.split("_")
    ]
    return show_name(name) + (f" (did you mean {choices[nearest[0]]!r}?)" if nearest else "")
