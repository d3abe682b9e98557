"""Where arrays live, NumPy's on the CPU or CuPy's on a GPU, and how their memory is given back.

Array code asks an array for its module, `xp`, and makes new arrays with that. Token ids and
results stay on the CPU.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any

import numpy as np
from typing_extensions import Literal

from skipthought.base.errors import UserError, check_choice

Device = Literal["cpu", "gpu"]
ArrayModule = Any
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_LARGEST_REUSED = 32 << 20  # bytes: the most that glibc's own threshold grows to


def device_module(device: Device) -> ArrayModule:
    check_choice("device", device, ("cpu", "gpu"))
    if device == "cpu":
        return np
    try:
        import cupy
    except ImportError as error:
        raise UserError(
            f"The device gpu needs CuPy, which cannot be imported ({_first_line(error)}). "
            "Install the extra skipthought[gpu], or use the device cpu."
        ) from None
    try:  # needs the driver, a device, the compiler and cuBLAS
        square = cupy.ones((2, 2), cupy.float32)
        cupy.exp(square @ square).get()
    except Exception as error:  # each of those has its own kinds of error
        raise UserError(
            f"There is no GPU that CuPy can use ({_first_line(error)}). Check `nvidia-smi` and "
            "CUDA_VISIBLE_DEVICES, or use the device cpu."
        ) from None
    return cupy


def module_of(array: Any) -> ArrayModule:
    return np if isinstance(array, np.ndarray) else sys.modules["cupy"]


def to_cpu(array: Any) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.get()


def _first_line(error: Exception) -> str:
    lines = (line.strip(" =") for line in str(error).splitlines())
    return next(filter(None, lines), type(error).__name__)


def release_freed_memory() -> None:
    """Gives freed memory back, or each phase's would be added on top of the last one's."""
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
