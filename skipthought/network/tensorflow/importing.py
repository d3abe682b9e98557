"""Imports TensorFlow quietly, with the allocator that is fastest for its version."""

from __future__ import annotations

import logging
import os
import re
import sys
import warnings
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from tempfile import TemporaryFile
from typing import Any, Iterator

Tensor = Any

# The allocator must be chosen before the import, so the runtime is told by what is installed.
HAS_CONTRIB = sys.version_info < (3, 8)
HAS_ADDONS = not HAS_CONTRIB and all(map(find_spec, ["tensorflow_addons", "tensorflow_estimator"]))
HAS_ESTIMATOR = HAS_CONTRIB or HAS_ADDONS

_EARLY_NOTICE = re.compile(rb"I0000 |WARNING: All log messages before absl")
_KERAS_OPTIMIZERS = "keras.src.optimizers"


@contextmanager
def quiet() -> Iterator[None]:
    """Hide deprecation notices, and the false "Object was never used" error."""
    logger = logging.getLogger("tensorflow")
    was_disabled = logger.disabled
    logger.disabled = True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.disabled = was_disabled


@contextmanager
def _without_early_notices() -> Iterator[None]:
    """The C++ library prints these before it reads TF_CPP_MIN_LOG_LEVEL. Other lines get out."""
    with TemporaryFile() as held, open(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            stderr.writelines(line for line in held if not _EARLY_NOTICE.match(line))


@contextmanager
def _without_keras() -> Iterator[None]:
    """TensorFlow imports Keras if it can, which takes seconds. `tf.keras` still loads on use."""
    sys.modules.setdefault(_KERAS_OPTIMIZERS, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[_KERAS_OPTIMIZERS] is None:
            del sys.modules[_KERAS_OPTIMIZERS]


_is_silenced = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "0" and sys.__stderr__
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# A pool of memory is never given back. 2.15 is as fast without one, and so are later ones on glibc.
_needs_pool = HAS_CONTRIB or not (HAS_ADDONS or sys.platform == "linux")
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", str(_needs_pool).lower())
os.environ.setdefault("TF_ONEDNN_USE_SYSTEM_ALLOCATOR", "0" if _needs_pool else "1")

with quiet(), _without_early_notices() if _is_silenced else nullcontext():  # noqa: SIM117
    with nullcontext() if HAS_ESTIMATOR else _without_keras():
        import tensorflow

tf = tensorflow.compat.v1
