"""Messages that keep the names of options as data, so that each front end spells them its way."""

from collections.abc import Callable, Iterable
from string import Formatter
from typing import NamedTuple


class Mention(NamedTuple):
    """An option in a message, perhaps with a value to give it."""

    keyword: str
    value: str | None = None


def _as_keyword(mention: Mention) -> str:
    return mention.keyword if mention.value is None else f"{mention.keyword}={mention.value!r}"


class Message(str):
    """A string in Python's words, for the argument of an ordinary exception.

    In ``Message("{nonce} must have {} bytes; try {mode:ctr}", 16)``, a named field is an option,
    and the others take the values in turn. Values are data, and are never read for options.
    """

    pieces: tuple[str | Mention, ...]

    def __new__(cls, template: str, *values: object) -> "Message":
        pieces: list[str | Mention] = []
        waiting = iter(values)
        for text, name, detail, _ in Formatter().parse(template):
            pieces.append(text)
            if name:
                pieces.append(Mention(name, detail or None))
            elif name is not None:
                value = next(waiting)
                if isinstance(value, Message):
                    pieces += value.pieces
                else:
                    pieces.append(value if type(value) is Mention else format(value, detail or ""))
        message = super().__new__(cls, _spelled(pieces, _as_keyword))
        message.pieces = tuple(pieces)
        return message

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str.__str__(self),)


def joined(separator: str, texts: Iterable[str]) -> Message:
    """As `str.join`, for texts of which some are messages."""
    texts = list(texts)
    return Message(separator.join(["{}"] * len(texts)), *texts)


def message_of(error: BaseException) -> str:
    """As ``str(error)``, but a Message stays one."""
    only = error.args[0] if len(error.args) == 1 else None
    return only if isinstance(only, Message) else str(error)


def spelled(text: str, spell: Callable[[Mention], str]) -> str:
    """The text with another spelling of the options that it mentions."""
    return _spelled(text.pieces, spell) if isinstance(text, Message) else text


def _spelled(pieces: Iterable[str | Mention], spell: Callable[[Mention], str]) -> str:
    return "".join(piece if isinstance(piece, str) else spell(piece) for piece in pieces)
