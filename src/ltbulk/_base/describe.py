"""Words for error messages. An argument in the wrong place may be a key, so none is ever shown."""

import operator
import re
from typing import SupportsIndex

import numpy as np

_KEY = r"(?i)(0x)?([0-9a-f]{2}[ :-]?){10,}|[a-z0-9+/_-]{14,}=+"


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
    return bool(re.fullmatch(_KEY, text))


def quoted(text: str) -> str:
    """A column's name or an option, unless some of it looks like a key."""
    if len(text) > 80 or re.search(_KEY, text):
        return f"a string of {len(text)} characters"
    return repr(text)


def describe_number(value: SupportsIndex) -> str:
    """A number is shown unless it is larger than any count of bytes, and so may be from a key."""
    number = operator.index(value)
    return str(number) if abs(number) < 1 << 40 else "a very large number"
