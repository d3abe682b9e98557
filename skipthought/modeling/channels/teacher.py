"""A pretrained encoder, kept as a channel."""

from __future__ import annotations

import numpy as np

from skipthought.modeling.architecture import Design
from skipthought.modeling.ops import Ops, Texts
from skipthought.modeling.weights import Source, Tensor, Tensors

_MEAN = "teacher/mean"


class TeacherChannel:
    def __init__(self, design: Design, source: Source) -> None:
        assert design.teacher
        self.size = design.teacher.size
        self.mean = source.take(_MEAN, (self.size,))

    @staticmethod
    def tensors(mean: np.ndarray) -> Tensors:
        return {_MEAN: mean.astype(np.float32)}

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        return ops.normalize(
            texts.by_teacher()  # type: ignore[attr-defined]
        )

    def axes(self) -> np.ndarray:
        return np.eye(self.size)
