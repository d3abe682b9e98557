"""A training step's large matrix products, in float32 or in bfloat16."""

from __future__ import annotations

import os
from typing import Any

from skipthought.base.errors import UserError
from skipthought.network.tensorflow.compat import HAS_BFLOAT16, RUNTIME, Tensor, tf

_LEAST_WEIGHTS = 50_000  # of a recurrent matrix. With fewer, the casts cost more than is saved
_SIZE_STEP = 64


class Matmul:
    """tf.matmul in some precision, with its gradients. It takes and gives float32.

    oneDNN compiles and keeps a kernel for each shape that it meets, at about a megabyte each. So
    a size that varies from step to step is padded with zeros to one of a few.
    """

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype

    def __call__(
        self, left: Tensor, right: Tensor, transpose_a: bool = False, transpose_b: bool = False
    ) -> Tensor:
        sides = [(left, int(transpose_a)), (right, 1 - transpose_b)]
        padded = [_padded(self.rounded(side)) for side, _ in sides]
        product = tf.matmul(*padded, transpose_a, transpose_b)
        product = tf.slice(product, [0, 0], [tf.shape(side)[axis] for side, axis in sides])
        product.set_shape([side.shape[axis] for side, axis in sides])
        return tf.cast(product, tf.float32)

    def rounded(self, values: Tensor) -> Tensor:
        return tf.cast(values, self.dtype)


def shortfall(size: Tensor, step: int = _SIZE_STEP) -> Tensor:
    """What `size` lacks of a multiple of `step`."""
    return -size % step


def _padded(matrix: Tensor) -> Tensor:
    sizes = zip(matrix.shape.as_list(), tf.unstack(tf.shape(matrix)))
    return tf.pad(matrix, [[0, 0 if fixed else shortfall(size)] for fixed, size in sizes])


FLOAT32 = Matmul(tf.float32)
BFLOAT16 = Matmul(tf.bfloat16)


def chosen_matmul(precision: str, hidden_size: int) -> Matmul:
    if precision == "bfloat16" and not HAS_BFLOAT16:
        raise UserError(f"{RUNTIME} cannot train in bfloat16. Set train.precision=auto.")
    if precision == "auto":
        is_faster = hidden_size**2 >= _LEAST_WEIGHTS and _is_bfloat16_faster()
        precision = "bfloat16" if is_faster else "float32"
    return BFLOAT16 if precision == "bfloat16" else FLOAT32


def _is_bfloat16_faster() -> bool:
    """oneDNN has the fast products. A timed trial would choose otherwise on a busy machine."""
    from llvmlite.binding import get_host_cpu_features

    has_gpu = bool(tf.config.experimental.list_physical_devices("GPU"))
    has_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "").lower() not in ("0", "false")
    has_instructions = bool(get_host_cpu_features().get("avx512bf16"))
    return HAS_BFLOAT16 and has_onednn and has_instructions and not has_gpu
