"""Gives NumPy's OpenBLAS the kernels of this CPU, if it did not recognise it.

TensorFlow holds NumPy at a version whose OpenBLAS knows CPUs by their model. On a newer one it
falls back to kernels from before AVX, which are about six times slower.
"""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from functools import lru_cache

_SETTING = "OPENBLAS_CORETYPE"
_FALLBACKS = (b"Katmai", b"Prescott")
# The best first, each with the CPU's flags that it needs.
_KERNELS = {
    "SkylakeX": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "Haswell": {"avx2", "fma"},
}


@lru_cache(maxsize=None)
def choose_kernels() -> None:
    """OpenBLAS reads its setting only as it starts, so the first job starts it again."""
    # A product that another thread is making would not survive the change.
    is_alone = len(sys._current_frames()) == 1  # which counts daemons too
    if sys.platform != "linux" or _SETTING in os.environ or not is_alone:
        return
    from threadpoolctl import ThreadpoolController

    for info in ThreadpoolController().select(internal_api="openblas").info():
        library = ctypes.PyDLL(info["filepath"])
        if not hasattr(library, "gotoblas_dynamic_quit"):  # it was built for one CPU
            continue
        library.gotoblas_corename.restype = ctypes.c_char_p
        for name, needed in _KERNELS.items():  # an old OpenBLAS may lack the first
            if library.gotoblas_corename() in _FALLBACKS and needed <= _cpu_flags():
                os.environ[_SETTING] = name
                library.gotoblas_dynamic_quit()
                library.gotoblas_dynamic_init()
                del os.environ[_SETTING]


def _cpu_flags() -> set[str]:
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        return set(next((line for line in lines if line.startswith("flags")), "").split())
    return set()
