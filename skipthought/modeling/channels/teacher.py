"""A pretrained encoder, kept as a channel. Only arrays run it, so no export can carry it."""

from __future__ import annotations

from typing import Any

import numpy as np

from skipthought.modeling.architecture import Design
from skipthought.modeling.ops import Ops
from skipthought.modeling.transformer import Transformer
from skipthought.modeling.weights import Source, Tensor


class TeacherChannel:
    def __init__(self, design: Design, source: Source) -> None:
        assert design.teacher
        self.size, self.transformer = design.teacher.size, Transformer(design.teacher, source)

    def vectors(self, ops: Ops, texts: Any) -> Tensor:
        return ops.normalize(texts.by_teacher())

    def axes(self) -> np.ndarray:
        return np.eye(self.size)
