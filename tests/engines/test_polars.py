"""Files that Polars writes, through the command and back into Polars."""

import pytest
from command import run
from one_device import CLEAR, KEY_FILE, SEALED

pytestmark = pytest.mark.engines


@pytest.mark.parametrize("target", ["ipc", "parquet", "csv", "ndjson"])
@pytest.mark.parametrize("source", ["ipc", "parquet"])
def test_categories_keep_their_values(tmp_path, capsys, source, target):
    pl = pytest.importorskip("polars")
    sites = ["north", None, "a name too long for a view to hold", "north"]
    table = pl.DataFrame(
        {
            "device_id": pl.Series(["d1"] * 4, dtype=pl.Categorical),
            "payload": [SEALED] * 4,
            "site": pl.Series(sites, dtype=pl.Categorical),
            "level": pl.Series(["high", "low", None, "low"], dtype=pl.Enum(["low", "no", "high"])),
        }
    )
    given, ours, keys = tmp_path / f"in.{source}", tmp_path / f"out.{target}", tmp_path / "k.csv"
    getattr(table, f"write_{source}")(given)
    keys.write_text(KEY_FILE)
    assert run(capsys, "decrypt", given, ours, "--cipher", "aes128", "--keys", keys).code == 0
    result = getattr(pl, f"read_{target}")(ours.read_bytes())
    assert result.select(table.columns).rows() == table.rows()
    assert set(result["plaintext"]) <= {CLEAR, bytes.fromhex(CLEAR)}
