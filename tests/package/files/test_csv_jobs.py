"""Every row of a CSV file comes out once, or the job says why not."""

import bz2
import csv
import gzip
from pathlib import Path

import pyarrow as pa
import pytest
from one_device import CLEAR, CSV_ROW, SEALED, json_rows, write

HEADER = "device_id,payload,note\n"


def notes(name="out.jsonl"):
    return [row["note"] for row in json_rows(name)]


@pytest.mark.parametrize(
    "above",
    [
        f"{CSV_ROW},x",
        f"d1,{SEALED.upper()},",
        f'"d1","{SEALED}","a, b"',
        f"Export\n\n{CSV_ROW},x",
    ],
)
@pytest.mark.parametrize("rows", [0, 1, 5])
def test_a_row_above_the_header_is_refused(job, above, rows):
    code, _, err = job(write("in.csv", f"{above}\n{HEADER}" + f"{CSV_ROW},y\n" * rows), "out.csv")
    assert code == 2
    assert f"line {len(above.splitlines())}: this looks like a row" in err


def test_a_key_above_the_header_is_refused(job):
    header, row = Path("k.csv").read_text().splitlines()
    write("k.csv", f"{row.replace('d1', 'a7')}\n{header}\n{row}\n")
    assert "k.csv, line 1: this looks like a row" in job(write("in.csv", HEADER), "out.csv").err


def test_titles_are_skipped_and_counted(job):
    titles = f"Gateway,70B3D57ED0000001,\n\nExported,2026-03-01 12:00:00,\n{SEALED},,\n"
    code, _, err = job(write("in.csv", titles + HEADER + f"{CSV_ROW},y\n" * 3), "out.jsonl")
    assert (code, notes()) == (0, ["y"] * 3)
    assert "Skipped 3 lines above a header" in err


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (['"', '"'], [f"\n{CSV_ROW},"]),
        (['"cut', "x", 'pipe 3"'], [f"cut\n{CSV_ROW},x\n{CSV_ROW},pipe 3"]),
    ],
)
def test_quotes_that_swallow_rows_are_ambiguous(job, cells, meant):
    write("in.csv", HEADER + "".join(f"{CSV_ROW},{cell}\n" for cell in ["a", *cells]))
    code, _, err = job("in.csv", "out.jsonl")
    assert code == 2
    assert "line 3: " in err
    assert "--quoting none" in err
    assert job("in.csv", "out.jsonl", "--quoting", "double").code == 0
    assert notes() == ["a", *meant]
    assert job("in.csv", "out.csv", "--quoting", "none").code == 0
    with open("out.csv", newline="") as output:
        assert [row["note"] for row in csv.DictReader(output)] == ["a", *cells]


def test_a_cell_of_several_lines_is_not_taken_for_rows(job):
    write("in.csv", f'note,device_id,payload,more\n"a,b\nc",{CSV_ROW},"1,2,3,4\n5,6,7,8"\n')
    assert job("in.csv", "out.jsonl").code == 0
    assert notes() == ["a,b\nc"]


@pytest.mark.parametrize(
    ("cell", "quoting", "meant"),
    [
        ('"Big" barn', "none", '"Big" barn'),
        (r'"a \"b\" c"', "backslash", 'a "b" c'),
        (r'"x\",y"', "backslash", 'x",y'),
        (r'"C:\\dir\\\""', "backslash", 'C:\\dir\\"'),
        ('"a\\"\n\\n"', "backslash", 'a"\n\\n'),
    ],
)
@pytest.mark.parametrize("target", ["out.csv", "out.jsonl"])
def test_other_quoting_is_refused_until_it_is_named(job, cell, quoting, meant, target):
    write("in.csv", f"{HEADER}{CSV_ROW},a\\\\b\n{CSV_ROW},{cell}\n")
    code, _, err = job("in.csv", target)
    assert code == 2
    assert f"line {2 + len(cell.splitlines())}: " in err
    assert f"--quoting {quoting}" in err
    assert job("in.csv", target, "--quoting", quoting).code == 0
    with open(target, newline="") as output:
        got = notes() if "json" in target else [row["note"] for row in csv.DictReader(output)]
    assert got == ["a\\\\b", meant]


