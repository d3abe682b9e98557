"""Gives freed memory back, from glibc's allocator and from CuPy's pool on the GPU."""

from __future__ import annotations

import ctypes
import sys


def release_freed_memory() -> None:
    """Otherwise one phase's memory would be added on top of what the last has freed."""
    cupy = sys.modules.get("cupy")
    if cupy:  # TensorFlow cannot take from its pool
        cupy.get_default_memory_pool().free_all_blocks()
    trim = sys.platform == "linux" and getattr(ctypes.CDLL(None), "malloc_trim", None)
    if trim:
        trim(0)
