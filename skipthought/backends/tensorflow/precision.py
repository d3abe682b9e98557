"""A training step's large matrix products, in float32 or in bfloat16."""

from __future__ import annotations

import time
from functools import lru_cache
from typing import Any, Callable

from skipthought.backends.tensorflow.compat import HAS_BFLOAT16, RUNTIME, Tensor, tf
from skipthought.system.errors import UserError

Matmul = Callable[..., Tensor]  # with the arguments of tf.matmul

_LEAST_WEIGHTS = 50_000  # of a recurrent matrix. With fewer, the casts cost more than is saved
_CLEARLY_FASTER = 1.2
_TRIALS = 8


def bfloat16_matmul(left: Tensor, right: Tensor, **options: Any) -> Tensor:
    """Its gradients' products are in bfloat16 too. The weights stay in float32."""
    product = tf.matmul(tf.cast(left, tf.bfloat16), tf.cast(right, tf.bfloat16), **options)
    return tf.cast(product, tf.float32)


def chosen_matmul(precision: str, hidden_size: int) -> Matmul:
    if precision == "bfloat16" and not HAS_BFLOAT16:
        raise UserError(f"{RUNTIME} cannot train in bfloat16. Set train.precision=auto.")
    if precision == "auto":
        is_faster = hidden_size**2 >= _LEAST_WEIGHTS and _is_bfloat16_faster()
        precision = "bfloat16" if is_faster else "float32"
    return bfloat16_matmul if precision == "bfloat16" else tf.matmul


@lru_cache(maxsize=None)
def _is_bfloat16_faster() -> bool:
    """A CPU's instructions for it are not enough, for this build of TensorFlow may not use them."""
    from llvmlite.binding import get_host_cpu_features

    has_gpu = bool(tf.config.experimental.list_physical_devices("GPU"))
    if not HAS_BFLOAT16 or has_gpu or not get_host_cpu_features().get("avx512bf16"):
        return False
    return _seconds_of(tf.matmul) > _CLEARLY_FASTER * _seconds_of(bfloat16_matmul)


def _seconds_of(matmul: Matmul) -> float:
    with tf.Graph().as_default(), tf.Session() as session:
        left, right = (tf.Variable(tf.ones(shape)) for shape in [(2048, 256), (256, 768)])
        total = tf.reduce_sum(matmul(left, right))
        session.run(tf.global_variables_initializer())
        seconds = []
        for _ in range(_TRIALS):
            start = time.perf_counter()
            session.run(total)
            seconds.append(time.perf_counter() - start)
    return min(seconds)
