"""A classifier's parts. Each gives logits for the labels, and a weighted sum joins them.

The network reads word order, and the word channel's terms hold every word of a text. They make
different mistakes, so their sum is better than either.
"""

from __future__ import annotations

import itertools
from collections import Counter
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np
from pydantic import Field
from typing_extensions import Annotated

from skipthought.apps.classify.familiarity import Familiarity, FamiliarityShape
from skipthought.apps.classify.heads import HEADS, USUAL_THRESHOLD, Head, OneLabel
from skipthought.base.schemas import Section, one_of
from skipthought.model.lexicon import ArrayTexts, Lexicon
from skipthought.model.shared_ids import ExtraTerms
from skipthought.model.storage.manifest import CARRIED_FILE, CHANNELS, Manifest
from skipthought.network.channels import Channel, ThoughtChannel
from skipthought.network.network import take_label_layer
from skipthought.network.ops import Ops, Table, Texts
from skipthought.network.weights import Affine, Source, Tensor
from skipthought.teachers.channel import TeacherChannel
from skipthought.text.bags import Bag
from skipthought.text.forms import words_of
from skipthought.word_channel.channel import SATURATION, WordChannel

_JOINER = "␣"
_EDGE = "|"
_MOST_PAIRS = 100_000
NETWORK = "network"
TERM_PART = "terms"
TERM_LOGITS = "classifier/terms/weights"
TERM_FACTORS = "classifier/terms/factors"
WORD_PAIRS = CARRIED_FILE
_ROUNDING = 1e-6
_SOFTNESS = 1 / 3
VECTOR_PART = "vectors"
TEACHER_PART = "teacher"
# The parts that read a channel's block of the vector, and their channels.
BLOCK_PARTS = {
    VECTOR_PART: WordChannel.name,
    TEACHER_PART: TeacherChannel.name,
    "distilled": WordChannel.name,  # as format 4 names the first
}


PartName = Annotated[str, one_of([NETWORK, TERM_PART, *BLOCK_PARTS])]


def pairs_in(text: str) -> list[str]:
    """The text's start and its end count as words, so a first or last word has a pair too."""
    words = [_EDGE, *words_of(text), _EDGE]
    return list(map(_JOINER.join, zip(words, words[1:])))


def common_pairs(texts: Iterable[str]) -> dict[str, int]:
    """Those that at least two of the texts have, each with the number that do."""
    counts = Counter(pair for text in texts for pair in dict.fromkeys(pairs_in(text)))
    return {pair: count for pair, count in counts.most_common(_MOST_PAIRS) if count > 1}


def pair_terms(lexicon: Lexicon, pairs: Iterable[str]) -> ExtraTerms:
    """The known pairs, whose rows follow those of the word channel's terms."""
    rows = dict(zip(pairs, itertools.count(len(lexicon.terms or ()))))
    return ExtraTerms(rows, pairs_in, {"pair_joiner": _JOINER, "pair_edge": _EDGE})


class PairTexts(ArrayTexts):
    def __init__(self, lexicon: Lexicon, texts: Sequence[str], pairs: ExtraTerms) -> None:
        super().__init__(lexicon, texts)
        self._pair_rows = pairs.rows

    @property
    def with_extra_terms(self) -> Bag:
        found = map(pairs_in, map(self._lexicon.mended, self._texts))
        rows = [list(filter(None, map(self._pair_rows.get, pairs))) for pairs in found]  # none is 0
        return self.terms.joined(Bag.of(rows))


class ClassifierShape(Section):
    labels: List[str] = Field(min_length=2)
    head: Annotated[str, one_of(HEADS)] = OneLabel.name
    # Each part's scale. They are fitted on held-out rows, which calibrates the probabilities.
    parts: Dict[PartName, float] = Field(min_length=1)
    soft_share: float = Field(default=0.0, ge=0, le=1)  # see `mixed_probabilities`
    threshold: float = Field(default=USUAL_THRESHOLD, gt=0, lt=1)
    # Each is a precision, and the confidence from which that share of the pile's answers is right.
    review_thresholds: List[Tuple[float, float]] = []
    familiarity: Optional[FamiliarityShape] = None
    word_pairs: int = Field(default=0, ge=0)  # how many have rows, after those of the terms
    term_step: float = 1.0  # the terms' weights are whole numbers times this

    def least_confidence(self, precision: float) -> float | None:
        """From which that share of the answers is right, if the labels show any."""
        return min(
            (least for own, least in self.review_thresholds if own >= precision), default=None
        )

    def check_against(self, manifest: Manifest) -> None:
        count = manifest.architecture.labels if manifest.architecture else None
        needs = {NETWORK: count == len(self.labels), TEACHER_PART: manifest.teacher}
        if not all(needs.get(part, manifest.terms) for part in self.parts):
            raise ValueError("it has a part that the model lacks")
        if self.familiarity and self.familiarity.channel not in (None, *manifest.entries()):
            raise ValueError("it reads a channel that the model lacks")
        term_rows = manifest.terms.rows if manifest.terms else 0
        if self.familiarity and self.familiarity.term_rows != term_rows:
            raise ValueError("it reads other terms than the model has")


