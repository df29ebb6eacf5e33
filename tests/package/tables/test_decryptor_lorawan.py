"""The cipher lorawan, in Decryptor and on the command line."""

import base64
import pickle
import runpy
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ltbulk import Keyring, lorawan
from ltbulk.cli import main
from ltbulk.tables import Decryptor

NWK, APP = bytes(range(16)), bytes(range(16, 32))
# From address 01020304, built by brocaar/lorawan: "hello" at counter 1, and 00 to 13 at 0x12345.
HELLO = bytes.fromhex("4004030201000100013c3001949b70e1bdf4")
LATE = bytes.fromhex("800403020182452303070a2c1e4dd3495d657eb1b1b1ced75375d42966670fe0a7b914")


def key_file(tmp_path, *addresses, fcnt=None):
    lines = [f"{address},{NWK.hex()},{APP.hex()}" for address in addresses]
    lines = ["dev_addr,nwk_s_key,app_s_key", *lines]
    if fcnt is not None:
        lines = [f"{lines[0]},FCnt", *(f"{line},{fcnt}" for line in lines[1:])]
    path = tmp_path / "sessions.csv"
    path.write_text("\n".join(lines))
    return path


def run(keys, frames, **options):
    result = Decryptor("LoRaWAN", keys=keys, **options)(pa.table({"payload": frames}))
    return list(zip(result["plaintext"].to_pylist(), result["status"].to_pylist(), strict=True))


def test_every_status(tmp_path):
    frames = [HELLO, b"\x00" + HELLO[1:], b"\x40\x05" + HELLO[2:], HELLO[:11], HELLO[:-1] + b"\0"]
    text = [None, "", "zz", *(frame.hex() for frame in frames)]
    statuses = [
        "missing",
        "missing",
        "bad_encoding",
        "ok",
        "bad_encoding",
        "unknown_key",
        "bad_length",
        "bad_tag",
    ]
    expected = [(b"hello" if status == "ok" else None, status) for status in statuses]
    assert run(key_file(tmp_path, "01020304"), text) == expected


def test_a_null_over_a_valid_frame_releases_nothing(tmp_path):
    hidden = pa.Array.from_buffers(
        pa.binary(), 1, [pa.py_buffer(b"\0"), *pa.array([HELLO]).buffers()[1:]]
    )
    result = Decryptor("lorawan", keys=key_file(tmp_path, "01020304"))(
        pa.table({"payload": hidden})
    )
    assert result["status"].to_pylist() == ["missing"]
    assert b"hello" not in result["plaintext"].chunk(0).buffers()[2].to_pybytes()


@pytest.mark.parametrize(
    "addresses",
    [["01020304"], ["16909060"], ["7", "16909060"], ["0x01020304"], ["26011bda", "01:02:03:04"]],
)
def test_addresses_as_people_write_them(tmp_path, addresses):
    assert run(key_file(tmp_path, *addresses), [HELLO]) == [(b"hello", "ok")]


@pytest.mark.parametrize("address", [0x01020304, b"\x01\x02\x03\x04"])
def test_typed_key_files(tmp_path, address):
    path = tmp_path / "sessions.parquet"
    columns = {"dev_addr": [address] * 2, "nwk_s_key": [APP, NWK], "app_s_key": [NWK, APP]}
    pq.write_table(pa.table(columns | {"fcnt": [None, 0x12000]}), path)
    assert run(path, [LATE]) == [(bytes(range(20)), "ok")]


@pytest.mark.parametrize(("fcnt", "status"), [(74000, "ok"), ("", "bad_tag"), (None, "bad_tag")])
def test_counters(tmp_path, fcnt, status):
    assert run(key_file(tmp_path, "01020304", fcnt=fcnt), [LATE])[0][1] == status


@pytest.mark.parametrize(
    ("addresses", "fcnt", "message"),
    [(["26011bda", "1020304"], None, "line 3: dev_addr"), (["01020304"], -1, "line 2: fcnt")],
)
def test_bad_key_files(tmp_path, addresses, fcnt, message):
    with pytest.raises(ValueError, match=message):
        run(key_file(tmp_path, *addresses, fcnt=fcnt), [HELLO])


def test_short_payloads_have_no_fields():
    devices = lorawan.Devices([0x01020304], NWK, APP)
    assert run(devices, [HELLO], fields="a:u64le") == [(None, "bad_length")]
    assert run(devices, [HELLO], fields="a:u32le") == [(b"hello", "ok")]


@pytest.mark.parametrize("option", ["id", "key_id", "key", "nonce", "ad", "mode", "mac_key"])
def test_options_of_other_ciphers_are_refused(option):
    with pytest.raises(ValueError, match=f"^{option} is for other ciphers"):
        Decryptor("lorawan", keys="sessions.csv", **{option: "x"})


def test_only_a_location_is_pickled(tmp_path):
    job = Decryptor("lorawan", keys=key_file(tmp_path, "01020304"))
    table = pa.table({"payload": [HELLO]})
    result, sent = job(table), pickle.dumps(job)
    assert NWK not in sent
    assert pickle.loads(sent)(table) == result
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(Decryptor("lorawan", keys=lorawan.Devices([1], NWK, APP)))
    with pytest.raises(TypeError, match="Devices"):
        Decryptor("lorawan", keys=Keyring([1], NWK))


def test_command_line(tmp_path, capsys):
    source, target = tmp_path / "frames.csv", tmp_path / "plain.csv"
    source.write_text(f"gateway,payload\nroof,{base64.b64encode(HELLO).decode()}\n")
    words = ["decrypt", str(source), str(target), "--cipher", "lorawan", "--overwrite"]
    words += ["--keys", str(key_file(tmp_path, "01020304"))]
    assert main(words) == 1
    assert "base64" in capsys.readouterr().err.splitlines()[-2]
    assert main([*words, "--encoding", "base64"]) == 0
    assert target.read_text().splitlines()[1].endswith(f",{b'hello'.hex()},ok")
    assert main([*words, "--key-order", "reversed"]) == 2
    assert "--key-order" in capsys.readouterr().err


def test_the_example(capsys):
    runpy.run_path(
        str(Path(__file__).parents[3] / "examples/lorawan_readings.py"), run_name="__main__"
    )
    first, second, altered = capsys.readouterr().out.splitlines()
    assert first == "{'decidegrees': 215, 'humidity': 48, 'status': 'ok'}"
    assert "-35" in second
    assert "bad_tag" in altered
