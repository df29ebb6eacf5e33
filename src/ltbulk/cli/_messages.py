"""What goes to standard error: in the command line's terms, and never with a key in it."""

import contextlib
import re
import sys
from collections.abc import Sequence

from ._decrypt.options import KEYWORDS, flag

_ANY = "|".join(KEYWORDS)
_NO_WORDS = "|".join(keyword for keyword in KEYWORDS if "_" in keyword or keyword == "ad")
_VERBS = "must|needs|gives|is[ ]needed|is[ ]for|column[ ]'"
#: Most keywords are also plain words, so they count only where a sentence treats them as names.
_KEYWORD = re.compile(
    rf"""(?<![\w'"/\\.=-])(?:
        '[^']*'                                                    # a column's name stays
      | (?P<assigned>{_ANY})=(?:(?P<quote>['"])(?P<value>\w+)(?P=quote))?
      | (?P<named>(?:{_NO_WORDS})(?![\w/\\-]|\.\w)
          | (?:^|(?<=:\ )|(?<=\ in\ |\ of\ ))(?:{_ANY})(?=\ (?:{_VERBS}))
          | (?<=set\ )(?:{_ANY})(?=\ to\ )
          | mode(?=\ '))
    )""",
    re.VERBOSE,
)
#: Hex of eight bytes or more, however it is separated, or the base64 of a key.
_KEY_LIKE = re.compile(
    r"(?:(?:0[xX])?[0-9a-fA-F][\s:,-]*){16,}|[\w+/-]{14,}==?|(?=.*\d)(?=.*[A-Z])[a-zA-Z0-9+]{22,}"
)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str, words: Sequence[str] = ()) -> None:
    """Prints for people. Those of the command line's ``words`` that could be keys are hidden."""
    for word in words:
        value = word.partition("=")[2] if word.startswith("--") else word
        if _KEY_LIKE.fullmatch(value):
            text = text.replace(value, "<not shown: it looks like a key>")
    # A file's name or header must not steer the terminal, nor a closed one change the exit code.
    with contextlib.suppress(OSError):
        print(_CONTROL.sub("?", text), file=sys.stderr, flush=True)


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        return f"{error.filename}: {cause}" if error.filename else cause
    if isinstance(error, (ValueError, TypeError, ImportError)):
        return with_options(str(error))
    return f"{type(error).__name__}: {error}"


def with_options(message: str) -> str:
    """Spells the Python keywords in a message as options."""

    def option(found: re.Match[str]) -> str:
        keyword = found["assigned"] or found["named"]
        if keyword is None:
            return found[0]
        value_follows = found["assigned"] and found.string[found.end() :][:1].strip(" .,;)")
        return flag(keyword) + (
            f" {found['value'] or ''}" if found["value"] or value_follows else ""
        )

    return _KEYWORD.sub(option, message)
