"""How like the labelled rows a text is, from 0 to 1. An unfamiliar text gets no answer."""

from typing import Optional

from pydantic import Field

from skipthought.modeling.ops import Ops
from skipthought.modeling.weights import Source, Tensor
from skipthought.system.schemas import Section

LEAST_FAMILIARITY = 0.02
CENTRES = "classifier/familiarity/centres"
HELD_OUT_SCORES = "classifier/familiarity/scores"


class FamiliarityShape(Section):
    """A text's score is its top probability, plus a weight times its cosine with a centre."""

    scores: int = Field(ge=1)  # how many held-out rows' scores are stored
    channel: Optional[str] = None  # whose vectors have centres
    centres: int = Field(default=0, ge=0)  # of the labelled rows' vectors
    cosine_weight: float = 0.0


class Familiarity:
    def __init__(self, shape: FamiliarityShape, size: int, source: Source) -> None:
        """`size` is that of the channel's vectors."""
        self.shape = shape
        self._scores = source.take(HELD_OUT_SCORES, (shape.scores,))
        self._centres = source.take(CENTRES, (size, shape.centres)) if shape.channel else None

    def of(self, ops: Ops, probabilities: Tensor, vectors: Tensor) -> Tensor:
        """[texts, 1]: the share of the held-out rows that had a lower score."""
        score = ops.activate("max", probabilities)
        if self._centres is not None:
            cosine = ops.activate("max", ops.project(vectors, 0.0, self._centres))
            score = ops.add([score, cosine], [1.0, self.shape.cosine_weight])
        is_higher = ops.activate("step", ops.add([score, self._scores], [1.0, -1.0]))
        return ops.activate("mean", is_higher)
