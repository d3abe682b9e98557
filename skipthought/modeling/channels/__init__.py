"""The channels. Each turns texts into one block of the sentence vector, at unit length."""

from typing import Callable, Dict, Tuple

import numpy as np
from typing_extensions import Protocol

from skipthought.modeling.architecture import Design
from skipthought.modeling.channels.averaged_words import AveragedWordsChannel
from skipthought.modeling.channels.teacher import TeacherChannel
from skipthought.modeling.channels.terms import TermsChannel, UntrainedTermsChannel
from skipthought.modeling.channels.thought import ThoughtChannel, UntrainedThoughtChannel
from skipthought.modeling.ops import Ops, Texts
from skipthought.modeling.weights import Source, Tensor


class Channel(Protocol):
    size: int

    def vectors(self, ops: Ops, texts: Texts) -> Tensor: ...

    def axes(self) -> np.ndarray:
        """[size, size]: its directions as columns, the strongest first."""


# The blocks of a vector stand in this order. Each needs a part of the design, named here.
CHANNELS: Dict[str, Tuple[Callable[[Design, Source], Channel], str]] = {
    "thought": (ThoughtChannel, "architecture"),
    "untrained thought": (UntrainedThoughtChannel, "architecture"),
    "words": (AveragedWordsChannel, "architecture"),
    "terms": (TermsChannel, "terms"),
    "untrained terms": (UntrainedTermsChannel, "terms"),
    "teacher": (TeacherChannel, "teacher"),
}
