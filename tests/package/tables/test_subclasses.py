"""Users' subclasses are pickled and copied as any Python object is."""

import copy
import pickle
import threading

import pyarrow.parquet as pq
import pytest
from telemetry import NONCE, run, telemetry, write_keys

import ltbulk
from ltbulk.tables import Decryptor


class Named(Decryptor):
    def __init__(self, keys, **keywords):
        self._name = self._job = "mine"
        super().__init__("gift-cofb", keys=keys, nonce=NONCE, **keywords)


class Slotted(Named):
    __slots__ = ("site",)


class Locked(Named):
    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "lock"}

    def __setstate__(self, state):
        vars(self).update(state, lock=threading.Lock())


class Labelled(ltbulk.Cipher):
    pass


def sent(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("kind", [Named, Slotted, Locked])
def test_a_subclass_keeps_its_attributes(tmp_path, kind):
    job = kind(write_keys(tmp_path / "keys.parquet"))
    job.site = "barn"
    other = sent(sent(job))
    assert (other._name, other._job, other.site) == ("mine", "mine", "barn")
    assert run(other, telemetry()) == run(job, telemetry())


def test_jobs_that_a_subclass_names_alike_do_not_share_keys(tmp_path):
    path = write_keys(tmp_path / "keys.parquet")
    keys = pq.read_table(path)
    pq.write_table(keys.append_column("other", [[bytes(16)] * len(keys)]), path)
    assert set(run(sent(Named(path)), telemetry())["status"]) == {"ok"}
    assert set(run(sent(Named(path, key="other")), telemetry())["status"]) == {"bad_tag"}


def test_a_copy_shares_the_keys_that_were_read(tmp_path):
    job = Named(path := write_keys(tmp_path / "keys.parquet"))
    result = run(job, telemetry())
    path.unlink()
    assert run(copy.copy(job), telemetry()) == result


def test_a_subclass_of_cipher_keeps_its_attributes():
    cipher = Labelled("aes128")
    cipher.vendor = "acme"
    assert (sent(cipher).vendor, sent(cipher).key_size) == ("acme", 16)
