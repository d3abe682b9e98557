"""What a classifier's linear parts read of a run's rows."""

from __future__ import annotations

from typing import Any, Callable, Dict, NamedTuple, Sequence

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.texts import ArrayTexts
from skipthought.corpus.labelled import Fold, Labelled
from skipthought.member import Member, text_chunks
from skipthought.modeling.channels.word import SATURATION, TERM_WEIGHTS, WordChannel
from skipthought.modeling.classifier import (
    TEACHER_PART,
    TERM_FACTORS,
    TERM_LOGITS,
    TERM_PART,
    VECTOR_PART,
    WORD_PAIRS,
)
from skipthought.modeling.weights import Affine
from skipthought.storage.bundle import Bundle
from skipthought.text.bm25 import idf
from skipthought.text.terms import PIECE_WEIGHT, term_weight
from skipthought.text.word_pairs import common_pairs
from skipthought.training.channels import Fitted

Layers = Dict[str, Affine]  # by part
TeacherVectors = Callable[[Sequence[str]], np.ndarray]


class Examples(NamedTuple):
    """Places among the features' rows, and the targets that are learnt for them."""

    rows: np.ndarray
    targets: np.ndarray


class Features:
    """Its rows are the labelled ones, then the classes' descriptions, and then the pool."""

    def __init__(
        self,
        bundle: Bundle | None,
        labelled: Labelled,
        teacher_vectors: TeacherVectors | None = None,
    ) -> None:
        known = labelled.rows.joined(labelled.described)
        texts = known.texts + labelled.pool
        self.targets = labelled.head.targets(known.labels).astype(np.float32)
        self.described = np.arange(len(labelled.rows.texts), len(known.texts))
        self.pool = np.arange(len(known.texts), len(texts))
        self.by_part: dict[str, Any] = {}  # [rows, size]
        if bundle:
            self.pairs = common_pairs(map(bundle.lexicon.mended, dict.fromkeys(texts)))
            self.factors = _term_factors(bundle, self.pairs, len(set(texts)))
            self.term_rows = len(self.factors) - len(self.pairs)
            lexicon = bundle.changed({WORD_PAIRS: list(self.pairs)}).lexicon
            channel = Member(bundle).channel(WordChannel.name)
            terms = []
            vectors = []
            for chunk in text_chunks(texts):
                inputs = ArrayTexts(lexicon, chunk)
                terms.append(_term_features(inputs, self.factors))
                vectors.append(channel.vectors(ArrayOps(), inputs))
            self.by_part = {TERM_PART: vstack(terms, "csr"), VECTOR_PART: np.vstack(vectors)}
        if teacher_vectors:
            self.by_part[TEACHER_PART] = teacher_vectors(texts)

    def training_rows(self, learnt: np.ndarray, folds: Sequence[Fold]) -> list[np.ndarray]:
        """Of each fold, and last of the model. They all take in the classes' descriptions."""
        labelled = [*(fold.train for fold in folds), learnt]
        return [np.append(rows, self.described) for rows in labelled]

    def logits(self, layers: Layers, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
        return {
            part: self.by_part[part][rows] @ layer.weights + layer.bias
            for part, layer in layers.items()
        }

    def out_of_fold_logits(
        self, by_fold: Sequence[Layers], folds: Sequence[Fold]
    ) -> dict[str, np.ndarray]:
        """Of each fold's test rows, by its own layers."""
        found = [self.logits(layers, fold.test) for layers, fold in zip(by_fold, folds)]
        return {part: np.vstack([each[part] for each in found]) for part in by_fold[0] if found}

    def stored(self, layers: Layers) -> Fitted:
        """Those layers, as a bundle holds them."""
        tensors = {}
        for part, layer in layers.items():
            tensors[f"classifier/{part}/weights"] = layer.weights
            tensors[f"classifier/{part}/bias"] = layer.bias
        if TERM_PART not in layers:
            return Fitted(tensors)
        weights = layers[TERM_PART].weights
        step = max(float(np.abs(weights).max()), 1e-9) / 127
        tensors[TERM_LOGITS] = np.round(weights / step).astype(np.int8)
        tensors[TERM_FACTORS] = self.factors
        files = {WORD_PAIRS: list(self.pairs)} if self.pairs else {}
        return Fitted(tensors, {"term_step": step, "word_pairs": len(self.pairs)}, files)


def _term_factors(bundle: Bundle, pairs: dict[str, int], text_count: int) -> np.ndarray:
    """The root of the idf, because a common word such as "who" or "not" can decide a label."""
    terms = bundle.lexicon.terms
    assert terms
    kinds = [*map(term_weight, terms.known), *[PIECE_WEIGHT] * terms.spare_rows]
    squares = [bundle.tensors[TERM_WEIGHTS] * kinds, idf(text_count, np.array([*pairs.values()]))]
    return np.sqrt(np.concatenate(squares)).astype(np.float32)


def _term_features(texts: ArrayTexts, factors: np.ndarray) -> csr_matrix:
    bag = texts.terms_and_pairs
    shares = bag.shares(factors, SATURATION, unit=True).astype(np.float32)
    ends = np.append(0, bag.sizes.cumsum())
    return csr_matrix((shares, bag.ids, ends), (len(bag.sizes), len(factors)))
