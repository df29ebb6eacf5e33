"""Decrypt Arrow tables. Needs pyarrow: ``pip install 'ltbulk[tables]'``."""

from .._arrow import require_pyarrow

require_pyarrow()

from ._decryptor import Decryptor  # noqa: E402

__all__ = ["Decryptor"]

Decryptor.__module__ = __name__
