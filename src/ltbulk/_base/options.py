"""Checks on single options, in the same words everywhere."""

import operator
from typing import Any

import numpy as np

from .describe import describe, describe_name, describe_number, quoted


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


def split_list(name: str, value: object) -> list[str]:
    """The items of a list such as "device_id, key_version"."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string with commas, got {describe(value)}")
    items = [item.strip() for item in value.split(",")]
    if not all(items):
        raise ValueError(f"{name} must have no empty item, got {quoted(value)}")
    return items
