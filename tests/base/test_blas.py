import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

# Only NumPy's own OpenBLAS starts with the old kernels, as on a CPU that it does not know.
PROGRAM = """
import ctypes, os, sys, threading
import numpy as np
from threadpoolctl import threadpool_info
(library,) = (ctypes.CDLL(each["filepath"]) for each in threadpool_info())
library.gotoblas_corename.restype = ctypes.c_char_p
matrix = np.random.rand(300, 300).astype("f4")
before, product = library.gotoblas_corename(), matrix @ matrix
if sys.argv[1] != "kept":
    del os.environ["OPENBLAS_CORETYPE"]
if sys.argv[1] == "beside a daemon":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
import skipthought
assert library.gotoblas_corename() == before
skipthought.Model()
np.testing.assert_allclose(matrix @ matrix, product, rtol=1e-5)
print(before.decode(), library.gotoblas_corename().decode(), "OPENBLAS_CORETYPE" in os.environ)
"""
CPU = Path("/proc/cpuinfo")


@pytest.mark.skipif(not CPU.exists() or "avx2" not in CPU.read_text(), reason="needs AVX2 on Linux")
@pytest.mark.skipif(np.__version__ >= "2", reason="only the OpenBLAS of NumPy 1 falls back")
@pytest.mark.parametrize(
    "setting, expected",
    [
        ("unset", ["Haswell False", "SkylakeX False"]),
        ("kept", ["Prescott True"]),
        ("beside a daemon", ["Prescott False"]),
    ],
)
def test_numpy_gets_this_cpus_kernels_unless_the_user_chose_or_a_thread_runs(setting, expected):
    environment = {**os.environ, "OPENBLAS_CORETYPE": "Prescott"}
    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, setting], env=environment, text=True
    )
    assert printed.strip() in [f"Prescott {each}" for each in expected]
