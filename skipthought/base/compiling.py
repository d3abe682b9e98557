"""Compiles the few loops that NumPy has no fast form of, with Numba."""

from __future__ import annotations

import hashlib
from functools import lru_cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, Callable

import numpy as np

_PACKAGE = Path(__file__).parent.parent


def can_compile() -> bool:
    """Numba compiles nothing with NUMBA_DISABLE_JIT. Asking starts Numba."""
    from numba.core import config

    return not config.DISABLE_JIT  # type: ignore[attr-defined]


@lru_cache(maxsize=None)
def compiled(loop: Callable[..., None]) -> Callable[..., None]:
    """The loop as machine code, which lets other threads run. It checks no index.

    Starting Numba takes most of a second, so only a long job should ask for this.
    """
    import numba

    # Numba watches only the loop's own file, and not those of the functions and constants that it
    # uses. It names the cache after the loop, so that name is made to cover them all.
    named = FunctionType(loop.__code__, loop.__globals__, closure=loop.__closure__)
    named.__qualname__ = f"{loop.__qualname__}_{_source_digest()}"
    compile_loop: Any = partial(numba.njit, named, nogil=True, fastmath=True, error_model="numpy")
    uncached = compile_loop()
    try:
        chosen = compile_loop(cache=True)
    except RuntimeError:  # neither the package's folder nor the user's can be written
        return uncached

    def run(*arguments: Any) -> None:
        nonlocal chosen
        try:
            chosen(*arguments)
        except Exception:  # the loop raises nothing, so its cache could not be read or written
            chosen = uncached
            chosen(*arguments)

    return run


def add_rows(
    rows: np.ndarray, ids: np.ndarray, weights: np.ndarray, bounds: np.ndarray, sums: np.ndarray
) -> None:
    """A loop to compile. It adds the CSR matrix (weights, ids, bounds) times `rows` to `sums`."""
    for at in range(len(sums)):
        total = sums[at]
        for entry in range(bounds[at], bounds[at + 1]):
            row = rows[ids[entry]]
            weight = weights[entry]
            for column in range(len(total)):
                total[column] += weight * np.float32(row[column])


@lru_cache(maxsize=None)
def _source_digest() -> str:
    digest = hashlib.sha256()
    for file in sorted(_PACKAGE.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
