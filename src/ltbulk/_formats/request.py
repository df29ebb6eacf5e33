"""What a caller wants of a table. Finds its columns, and names them safely in messages."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .._base.describe import is_name, quoted

QUOTINGS = ("double", "backslash", "none")
_MOST_LISTED = 30


@dataclass(frozen=True)
class Request:
    required: Sequence[str]
    optional: Sequence[str] = ()
    #: The required column of hex or base64, by which a line of CSV is known for a row.
    telltale: str | None = None
    #: The kind of file that the rows are bound for. With None, other columns are not read.
    target: str | None = None
    #: Whether a row's own text may go there, if it is of that kind.
    as_written: bool = False
    #: The columns that will be added.
    reserved: Sequence[str] = ()
    text_encoding: str | None = None
    quoting: str | None = None
    workers: int = 1

    @property
    def only(self) -> bool:
        return self.target is None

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
                    f"{where}: the column {quoted(name)} is ambiguous: it could be "
                    f"{' or '.join(map(quoted, found[:_MOST_LISTED]))}. Rename all but one. "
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

    def may_mean(self, own: str) -> bool:
        """Whether a column of this name could be one of those requested."""
        return _plain(own) in map(_plain, (*self.required, *self.optional))

    def kept(self, header: Sequence[str], names: Mapping[str, str]) -> list[int]:
        """The positions of the columns to read."""
        return [at for at, own in enumerate(header) if not self.only or own in names.values()]


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


def _listed(header: Sequence[str]) -> str:
    shown = ", ".join(map(quoted, header[:_MOST_LISTED])) or "none"
    more = len(header) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def _with_suggestion(name: str, header: Sequence[str]) -> str:
    choices = {_plain(own): own for own in header if own.strip() and is_name(own)}
    wanted = _plain(name)
    nearest = difflib.get_close_matches(wanted, choices, n=1) or [
        own for own in choices if wanted in own or own in wanted.split("_")
    ]
    return quoted(name) + (f" (did you mean {choices[nearest[0]]!r}?)" if nearest else "")
