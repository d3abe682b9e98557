"""What every channel has. How each is fitted is in training/channels/."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from skipthought.modeling.ops import Ops, Texts
from skipthought.modeling.weights import Source, Tensor


class Channel(ABC):
    name: str  # among the channels of model.json
    entry: str  # the field of the `Design` that describes it
    size: int

    @abstractmethod
    def __init__(self, entry: Any, source: Source) -> None: ...

    @abstractmethod
    def vectors(self, ops: Ops, texts: Texts) -> Tensor: ...

    def axes(self) -> np.ndarray:
        """[size, size]: its directions as columns, the strongest first."""
        return np.eye(self.size)

    def untrained(self, source: Source) -> Channel:
        """Its control: what it would be without this model's training."""
        return self

    @classmethod
    def declare(cls, entry: Any, source: Source) -> None:
        """Takes every tensor that it stores."""
        cls(entry, source)

    @staticmethod
    def text_files(entry: Any) -> dict[str, int | None]:
        """Its files, each with the number of tokens that it lists, or None for a tokenizer.json."""
        return {}

    @staticmethod
    def parameter_count(entry: Any) -> int:
        """How many of its numbers were trained."""
        return 0
