"""Fits a classifier's linear parts on the labelled rows, and calibrates the sum of its parts."""

from __future__ import annotations

from typing import Sequence

import numpy as np
from scipy.sparse import csr_matrix, vstack

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.texts import ArrayTexts
from skipthought.corpus.labelled import Labelled
from skipthought.member import Member, text_chunks
from skipthought.modeling.channels.word import SATURATION, TERM_WEIGHTS
from skipthought.modeling.classifier import (
    BLOCK_PARTS,
    NETWORK,
    TERM_FACTORS,
    TERM_LOGITS,
    TERM_PART,
    WORD_PAIRS,
    ClassifierShape,
)
from skipthought.regression.calibration import calibrated_scales
from skipthought.regression.solver import fit_weights
from skipthought.storage.bundle import Bundle
from skipthought.storage.run import Run
from skipthought.system.threads import one_blas_thread
from skipthought.text.bm25 import idf
from skipthought.text.lexicon import Lexicon
from skipthought.text.terms import PIECE_WEIGHT, term_weight
from skipthought.text.word_pairs import common_pairs
from skipthought.training.channels import Fitted


class ClassifierFitter:
    """The linear parts are fitted once, and then joined with the network of each checkpoint."""

    def __init__(self, labelled: Labelled, run: Run) -> None:
        self._labelled = labelled
        self._run = run
        self._linear: Fitted | None = None

    def added_to(self, bundle: Bundle) -> Bundle:
        labelled = self._labelled
        self._linear = self._linear or self._fit_linear_parts(bundle)
        parts = list(self._linear.entries["parts"])
        if bundle.manifest.architecture and bundle.manifest.architecture.labels:
            parts.insert(0, NETWORK)
        unscaled = _with_parts(bundle, self._linear, labelled, dict.fromkeys(parts, 1.0))
        if labelled.cross_validation:
            logits = self._run.out_of_fold_logits()
        else:
            logits = Member(unscaled).part_logits(labelled.dev.texts)
        stacked = np.stack([logits[part] for part in parts])
        scales = calibrated_scales(stacked, labelled.scored.labels, labelled.head)
        return _with_parts(bundle, self._linear, labelled, dict(zip(parts, scales)))

    def _fit_linear_parts(self, bundle: Bundle) -> Fitted:
        """It also stores what each fold's test rows get from parts that never saw them."""
        texts = list(dict.fromkeys(self._labelled.train.texts))
        blocks = {
            part: dict(zip(texts, _block_vectors(bundle, part, texts)))
            for part in _block_parts(bundle)
        }
        by_fold = []
        for fold in self._labelled.by_fold():
            linear = _linear_parts(bundle, fold, blocks)
            parts = dict.fromkeys(linear.entries["parts"], 1.0)
            if parts:
                member = Member(_with_parts(bundle, linear, fold, parts))
                by_fold.append(member.part_logits(fold.dev.texts))
        if by_fold:
            joined = {part: np.vstack([fold[part] for fold in by_fold]) for part in by_fold[0]}
            self._run.add_out_of_fold_logits(joined)
        return _linear_parts(bundle, self._labelled, blocks)


def _with_parts(
    bundle: Bundle, linear: Fitted, labelled: Labelled, scales: dict[str, float]
) -> Bundle:
    entry = {
        **linear.entries,
        "labels": labelled.names,
        "head": labelled.head_name,
        "parts": scales,
    }
    return bundle.changed(linear.files, linear.tensors, classifier=ClassifierShape(**entry))


def _linear_parts(
    bundle: Bundle, labelled: Labelled, blocks: dict[str, dict[str, np.ndarray]]
) -> Fitted:
    """A logistic regression on the terms, and one on each block's vectors of the texts."""
    texts, labels = labelled.train
    with one_blas_thread():  # the result would otherwise depend on the number of cores
        fitted = (
            _term_part(bundle, labelled) if bundle.manifest.terms else Fitted({}, {"parts": []})
        )
        for part, vectors in blocks.items():
            features = np.stack([vectors[text] for text in texts])
            weights, bias = fit_weights(features, labels, labelled.head)
            fitted.tensors[f"classifier/{part}/weights"] = weights
            fitted.tensors[f"classifier/{part}/bias"] = bias
            fitted.entries["parts"].append(part)
    return fitted


def _block_parts(bundle: Bundle) -> list[str]:
    """Those that have a teacher's knowledge."""
    terms = bundle.manifest.terms
    has = {"distilled": terms and terms.taught_size, "teacher": bundle.manifest.teacher}
    return [part for part in BLOCK_PARTS if has[part]]


def _block_vectors(bundle: Bundle, part: str, texts: Sequence[str]) -> np.ndarray:
    channel = Member(bundle).channel(BLOCK_PARTS[part])
    chunks = (ArrayTexts(bundle.lexicon, chunk) for chunk in text_chunks(texts))
    return np.vstack([channel.vectors(ArrayOps(), chunk) for chunk in chunks])


def _term_part(bundle: Bundle, labelled: Labelled) -> Fitted:
    texts, labels = labelled.train
    terms = bundle.lexicon.terms
    assert terms
    pairs = common_pairs(map(bundle.lexicon.mended, texts))
    files = {WORD_PAIRS: list(pairs)} if pairs else {}
    # The root of the idf, because a common word such as "who" or "not" can decide a label.
    kinds = [*map(term_weight, terms.known), *[PIECE_WEIGHT] * terms.spare_rows]
    squares = [bundle.tensors[TERM_WEIGHTS] * kinds, idf(len(texts), np.array([*pairs.values()]))]
    factors = np.sqrt(np.concatenate(squares)).astype(np.float32)
    features = _term_features(bundle.changed(files).lexicon, texts, factors)
    used = np.unique(features.indices)
    weights, bias = fit_weights(features[:, used], labels, labelled.head)
    step = max(float(np.abs(weights).max(initial=0)), 1e-9) / 127
    whole = np.zeros((len(factors), len(bias)), np.int8)
    whole[used] = np.round(weights / step)
    return Fitted(
        {TERM_LOGITS: whole, TERM_FACTORS: factors, "classifier/terms/bias": bias},
        {"parts": [TERM_PART], "term_step": step, "word_pairs": len(pairs)},
        files,
    )


def _term_features(lexicon: Lexicon, texts: Sequence[str], factors: np.ndarray) -> csr_matrix:
    parts = []
    for chunk in text_chunks(texts):
        bag = ArrayTexts(lexicon, chunk).terms_and_pairs
        shares = bag.shares(factors, SATURATION, unit=True).astype(np.float32)
        ends = np.append(0, bag.sizes.cumsum())
        parts.append(csr_matrix((shares, bag.ids, ends), (len(chunk), len(factors))))
    return vstack(parts, "csr")
