"""From settings to a trained run folder."""

from typing import Any, Callable

from skipthought.base.registry import Registry

TRAINERS: Registry[Callable[[], Any]] = Registry("trainer")  # each gives a subclass of Trainer
