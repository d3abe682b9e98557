"""What a classifier's linear parts read of a run's rows."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any, Callable, Dict, NamedTuple, Sequence

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skipthought.apps.classify.labelled import Fold, Labelled
from skipthought.apps.classify.parts import (
    TEACHER_PART,
    TERM_FACTORS,
    TERM_LOGITS,
    TERM_PART,
    VECTOR_PART,
    WORD_PAIRS,
    PairTexts,
    common_pairs,
    pair_terms,
)
from skipthought.base.console import forecasting
from skipthought.base.devices import to_cpu
from skipthought.base.reading import in_chunks
from skipthought.base.writing import write_array
from skipthought.corpus.rare_words import held_by_one_text, held_matrix
from skipthought.evaluation.regression import USUAL_C, fit_weights
from skipthought.model.member import Member, text_chunks
from skipthought.model.storage.bundle import Bundle, Files, Fitted
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.channels import VOCABULARY
from skipthought.network.weights import Affine
from skipthought.teachers.distilling import learning_ops
from skipthought.text.bags import idf
from skipthought.text.repeats import text_key
from skipthought.text.vocab import SPECIAL_TOKENS, hashed
from skipthought.training.preparation import Preparation
from skipthought.word_channel.channel import SATURATION, TERM_WEIGHTS, TERMS, WordChannel
from skipthought.word_channel.terms import PIECE_WEIGHT, hashed_term, term_weight

Layers = Dict[str, Affine]  # by part
Logits = Dict[str, np.ndarray]  # by part
TeacherVectors = Callable[[Sequence[str]], np.ndarray]
_KEYS = "keys.npy"
_VECTORS = "vectors.npy"
_BLOCK = 1000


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
        self._head = labelled.head
        self._described = np.arange(len(labelled.rows.texts), len(known.texts))
        self.pool = np.arange(len(known.texts), len(texts))
        self.by_part: dict[str, Any] = {}  # [rows, size]
        self._texts = texts
        self._distinct = list({text_key(text): row for row, text in enumerate(texts)}.values())
        self._private_terms: set[int] = set()
        self._private_words: set[str] | None = None
        if bundle:
            self.pairs = common_pairs(map(bundle.lexicon.mended, dict.fromkeys(texts)))
            self.factors = _term_factors(bundle, self.pairs, len(set(texts)))
            self.term_rows = len(self.factors) - len(self.pairs)
            pairs = pair_terms(bundle.lexicon, self.pairs)
            channel = Member(bundle).channel(WordChannel.name)
            terms = []
            vectors = []
            for chunk in text_chunks(texts):
                inputs = PairTexts(bundle.lexicon, chunk, pairs)
                terms.append(_term_features(inputs, self.factors))
                vectors.append(channel.vectors(ArrayOps(), inputs))
            self.by_part = {
                TERM_PART: self._without_private_pairs(vstack(terms, "csr")),
                VECTOR_PART: np.vstack(vectors),
            }
        if teacher_vectors:
            self.by_part[TEACHER_PART] = teacher_vectors(texts)
        self.blocks = [part for part in self.by_part if part != TERM_PART]  # the dense ones

    def examples(self, labelled_rows: np.ndarray) -> Examples:
        """Those rows, and the classes' descriptions."""
        rows = np.append(labelled_rows, self._described)
        return Examples(rows, self.targets[rows])

    def regressions(
        self, examples: Examples, C: float = USUAL_C, parts: Sequence[str] = ()
    ) -> Layers:
        rows, targets = examples
        problem = (targets, self._head.balance(targets), self._head.is_exclusive, C)
        parts = parts or list(self.by_part)
        return {part: fit_weights(self.by_part[part][rows], *problem) for part in parts}

    def logits(self, layers: Layers, rows: np.ndarray | slice) -> Logits:
        return {
            part: self.by_part[part][rows] @ layer.weights + layer.bias
            for part, layer in layers.items()
        }

    def out_of_fold_logits(self, by_fold: Sequence[Layers], folds: Sequence[Fold]) -> Logits:
        """Of each fold's test rows, by its own layers."""
        found = [self.logits(layers, fold.test) for layers, fold in zip(by_fold, folds)]
        return {part: np.vstack([each[part] for each in found]) for part in by_fold[0] if found}

    def unspelt(self, bundle: Bundle) -> Files:
        """Its terms and vocabulary, with hashes for what only one text and its copies hold."""
        files = {}
        if TERMS in bundle.files:
            terms = enumerate(bundle.files[TERMS])
            files[TERMS] = [hashed_term(x) if row in self._private_terms else x for row, x in terms]
        if VOCABULARY in bundle.files:
            if self._private_words is None:
                texts = (self._texts[row] for row in self._distinct)
                held, words = held_matrix(map(bundle.lexicon.tokenizer.tokenize, texts))
                private = {words[column] for column in held_by_one_text(held, held)}
                self._private_words = private - set(SPECIAL_TOKENS)
            tokens = bundle.files[VOCABULARY]
            files[VOCABULARY] = [hashed(x) if x in self._private_words else x for x in tokens]
        return files

    def _without_private_pairs(self, features: csr_matrix) -> csr_matrix:
        """A pair has no hashed form, so it is left out. The private terms are noted."""
        held = features[self._distinct]
        private = held_by_one_text(held, held)
        self._private_terms = set(private[private < self.term_rows].tolist())
        is_kept = np.ones(len(self.factors), bool)
        is_kept[private[private >= self.term_rows]] = False
        self.pairs = dict(itertools.compress(self.pairs.items(), is_kept[self.term_rows :]))
        self.factors = self.factors[is_kept]
        kept = features[:, is_kept]
        lengths = np.sqrt(np.asarray(kept.power(2).sum(axis=1))[:, 0])
        kept.data /= np.repeat(np.maximum(lengths, 1e-12), np.diff(kept.indptr))
        return kept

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
    kinds = [*map(term_weight, terms.known), *[PIECE_WEIGHT] * terms.buckets]
    squares = [bundle.tensors[TERM_WEIGHTS] * kinds, idf(text_count, np.array([*pairs.values()]))]
    return np.sqrt(np.concatenate(squares)).astype(np.float32)


