"""How like the labelled rows a text is, from 0 to 1. An unfamiliar text gets no answer."""

from typing import Optional

from pydantic import Field

from skipthought.base.schemas import Section
from skipthought.network.ops import Ops, Table, Texts
from skipthought.network.weights import Source, Tensor
from skipthought.word_channel.channel import SATURATION

CENTRES = "classifier/familiarity/centres"
TERM_SIDES = "classifier/familiarity/sides"  # 1 first for a term of the training rows, else second
SIDE_WEIGHTS = "classifier/familiarity/weights"
CONTRAST = "classifier/familiarity/contrast"  # which takes the first side from the second
HELD_OUT_SCORES = "classifier/familiarity/scores"


class FamiliarityShape(Section):
    """A text's score is its top probability, plus its nearness, less its share of new terms."""

    scores: int = Field(ge=1)  # how many held-out rows' scores are stored
    channel: Optional[str] = None  # whose vectors give the nearness: a cosine with a centre
    centres: int = Field(default=0, ge=0)  # of each label's rows
    cosine_weight: float = 0.0
    term_rows: int = Field(default=0, ge=0)
    novelty_weight: float = 0.0


class Familiarity:
    def __init__(self, shape: FamiliarityShape, size: int, source: Source) -> None:
        """`size` is that of the channel's vectors."""
        self.shape = shape
        self._scores = source.take(HELD_OUT_SCORES, (shape.scores,))
        if shape.channel:
            self._centres = source.take(CENTRES, (size, shape.centres))
        if shape.term_rows:
            self._sides = source.take(TERM_SIDES, (shape.term_rows, 2), dtype="int8")
            self._weights = source.take(SIDE_WEIGHTS, (shape.term_rows,))
            self._contrast = source.take(CONTRAST, (2, 1))

    def of(self, ops: Ops, texts: Texts, probabilities: Tensor, vectors: Tensor) -> Tensor:
        """[texts, 1]: the share of the held-out rows that had a lower score."""
        parts = [ops.activate("max", probabilities)]
        scales = [1.0]
        if self.shape.channel:
            parts.append(ops.activate("max", ops.project(vectors, 0.0, self._centres)))
            scales.append(self.shape.cosine_weight)
        if self.shape.term_rows:
            sums = ops.sum_bag(Table(self._sides), self._weights, texts.terms, SATURATION)
            parts.append(ops.project(ops.normalize(sums), 0.0, self._contrast))
            scales.append(-self.shape.novelty_weight)
        leads = ops.add([ops.add(parts, scales), self._scores], [1.0, -1.0])  # [texts, scores]
        return ops.activate("mean", ops.activate("step", leads))