class Judgement(NamedTuple):
    probabilities: Tensor  # [texts, labels]
    familiarity: Tensor  # [texts, 1]; None for a model of format 4


class Parts:
    """Written against `Ops`, so that arrays and both exports compute the same."""

    def __init__(self, shape: ClassifierShape, entries: Dict[str, Any], source: Source) -> None:
        """`entries` are those of the model's channels."""
        self.shape = shape
        count = len(shape.labels)
        self.head = HEADS[shape.head](count, shape.threshold)
        self._layers: Dict[str, Any] = {}
        self._blocks: Dict[str, Channel] = {}

        def channel(name: str) -> Channel:
            if name not in self._blocks:
                self._blocks[name] = CHANNELS[name](entries[name], source)
            return self._blocks[name]

        self._familiarity = None
        if shape.familiarity:
            size = channel(shape.familiarity.channel).size if shape.familiarity.channel else 0
            self._familiarity = Familiarity(shape.familiarity, size, source)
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
                weights = source.take(f"classifier/{part}/weights", (channel(name).size, count))
            self._layers[part] = Affine(weights, source.take(f"classifier/{part}/bias", (count,)))

    def judge(self, ops: Ops, texts: Texts) -> Judgement:
        blocks = self.block_vectors(ops, texts)
        logits = []
        scales = []
        for part, scale in self.shape.parts.items():
            products, step, bias = self.logits(part, ops, texts, blocks)
            logits += [products, bias]
            scales += [scale * step, scale]
        probabilities = self.probabilities(ops, ops.add(logits, scales))
        if not self._familiarity:
            return Judgement(probabilities, None)
        vectors = blocks.get(self._familiarity.shape.channel or "")
        return Judgement(probabilities, self._familiarity.of(ops, texts, probabilities, vectors))

    def probabilities(self, ops: Ops, logits: Tensor) -> Tensor:
        """From the scaled sum of the parts' logits."""
        return mixed_probabilities(ops, self.head, logits, self.shape.soft_share)

    def decisions(self, ops: Ops, judgement: Judgement, least_familiarity: float) -> Tensor:
        """[texts, labels]: 1 for each label of the answer, and otherwise 0."""
        decisions = self.head.decisions(ops, judgement.probabilities)
        if judgement.familiarity is None:
            return decisions
        least = np.full(1, least_familiarity - _ROUNDING, np.float32)
        is_unfamiliar = ops.activate("step", ops.add([least, judgement.familiarity], [1.0, -1.0]))
        return ops.activate("step", ops.add([decisions, is_unfamiliar], [1.0, -1.0]))

    def block_vectors(self, ops: Ops, texts: Texts) -> Dict[str, Tensor]:
        """Of each channel that it reads."""
        return {name: channel.vectors(ops, texts) for name, channel in self._blocks.items()}

    def logits(
        self, part: str, ops: Ops, texts: Any, blocks: Dict[str, Tensor]
    ) -> Tuple[Tensor, float, Tensor]:
        """A part's logits are the first of these times the second, plus the third."""
        weights, bias = self._layers[part]
        if part == TERM_PART:
            bag = texts.with_extra_terms
            sums = ops.sum_bag(Table(weights), self._factors, bag, SATURATION, unit=True)
            return sums, self.shape.term_step, bias
        if part == NETWORK:
            encoded = self._thought.encoder(ops, self._thought.embedding, texts.sentences)
            features = ops.average(encoded.thought, texts.sentences)
        else:
            features = blocks[BLOCK_PARTS[part]]
        return ops.project(features, 0.0, weights), 1.0, bias


def mixed_probabilities(ops: Ops, head: Head, logits: Tensor, soft_share: float) -> Tensor:
    """That share is at a higher temperature, as a few sure answers to new text are still wrong."""
    probabilities = head.probabilities(ops, logits)
    if not soft_share:
        return probabilities
    soft = head.probabilities(ops, ops.add([logits], [_SOFTNESS]))
    return ops.add([probabilities, soft], [1 - soft_share, soft_share])
