"""Listing and choosing back ends."""

import pytest
from helpers import assert_same, key_per_block, refused

import ltbulk

FASTEST_FIRST = ["avx512gfni", "avx512", "avx2", "ssse3", "neonaes", "neon", "portable"]
UNAVAILABLE = [name for name in [*FASTEST_FIRST, "avx", "fastest"] if name not in ltbulk.backends()]


def test_listed_fastest_first_and_ending_in_portable():
    listed = list(ltbulk.backends())
    assert listed == [name for name in FASTEST_FIRST if name in listed]
    assert listed[-1] == "portable"


@pytest.mark.parametrize("wrong", [*UNAVAILABLE, "", "portable\0", 0, b"portable", ["portable"]])
def test_unlisted_back_end_is_an_error(wrong):
    for n in (0, 1, 600):
        with refused("backend"):
            key_per_block("gift64", n).run(backend=wrong)


def test_variable_may_name_any_listed_back_end(backend, monkeypatch):
    monkeypatch.setenv("LTBULK_BACKEND", backend)
    batch = key_per_block("gift64", 600)
    assert_same(batch.run(), batch.expected)


@pytest.mark.parametrize("wrong", UNAVAILABLE)
def test_unlisted_back_end_in_the_variable_is_an_error(wrong, monkeypatch):
    monkeypatch.setenv("LTBULK_BACKEND", wrong)
    with refused("(LTBULK_BACKEND|backend)"):
        key_per_block("gift64", 600).run()


def test_argument_overrides_the_variable(monkeypatch):
    monkeypatch.setenv("LTBULK_BACKEND", "fastest")
    batch = key_per_block("gift64", 600)
    assert_same(batch.run(backend="portable"), batch.expected)


def test_variable_does_not_change_the_list(monkeypatch):
    listed = list(ltbulk.backends())
    monkeypatch.setenv("LTBULK_BACKEND", "portable")
    assert list(ltbulk.backends()) == listed
