"""Words for error messages. An argument in the wrong place may be a key, so none is ever shown."""

import operator
import re
from typing import Any, SupportsIndex

import numpy as np


def describe(value: object) -> str:
    """What kind of thing a value is, without its contents."""
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return "None" if value is None else type(value).__name__


def describe_name(value: object) -> str:
    """A mistyped name is shown, unless it is long enough to be a key, or looks like one."""
    if not isinstance(value, str):
        return describe(value)
    if len(value) < 10 or re.fullmatch(
        r"(?i)[a-z][a-z_ -]{2,10}\d{0,4}[a-z_ -]{0,5}\d{0,3}", value
    ):
        return repr(value)
    return f"a string of {len(value)} characters"


def looks_like_a_key(text: str) -> bool:
    """Whether it is all hex or base64, and long enough."""
    return bool(re.fullmatch(r"(?i)(0x)?([0-9a-f]{2}[ :-]?){10,}|[a-z0-9+/_-]{14,}=+", text))


def describe_number(value: SupportsIndex) -> str:
    """A number is shown unless it is larger than any count of bytes, and so may be from a key."""
    number = operator.index(value)
    return str(number) if abs(number) < 1 << 40 else "a very large number"


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """Checks an integer option. Booleans and floats are refused, not converted."""
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)):
        raise TypeError(f"{name} must be an integer, got {describe(value)}")
    number = operator.index(value)
    if number < least or (most is not None and number > most):
        wanted = f"at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} must be {wanted}, got {describe_number(number)}")
    return number


def one_of(name: str, value: Any, choices: tuple[str | None, ...]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        error = ValueError if isinstance(value, str) else TypeError
        raise error(f"{name} must be {' or '.join(map(repr, choices))}, got {describe_name(value)}")
