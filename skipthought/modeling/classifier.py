"""The classifier. Several parts each give logits for the labels, and a weighted sum joins them.

The network reads word order, and the word channel's terms hold every word of a text. They make
different mistakes, so their sum is better than either.
"""

from typing import Any, Dict, List, Tuple

from pydantic import Field
from typing_extensions import Annotated, Literal

from skipthought.modeling.channels import CHANNELS
from skipthought.modeling.channels.base import Channel
from skipthought.modeling.channels.teacher import TeacherChannel
from skipthought.modeling.channels.thought import ThoughtChannel
from skipthought.modeling.channels.word import SATURATION, WordChannel
from skipthought.modeling.heads import HEADS
from skipthought.modeling.heads.one_label import OneLabel
from skipthought.modeling.network import take_label_layer
from skipthought.modeling.ops import Ops, Table, Texts
from skipthought.modeling.weights import Affine, Source, Tensor
from skipthought.system.schemas import Section, one_of

NETWORK = "network"
TERM_PART = "terms"
TERM_LOGITS = "classifier/terms/weights"
TERM_FACTORS = "classifier/terms/factors"
WORD_PAIRS = "word-pairs.txt"
# The parts that read a channel's block of the vector, and their channels.
BLOCK_PARTS = {"distilled": WordChannel.name, "teacher": TeacherChannel.name}


class ClassifierShape(Section):
    labels: List[str] = Field(min_length=2)
    head: Annotated[str, one_of(HEADS)] = OneLabel.name
    # Each part's scale. They are fitted on held-out rows, which calibrates the probabilities.
    parts: Dict[Literal["network", "terms", "distilled", "teacher"], float] = Field(min_length=1)
    word_pairs: int = Field(default=0, ge=0)  # how many have rows, after those of the terms
    term_step: float = 1.0  # the terms' weights are whole numbers times this


class Classifier:
    def __init__(self, shape: ClassifierShape, entries: Dict[str, Any], source: Source) -> None:
        """`entries` are those of the model's channels."""
        self.shape = shape
        count = len(shape.labels)
        self.head = HEADS[shape.head](count)
        self._layers: Dict[str, Any] = {}
        self._blocks: Dict[str, Channel] = {}
        for part in shape.parts:
            if part == NETWORK:
                network = entries[ThoughtChannel.name]
                self._thought = ThoughtChannel(network, source)
                self._layers[part] = take_label_layer(network.shape, source)
                continue
            if part == TERM_PART:
                rows = entries[WordChannel.name].rows + shape.word_pairs
                self._factors = source.take(TERM_FACTORS, (rows,))
                weights = source.take(TERM_LOGITS, (rows, count), dtype="int8")
            else:
                name = BLOCK_PARTS[part]
                block = self._blocks[part] = CHANNELS[name](entries[name], source)
                weights = source.take(f"classifier/{part}/weights", (block.size, count))
            self._layers[part] = Affine(weights, source.take(f"classifier/{part}/bias", (count,)))

    def probabilities(self, ops: Ops, texts: Texts) -> Tensor:
        """[texts, labels]"""
        logits = []
        scales = []
        for part, scale in self.shape.parts.items():
            products, step, bias = self.logits(part, ops, texts)
            logits += [products, bias]
            scales += [scale * step, scale]
        return self.head.probabilities(ops, ops.add(logits, scales))

    def logits(self, part: str, ops: Ops, texts: Texts) -> Tuple[Tensor, float, Tensor]:
        """A part's logits are the first of these times the second, plus the third."""
        weights, bias = self._layers[part]
        if part == TERM_PART:
            bag = texts.terms_and_pairs
            sums = ops.sum_bag(Table(weights), self._factors, bag, SATURATION, unit=True)
            return sums, self.shape.term_step, bias
        if part == NETWORK:
            encoded = self._thought.encoder(ops, self._thought.embedding, texts.sentences)
            features = ops.average(encoded.thought, texts.sentences)
        else:
            features = self._blocks[part].vectors(ops, texts)
        return ops.project(features, 0.0, weights), 1.0, bias
