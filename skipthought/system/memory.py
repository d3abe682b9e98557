"""Advice to glibc's allocator, which TensorFlow's tensors come from. Elsewhere it does nothing."""

from __future__ import annotations

import ctypes
import sys
from contextlib import contextmanager
from typing import Iterator

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_MAX = -1, -2, -4  # from malloc.h
_KEEPING = {_TRIM_THRESHOLD: 2**31 - 1, _TOP_PAD: 1 << 27, _MMAP_MAX: 0}
_USUAL = {_TRIM_THRESHOLD: 1 << 26, _TOP_PAD: 1 << 17, _MMAP_MAX: 1 << 16}


def release_freed_memory() -> None:
    """Otherwise one phase's memory would be added on top of what the last has freed."""
    _call("malloc_trim", 0)


@contextmanager
def reusing_large_blocks() -> Iterator[None]:
    """Blocks over 32 MB are otherwise mapped and cleared anew at every use."""
    for option, value in _KEEPING.items():
        _call("mallopt", option, value)
    try:
        yield
    finally:
        for option, value in _USUAL.items():
            _call("mallopt", option, value)
        release_freed_memory()


def _call(name: str, *arguments: int) -> None:
    function = sys.platform == "linux" and getattr(ctypes.CDLL(None), name, None)
    if function:
        function(*arguments)
