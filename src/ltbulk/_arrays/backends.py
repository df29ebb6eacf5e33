"""Which set of kernels a call runs on."""

import os

from .. import _native
from .._base.describe import describe, quoted

_FASTEST = next(iter(_native.USABLE_BACKENDS))


def backends() -> list[str]:
    """The back ends that this CPU can run, fastest first.

    They are among ``avx512gfni``, ``avx512``, ``avx2``, ``ssse3``, ``neonaes``, ``neon`` and
    ``portable``, and all give the same results.
    """
    return list(_native.USABLE_BACKENDS)


def choose_backend(backend: str | None) -> str:
    source = "backend"
    if backend is None:
        source, backend = "LTBULK_BACKEND", os.environ.get("LTBULK_BACKEND") or _FASTEST
    elif not isinstance(backend, str):
        raise TypeError(f"backend must be a name or None, got {describe(backend)}")
    if backend not in _native.USABLE_BACKENDS:
        raise ValueError(
            f"{source} must be a back end that this CPU can run ({', '.join(backends())}), "
            f"got {quoted(backend)}"
        )
    return backend