def _term_features(texts: PairTexts, factors: np.ndarray) -> csr_matrix:
    bag = texts.with_extra_terms
    shares = bag.shares(factors, SATURATION, unit=True).astype(np.float32)
    ends = np.append(0, bag.sizes.cumsum())
    return csr_matrix((shares, bag.ids, ends), (len(bag.sizes), len(factors)))


def teacher_vectors(preparation: Preparation, texts: Sequence[str]) -> np.ndarray:
    """Those of the first call are kept, because other labels bring much the same texts."""
    teacher = Member(preparation.teacher(), preparation.xp)

    def build(folder: Path) -> None:
        distinct = {_key(text): text for text in texts}
        write_array(folder / _KEYS, np.array(list(distinct), np.uint64))
        write_array(folder / _VECTORS, _encoded(teacher, list(distinct.values())))

    folder = preparation.cache.part("teacher-vectors", preparation.corpus_inputs, build)
    found = dict(zip(np.load(folder / _KEYS).tolist(), np.load(folder / _VECTORS)))
    missing = {_key(text): text for text in texts if _key(text) not in found}
    if missing:
        found.update(zip(missing, _encoded(teacher, list(missing.values()))))
    return np.array([found[_key(text)] for text in texts], np.float32)


def _key(text: str) -> int:
    return int.from_bytes(text_key(text), "little")


def _encoded(teacher: Member, texts: list[str]) -> np.ndarray:
    ops = learning_ops(teacher)
    parts = []
    with forecasting("Teacher", len(texts)) as advance:
        for chunk in in_chunks(texts, _BLOCK):
            parts.append(to_cpu(teacher.vectors(chunk, ops)).astype(np.float16))
            advance(len(chunk))
    return np.vstack(parts)
