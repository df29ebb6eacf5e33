"""The keywords of Cipher and Decryptor as options. A new keyword is one line here."""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._arrays.cipher import Cipher, find_cipher
from .._parser import Parser, whole_number


class _Option(NamedTuple):
    keyword: str
    metavar: str
    help: str
    type: Callable[[str], object] = str


_CIPHER = [
    _Option("cipher", "NAME", "one of those that 'ltbulk info' lists, or lorawan"),
    _Option("key_order", "ORDER", "of the key's bytes: spec (the default), reversed or swap16"),
    _Option("block_order", "ORDER", "the same for blocks; 'ltbulk identify' finds both"),
    _Option("shares", "N", "above 1 for masked kernels, which are experimental", whole_number(1)),
]
_DECRYPTOR = {
    "keys": [
        _Option("keys", "FILE", "the table of ids and keys; never a key itself"),
        _Option("key", "COL", "its column of keys (default: key)"),
        _Option("key_id", "COLS", "its id columns, if they differ from --id"),
        _Option("key_encoding", "hex|base64", "of keys held as text (default: hex)"),
    ],
    "input": [
        _Option("id", "COLS", "the column or columns that find the key (default: device_id)"),
        _Option("payload", "COL", "the column of ciphertext (default: payload)"),
        _Option("encoding", "hex|base64", "of payloads held as text (default: hex)"),
        _Option("nonce", "PARTS", "the nonce, or a mode's IV"),
        _Option("ad", "PARTS", "associated data, which the tag covers"),
    ],
    "block ciphers": [
        _Option("mode", "ecb|cbc|ctr", "without one, a payload is a single block"),
        _Option("padding", "pkcs7", "for ecb and cbc"),
        _Option("counter_size", "BYTES", "for ctr (default: the whole block)", whole_number(1)),
        _Option("counter_offset", "BYTES", "for ctr (default: at the end)", whole_number(0)),
        _Option("counter_order", "big|little", "for ctr (default: big)"),
        _Option("mac_key", "COL", "keys of a CMAC that ends the payload, in the key file"),
        _Option("tag_size", "BYTES", "of that CMAC (default: a block)", whole_number(1)),
    ],
    "output": [
        _Option("fields", "NAME:TYPE,...", "numbers packed in the plaintext, as u8, i16le, f32le"),
        _Option("output_prefix", "TEXT", "goes before the names of the added columns"),
    ],
    "speed": [
        _Option("threads", "N", "for the cipher (default: the usable CPUs)", whole_number(1)),
        _Option("backend", "NAME", "default: the fastest"),
    ],
}
_REQUIRED = ("cipher", "keys")

KEYWORDS = [option.keyword for group in (_CIPHER, *_DECRYPTOR.values()) for option in group]


def flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"


def add_job_options(parser: Parser) -> None:
    for title, options in {"cipher": _CIPHER, **_DECRYPTOR}.items():
        group = parser.add_argument_group(title)
        for keyword, metavar, text, kind in options:
            required = keyword in _REQUIRED
            group.add_argument(
                flag(keyword), metavar=metavar, help=text, type=kind, required=required
            )


def job_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """Decryptor's, as far as they were given: it knows the defaults."""
    given = {name: value for name in KEYWORDS if (value := getattr(arguments, name)) is not None}
    if (shares := given.pop("shares", 1)) > 1:
        orders = {name: given.pop(name) for name in ("key_order", "block_order") if name in given}
        given["cipher"] = Cipher(find_cipher(given["cipher"]).name, shares=shares, **orders)
    return given
