"""GIFT-COFB: known answers, and forgeries."""

import hashlib
import itertools

import numpy as np
import pytest
from helpers import refused
from known_answers import AEAD
from messages import COFB, as_list, assert_records, flipped, messages, rows

import ltbulk
from ltbulk import Ragged, Status

NIST_SHA256 = "934e102dd868bf6094cce35c5cb1051f05c7a2adbce1d4488abc47408b7fb386"


def test_regenerates_the_nist_file(backend):
    key = nonce = bytes(range(16))
    plain = [bytes(range(count // 33)) for count in range(33 * 33)]
    ads = [bytes(range(count % 33)) for count in range(33 * 33)]
    nonces = [nonce] * len(plain)
    sealed = ltbulk.seal("gift-cofb", plain, key, nonce=nonces, ad=ads, backend=backend)
    digest = hashlib.sha256()
    for i, record in enumerate(sealed):
        fields = {"Key": key, "Nonce": nonce, "PT": plain[i], "AD": ads[i], "CT": record}
        lines = "".join(f"{label} = {value.hex().upper()}\n" for label, value in fields.items())
        digest.update(f"Count = {i + 1}\n{lines}\n".encode())
    assert digest.hexdigest() == NIST_SHA256
    assert ltbulk.unseal("gift-cofb", sealed, key, nonce=nonce, ad=ads, backend=backend) == plain


def test_known_answers_one_at_a_time(backend):
    for key, nonce, ad, plain, sealed in AEAD["gift-cofb"]:
        options = {"nonce": nonce, "ad": ad, "backend": backend}
        assert ltbulk.seal("gift-cofb", plain, key, **options) == sealed
        assert ltbulk.unseal("gift-cofb", sealed, key, **options) == plain


@pytest.mark.parametrize("pack", [rows, Ragged.from_list])
@pytest.mark.parametrize(("length", "ad_length"), [(0, 0), (16, 16), (37, 21)])
def test_every_flipped_bit_is_caught(length, ad_length, pack, backend):
    batch = messages(COFB, [length], ad_lengths=[ad_length])
    genuine = (batch.secured[0], batch.keys.tobytes(), batch.iv.tobytes(), batch.ad[0])
    cases = []
    for part, value in enumerate(genuine):
        for bit in range(8 * len(value)):
            cases += [(*genuine[:part], flipped(value, bit), *genuine[part + 1 :]), genuine]
    sealed, keys, nonces, ads = map(pack, zip(*cases, strict=True))
    result, status = batch.try_open(sealed, keys=keys, iv=nonces, ad=ads, backend=backend)
    failed = bytes(length) if pack is rows else b""
    assert status.tolist() == [Status.BAD_TAG, Status.OK] * (len(cases) // 2)
    assert_records(result, [failed, batch.plain[0]] * (len(cases) // 2))


def test_cut_and_extended_messages_are_caught(backend):
    batch = messages(COFB, [33])
    sealed = batch.secured[0]
    forged = [sealed[:size] for size in range(len(sealed))] + [sealed + b"\0", sealed + b"\x80"]
    result, status = batch.try_open(forged, backend=backend)
    assert status.tolist() == [Status.BAD_LENGTH] * 16 + [Status.BAD_TAG] * (len(forged) - 16)
    assert result == [b""] * len(forged)


def test_padding_of_ad_is_not_ambiguous():
    batch = messages(COFB, [5], ad_lengths=[3])
    ad = batch.ad[0]
    ads = [ad, b"", ad[:2], ad + b"\0", ad + b"\x80", (ad + b"\x80").ljust(16, b"\0")]
    status = batch.try_open(batch.secured * len(ads), ad=ads).status
    assert status.tolist() == [Status.OK] + [Status.BAD_TAG] * 5


def test_fixed_widths_of_message_and_ad(backend):
    for length, ad in itertools.product([0, 1, 16, 17, 32], [0, 1, 15, 16, 17, 32, 200]):
        batch = messages(COFB, [length] * 20, ad_lengths=[ad] * 20)
        batch.check(rows, f"({length}+{ad})", backend=backend)


@pytest.mark.parametrize("n", [5, 1100])
def test_ragged_ad_with_fixed_width_data_and_the_reverse(n, backend):
    varied = [(0, 3000, 16, 33, 5)[i] if i < 5 else i % 35 for i in range(n)]
    batch = messages(COFB, [20] * n, ad_lengths=varied)
    batch.check(rows, ad=Ragged.from_list(batch.ad), backend=backend)
    batch = messages(COFB, varied, ad_lengths=[20] * n)
    batch.check(ad=rows(batch.ad), backend=backend)


@pytest.mark.parametrize("ad", [None, b"", [b""], np.empty((30, 0), np.uint8)], ids=type)
@pytest.mark.parametrize("pack", [rows, list])
def test_no_ad_is_empty_ad(ad, pack):
    messages(COFB, [20] * 30, ad_lengths=[0] * 30).check(pack, ad=ad)


@pytest.mark.parametrize("pack", [rows, list])
def test_flat_ad_is_one_value_even_if_it_could_be_split(pack, backend):
    batch, ad = messages(COFB, [20] * 16), bytes(range(32))
    batch.secured = [
        COFB.reference(key, nonce, ad, plain)
        for key, nonce, plain in zip(
            as_list(batch.keys), as_list(batch.iv), batch.plain, strict=True
        )
    ]
    for given in (ad, np.frombuffer(ad, np.uint8), [ad], rows([ad]), Ragged(b"x" + ad, [1, 33])):
        batch.check(pack, ad=given, backend=backend)


@pytest.mark.parametrize("function", [ltbulk.seal, ltbulk.unseal, ltbulk.try_unseal])
def test_block_cipher_is_refused_with_the_function_to_use(function):
    with refused("(try_)?(en|de)crypt"):
        function("gift128", bytes(16), bytes(16), nonce=bytes(16))


@pytest.mark.parametrize(
    "function", [ltbulk.encrypt, ltbulk.decrypt, ltbulk.try_decrypt, ltbulk.cmac]
)
def test_authenticated_cipher_is_refused_with_the_function_to_use(function):
    with refused("(try_)?(un)?seal"):
        function("gift-cofb", bytes(16), bytes(16))
