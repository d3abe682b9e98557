"""Advice to glibc's allocator, which TensorFlow's tensors come from. Elsewhere it does nothing."""

from __future__ import annotations

import ctypes
import sys


def release_freed_memory() -> None:
    """Otherwise one phase's memory would be added on top of what the last has freed."""
    trim = sys.platform == "linux" and getattr(ctypes.CDLL(None), "malloc_trim", None)
    if trim:
        trim(0)
