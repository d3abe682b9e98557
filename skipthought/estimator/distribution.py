"""Where training runs: one device, several mirrored, or the workers of a cluster."""

from __future__ import annotations

import ctypes
import os
from typing import Any

import numpy as np

from skipthought.base.cluster import Cluster
from skipthought.base.console import counted, log
from skipthought.base.errors import UserError
from skipthought.estimator.plan import Plan
from skipthought.network.tensorflow.compat import tf


def local_devices() -> list[str]:
    gpus = tf.config.experimental.list_physical_devices("GPU")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not gpus and not is_hidden and _has_nvidia_gpu():
        log.warning(
            "this machine has a GPU that TensorFlow cannot use, so training runs on the CPU. It "
            "usually lacks CUDA's libraries: see docs/reference/scaling.md, or set "
            "TF_CPP_MIN_LOG_LEVEL=0 for TensorFlow's own account."
        )
    return [f"/device:GPU:{number}" for number in range(len(gpus))] or ["/device:CPU:0"]


def _has_nvidia_gpu() -> bool:
    """Asks the driver, as TensorFlow does before the warning that `compat` hides with the rest."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return (
        not driver.cuInit(0)
        and not driver.cuDeviceGetCount(ctypes.byref(count))
        and count.value > 0
    )


class Placement:
    def __init__(self, plan: Plan, cluster: Cluster | None) -> None:
        self.cluster = cluster
        self._devices = local_devices()
        self.replicas = len(self._devices) * (len(cluster.addresses) if cluster else 1)
        # On each device, the contrastive loss needs a sentence and another to compare it with.
        least = self.replicas * (2 if "contrastive" in plan.objective_weights else 1)
        if self.replicas > 1 and plan.batch_size < least:
            raise UserError(
                f"A batch of {plan.batch_size} cannot be shared among {self.replicas} devices. "
                f"Raise train.batch_size to {least} or more, or use fewer devices."
            )

    def __str__(self) -> str:
        names = ", ".join(device.split(":", 1)[1] for device in self._devices)
        if self.cluster:
            workers = counted(len(self.cluster.addresses), "worker")
            return f"{names}, as number {self.cluster.place} of {workers}"
        return f"{names}, mirrored" if self.replicas > 1 else names

    def strategy(self) -> Any:
        if self.cluster:
            return tf.distribute.experimental.MultiWorkerMirroredStrategy()
        if self.replicas == 1:
            return None
        return tf.distribute.MirroredStrategy(self._devices)


class SharedFlags:
    """Tells every worker of a cluster which flags any of them has raised."""

    def __init__(self, flags: int) -> None:
        strategy = tf.distribute.get_strategy()
        self._flags = tf.placeholder(tf.float32, [flags])
        copies = strategy.extended.call_for_each_replica(lambda: tf.identity(self._flags))
        self._sums = strategy.reduce(tf.distribute.ReduceOp.SUM, copies, axis=None)

    def share(self, session: Any, *flags: bool) -> np.ndarray:
        return session.run(self._sums, {self._flags: flags}) > 0
