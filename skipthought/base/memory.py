"""Advice to glibc's allocator, which TensorFlow's tensors come from, and to CuPy's on the GPU."""

from __future__ import annotations

import ctypes
import sys

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_LARGEST_REUSED = 32 << 20  # bytes: the most that glibc's own threshold grows to


def release_freed_memory() -> None:
    """Otherwise one phase's memory would be added on top of what the last has freed."""
    cupy = sys.modules.get("cupy")
    if cupy:  # TensorFlow cannot take from its pool
        cupy.get_default_memory_pool().free_all_blocks()
    if _LIBC and hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)


def reuse_freed_memory() -> None:
    """Undoes what TensorFlow 2.22 sets during a step: that every tensor over 128 kB is mapped anew.

    The kernel's clearing of those pages would be a quarter of the time.
    """
    if _LIBC and hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED)
