"""The package inside other programs: late threads, daemonic workers, and a broken cache."""

import os
import shutil
import subprocess
import sys

import pytest

from skipthought.base import compiling

pytestmark = pytest.mark.slow


def printed_by(folder, program, **environment):
    (folder / "program.py").write_text(program)
    result = subprocess.run(
        [sys.executable, "program.py"],
        cwd=folder,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_a_thread_that_outlives_the_main_one_still_works(tmp_path):
    program = """
import threading
from threadpoolctl import threadpool_limits
from skipthought.base.threads import in_parallel
threadpool_limits(2)
def late():
    threading.main_thread().join()
    print(in_parallel(abs, [-1, -2, -3]))
threading.Thread(target=late).start()
"""
    assert printed_by(tmp_path, program) == "[1, 2, 3]"


def test_a_daemonic_worker_splits_a_long_text_by_itself(tmp_path):
    program = """
import multiprocessing
from skipthought.corpus import writer
from skipthought.text.tokens import Tokenizer
def count(_):
    writer._JOB_CHARACTERS = 10
    paragraphs = [writer.Paragraph("A cat sat. A gnu ran.", True, False)] * 5
    parts = writer.split_paragraphs(paragraphs, Tokenizer(), False)
    return sum(len(part.texts) for part in parts)
if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(pool.map(count, [0]))
"""
    assert printed_by(tmp_path, program) == "[10]"


def test_a_damaged_cache_of_compiled_loops_changes_no_result(tmp_path):
    program = """
import numpy
from skipthought.base.compiling import compiled
def double(values):
    values[0] *= 2
values = numpy.ones(1)
compiled(double)(values)
print(values[0])
"""
    cache = tmp_path / "cache"
    assert printed_by(tmp_path, program, NUMBA_CACHE_DIR=str(cache)) == "2.0"
    (listing,) = cache.rglob("*.nbi")
    listing.write_bytes(b"damaged")
    assert printed_by(tmp_path, program, NUMBA_CACHE_DIR=str(cache)) == "2.0"


def test_a_loop_is_compiled_again_when_a_file_that_it_uses_changes(tmp_path):
    """As after an upgrade, with the cache of the earlier release."""
    package = tmp_path / "skipthought"
    (package / "base").mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(compiling.__file__, package / "base")
    (package / "loop.py").write_text(
        "from skipthought.factor import FACTOR\ndef scale(values):\n    values[0] *= FACTOR\n"
    )
    program = """
import numpy
from skipthought.loop import scale
from skipthought.base.compiling import compiled
values = numpy.ones(1, int)
compiled(scale)(values)
print(values[0])
"""
    for factor in ("2", "30"):
        (package / "factor.py").write_text(f"FACTOR = {factor}")
        assert printed_by(tmp_path, program) == factor
    assert list(package.rglob("*.nbi"))


def test_a_long_job_runs_on_numpy_when_numba_is_turned_off(tmp_path, bundle_path):
    program = """
import skipthought
from skipthought.model import runtime
model = skipthought.load("bundle")
short = model.encode(["the cat sat"])
runtime._WORK_TO_COMPILE = runtime._LEAST_WORK = 0
print(abs(model.encode(["the cat sat"]) - short).max())
"""
    assert float(printed_by(tmp_path, program, NUMBA_DISABLE_JIT="1")) < 1e-6
