"""What a [plug-in](../extending.md) is written with. It imports no TensorFlow.

`glorot`, `orthogonal`, `ones` and `zeros` draw a weight's first values, for `source.take`.
"""

from __future__ import annotations

from typing import Any, Callable

from skipthought.base.errors import UserError
from skipthought.config.schema import OBJECTIVES, Config
from skipthought.network.encoders import ENCODERS
from skipthought.network.weights import glorot, ones, orthogonal, take_linear, take_norm, zeros

__all__ = [
    "Objective",
    "glorot",
    "ones",
    "orthogonal",
    "register_encoder",
    "register_objective",
    "take_linear",
    "take_norm",
    "zeros",
]


class Objective:
    """One term of the training loss. The first line of its docstring describes it in the log."""

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.config = config
        self.settings = config.part_settings(OBJECTIVES, name)

    def loss(self, batch: Any) -> Any:
        """Returns the losses and a boolean mask of those that count, each as [rows, columns]."""
        raise NotImplementedError

    def metrics(self, loss: Any, batch: Any) -> dict[str, Any]:
        """Returns the dev metrics by name. Each is one of `tf.metrics`, or a tensor to average."""
        return {}

    def note(self, row: dict[str, Any], is_dev: bool) -> str:
        """Returns what the log says beside this loss, for a row of metrics.jsonl."""
        prefix = f"dev_{self.name}_"
        own = {key[len(prefix) :]: value for key, value in row.items() if key.startswith(prefix)}
        shown = [name for name in own if name != "loss" and isinstance(own[name], float)]
        return ", ".join(f"{name} {own[name]:.3f}" for name in shown)


def register_encoder(name: str) -> Callable[[Any], Any]:
    """Decorates a class of encoder layers, so that `model.encoder` takes `name`."""
    return _registering(ENCODERS, name)


def register_objective(name: str) -> Callable[[Any], Any]:
    """Decorates a subclass of `plugins.Objective`, so that `objective.NAME` sets its weight."""
    return _registering(OBJECTIVES, name, Objective)


def _registering(registry: Any, name: str, base: type = object) -> Callable[[Any], Any]:
    add = registry.register(name)

    def check_and_add(part: Any) -> Any:
        if not isinstance(part, type) or not issubclass(part, base):
            raise UserError(f"Write {name} as a subclass of {base.__module__}.{base.__name__}.")
        if hasattr(part, "Settings") and not hasattr(part.Settings, "model_fields"):
            raise UserError(f"Write the Settings of {name} as a subclass of pydantic.BaseModel.")
        if hasattr(part, "Settings") and name in Config.model_fields:
            raise UserError(f"The config has a section {name} already. Choose another name.")
        return add(part)

    return check_and_add
