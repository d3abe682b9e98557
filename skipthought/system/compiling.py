"""Compiles the few loops that NumPy has no fast form of, with Numba."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, Callable


@lru_cache(maxsize=None)
def compiled(loop: Callable[..., None]) -> Callable[..., None]:
    """The loop as machine code, which lets other threads run. It checks no index.

    Starting Numba takes most of a second, so only a long job should ask for this.
    """
    import numba

    compile_loop: Any = partial(numba.njit, loop, nogil=True, fastmath=True, error_model="numpy")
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
