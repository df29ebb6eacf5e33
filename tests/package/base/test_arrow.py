"""Ragged to Arrow, where 32-bit offsets run out."""

import sys

import numpy as np
import pytest

from ltbulk._arrow import from_ragged
from ltbulk._base.ragged import unchecked_ragged

pytest.importorskip("pyarrow")


@pytest.mark.skipif(sys.maxsize < 2**32, reason="needs 64-bit sizes")
def test_exactly_2_gib_is_too_much_for_a_binary_column():
    values = np.broadcast_to(np.uint8(0), 2**31)  # takes no memory
    with pytest.raises(ValueError, match="2 GiB"):
        from_ragged(unchecked_ragged(values, np.array([0, 2**31], np.int64)))