def test_rows_pass_from_csv_to_csv_as_written(job):
    rows = [f'"d1","{SEALED}",""', f"{CSV_ROW},", f'{CSV_ROW},"a\r\nb"', f'{CSV_ROW},3"']
    assert job(write("in.csv", HEADER + "\r\n\r\n".join(rows)), "out.csv").code == 0
    lines = [f"{HEADER[:-1]},plaintext,status", *(f"{row},{CLEAR},ok" for row in rows), ""]
    assert Path("out.csv").read_bytes() == "\n".join(lines).encode()


def test_a_mark_inside_the_file_is_text(job):
    write("in.csv", f"note,device_id,payload\n\ufeffa,{CSV_ROW}\n")
    assert job("in.csv", "out.jsonl").code == 0
    assert notes() == ["\ufeffa"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "shift_jis"])
def test_text_encoding(job, encoding):
    note = "表示" if encoding == "shift_jis" else "Küche €"
    write("in.csv", f"{HEADER}{CSV_ROW},{note}\n".encode(encoding))
    if "utf" not in encoding:
        assert "line 2: this is not UTF-8 text" in (err := job("in.csv", "out.jsonl").err)
        assert "--text-encoding" in err
    given = "cp1252" if "utf" in encoding else encoding  # a byte-order mark knows better
    assert job("in.csv", "out.jsonl", "--text-encoding", given).code == 0
    assert notes() == [note]


def test_what_the_codec_lacks_is_refused_with_its_line(job):
    write("in.csv", f"{HEADER}{CSV_ROW},a\n{CSV_ROW},".encode() + b"\x81\n")
    assert "line 3: this is not CP1252" in job("in.csv", "o.csv", "--text-encoding", "cp1252").err


@pytest.mark.parametrize("codec", ["hex", "rot13", "cp9999", "idna"])
def test_text_encoding_must_be_one(job, codec):
    err = job(write("in.csv", HEADER), "out.csv", "--text-encoding", codec).err
    assert "--text-encoding must name a text codec" in err


def test_a_key_file_s_other_columns_are_not_read(job):
    key = Path("k.csv").read_text().split()[1]
    write("in.csv", f"{HEADER}{CSV_ROW},x\n")
    write("k.csv", f'device_id,key,Größe\n{key},"Küche" 2\n'.encode("cp1252"))
    assert job("in.csv", "a.csv").code == 0
    write("k.csv", f"device_id,key\n{key}\nKüche{key[2:]}\n".encode("cp1252"))
    assert "k.csv, line 3: this is not UTF-8" in job("in.csv", "b.csv").err


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}


@pytest.mark.parametrize("codec", PACKERS)
def test_codecs(job, codec):
    packed = PACKERS[codec]((HEADER + f"{CSV_ROW},x\n" * 70_000).encode())
    assert job(write(f"in.csv.{codec}", packed), f"out.csv.{codec}").code == 0
    with pa.input_stream(f"out.csv.{codec}") as output:
        assert output.read().splitlines()[1:] == [f"{CSV_ROW},x,{CLEAR},ok".encode()] * 70_000
    assert "not a whole" in job(write(f"cut.csv.{codec}", packed[:-9]), "a.csv").err
    assert f"--input-format in .{codec}" in job(write("packed.csv", packed), "a.csv").err
    assert job("packed.csv", "a.csv", "--input-format", f"csv.{codec}").code == 0


def test_backslashes_mean_the_same_in_the_header(job):
    cells = r'a\b,c\\d,"e\\f\"g\h"'
    write("in.csv", f"device_id,payload,{cells}\n{CSV_ROW},{cells}\n")
    assert job("in.csv", "out.jsonl", "--quoting", "backslash").code == 0
    meant = [r"a\b", r"c\\d", r'e\f"g\h']
    assert list(json_rows("out.jsonl")[0].items())[2:5] == [(each, each) for each in meant]
