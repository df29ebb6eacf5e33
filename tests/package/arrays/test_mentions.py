"""Errors keep the name of an option as data, so that the command line can spell it as a flag."""

import pytest

import ltbulk
from ltbulk._base.message import message_of, spelled

BLOCK = KEY = bytes(16)


def as_flags(call):
    with pytest.raises((TypeError, ValueError)) as caught:
        call()
    return spelled(message_of(caught.value), lambda mention: f"--{mention.keyword}")


@pytest.mark.parametrize(
    ("option", "wrong"),
    [
        ("cipher", "present"),
        ("cipher", 80),
        ("cipher", "gift-cofb"),
        ("backend", "fastest"),
        ("backend", 2),
        ("threads", 0),
    ],
)
def test_options_of_a_call(option, wrong):
    options = {"cipher": "gift128", option: wrong}
    text = as_flags(lambda: ltbulk.decrypt(data=BLOCK, keys=KEY, **options))
    assert text.startswith(f"--{option} must ")


@pytest.mark.parametrize(
    ("name", "option", "wrong"),
    [
        ("gift64", "key_order", "backwards"),
        ("gift-cofb", "block_order", "reversed"),
        ("gift64", "shares", 99),
        ("aes128", "shares", 99),
    ],
)
def test_options_of_a_cipher(name, option, wrong):
    assert as_flags(lambda: ltbulk.Cipher(name, **{option: wrong})).startswith(f"--{option} ")


def test_a_variable_is_no_option(monkeypatch):
    monkeypatch.setenv("LTBULK_BACKEND", "fastest")
    assert as_flags(lambda: ltbulk.decrypt("gift128", BLOCK, KEY)).startswith("LTBULK_BACKEND must")
