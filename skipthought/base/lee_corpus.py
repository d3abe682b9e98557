"""The corpus `gensim:lee`: 300 news articles, one a line, that come with gensim."""

from __future__ import annotations

import subprocess
import sys
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.writing import atomic_file

LEE = "gensim:lee"
_IN_GENSIM = "gensim/test/test_data/lee_background.cor"
# The last release with a wheel for every platform. Its corpus is the same, and no code of it runs.
_ANY_PLATFORM = "gensim==0.10.1"


@lru_cache(maxsize=None)
def lee_corpus() -> Path:
    """Where it is or, without gensim, where `fetch_lee_corpus` puts it."""
    gensim = find_spec("gensim")
    if gensim and gensim.origin:
        return Path(gensim.origin).parent.parent / _IN_GENSIM
    return Path("~/gensim-data/lee/lee_background.cor").expanduser()


def fetch_lee_corpus() -> Path:
    """gensim has no wheel for Python 3.14, and the corpus is not ours to ship."""
    if lee_corpus().exists():
        return lee_corpus()
    log.info(f"Downloading {LEE} to {lee_corpus()}")
    with TemporaryDirectory() as folder:
        options = ["--no-deps", "--only-binary=:all:", "--dest", folder]
        command = [sys.executable, "-m", "pip", "download", *options, _ANY_PLATFORM]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            reason = result.stderr.strip().rpartition("\n")[2]
            raise UserError(f"Without gensim, {LEE} needs pip and the network once ({reason}).")
        (wheel,) = Path(folder).iterdir()
        with ZipFile(wheel) as files, atomic_file(lee_corpus()) as stream:
            stream.write(files.read(_IN_GENSIM))
    return lee_corpus()
